package main

import (
	"cmp"
	"errors"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
)

func landCommand(app *App) *cli.Command {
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
		Action: func(c *cli.Context) error { return land(c, app) },
	}
}

func land(c *cli.Context, app *App) error {
	args, err := arguments(c, 0, 1)
	if err != nil {
		return err
	}
	runs, err := app.Trail()
	if err != nil {
		return err
	}
	run, err := runs.FindLandable(c.Context, cmp.Or(args...))
	if err != nil {
		return err
	}
	landed, err := run.Land(c.Context, trail.LandOptions{
		Squash: c.Bool("squash"), Branch: c.String("branch"), Message: c.String("message"), NoVerify: c.Bool("no-verify"), HookOutput: app.UI.Err,
	})
	return conclude(c, app, landed, err, app.UI.Out.Landed)
}

// landRun lands a run that was started with --land. Stdout is the run's own.
func landRun(c *cli.Context, app *App, run *trail.Run, options trail.LandOptions) error {
	options.HookOutput = app.UI.Err
	landed, err := run.Land(c.Context, options)
	if err != nil {
		if c.Err() != nil {
			return err
		}
		// The run has been paid for, so this is never "bad input".
		return exitError{exitFailed, errors.Join(err, errors.New("The run is kept; land it with `git baton land "+run.ID.Short()+"`."))} //nolint:staticcheck // a sentence
	}
	app.UI.Err.Landed(landed)
	return nil
}

// conclude prints the result of an operation that may be refused. With --json
// a refusal is printed as well, so that a script can read its paths.
func conclude[T any](c *cli.Context, app *App, result T, err error, show func(T)) error {
	if refusal, refused := errors.AsType[*trail.Refusal](err); refused {
		if c.Bool("json") {
			err = errors.Join(err, app.UI.Out.JSON(refusal))
		}
		return exitError{exitFailed, err}
	}
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return app.UI.Out.JSON(result)
	}
	show(result)
	return nil
}
