package main

import (
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
)

// conclude prints the result of an operation that may be refused. With --json
// a refusal is printed as well, so that a script can read its paths.
func conclude[T any](c *cli.Context, env *Env, result T, err error, show func(T)) error {
	if refusal, refused := errors.AsType[*trail.Refusal](err); refused {
		if c.Bool("json") {
			err = errors.Join(err, env.UI.Out.JSON(refusal))
		}
		return exitError{exitFailed, err}
	}
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return env.UI.Out.JSON(result)
	}
	show(result)
	return nil
}
