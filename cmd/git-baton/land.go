package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func landCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "land", ArgsUsage: "[RUN]",
		Usage: "bring a finished run onto its branch",
		Description: example("The branch gains the run's code and memory, and its history every handoff. If anything\n"+
			"is in the way, nothing changes. Without RUN it is the newest run made in this clone\n"+
			"that is not a review.",
			"git baton land", "git baton land 3fa9 --squash -m 'Refactor login'"),
		Flags: []cli.Flag{
			switchFlag("squash", "make one commit in place of the run's"),
			&cli.StringFlag{Name: "message", Aliases: []string{"m"}, Usage: "use `TEXT` as the last commit's message"},
			&cli.StringFlag{Name: "branch", Usage: "land on the branch `NAME`, making it if need be"},
			switchFlag("no-verify", "do not run the pre-commit and commit-msg hooks"),
			jsonFlag(),
		},
		Action: func(c *cli.Context) error { return landRun(c, env) },
	}
}

func landRun(c *cli.Context, env *Env) error {
	args, err := arguments(c, 0, 1)
	if err != nil {
		return err
	}
	_, landed, err := env.App.Land(c.Context, app.LandRequest{Run: cmp.Or(args...), Options: land.Request{
		Squash: c.Bool("squash"), Branch: c.String("branch"), Message: c.String("message"),
		NoVerify: c.Bool("no-verify"), HookOutput: env.UI.Err,
	}})
	return conclude(c, env, landed, err, env.UI.Out.Landed)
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
