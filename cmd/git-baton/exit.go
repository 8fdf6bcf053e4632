package main

import (
	"context"
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

// The exit codes. An error that names none is bad input or set-up.
const (
	exitDone        = 0
	exitFailed      = 1 // a step failed, a review blocked, a landing or a verification was refused
	exitBadInput    = 2 // nothing was spent
	exitPaused      = 3
	exitNoVerdict   = 4
	exitInterrupted = 130
)

// exitError ends the process with a code. Its err is nil when the command has
// already said all there is to say.
type exitError struct {
	code int
	err  error
}

func (e exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e exitError) Unwrap() error { return e.err }

// report prints a command's error and returns the exit code.
func report(ctx context.Context, u *ui.UI, err error) int {
	if err == nil {
		return exitDone
	}
	if text := err.Error(); text != "" {
		u.Err.Printf("%s %s\n", u.Err.Red("error:"), text)
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if ctx.Err() != nil {
		return exitInterrupted
	}
	return exitBadInput
}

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
