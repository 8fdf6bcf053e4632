package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
)

func shareCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "share", ArgsUsage: "RUN [REMOTE]",
		Usage: "send a run and the review notes to a remote",
		Description: example("Others get it with `git baton fetch`, and can read, resume or land it. The commits that\n"+
			"it started from go with it; transcripts never do.", "git baton share last", "git baton share 3fa9 upstream"),
		Flags: []cli.Flag{switchFlag("with-snapshot", "also send the uncommitted work that the run started from"), jsonFlag()},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, 2)
			if err != nil {
				return err
			}
			runs, err := app.Trail()
			if err != nil {
				return err
			}
			run, err := runs.FindOwn(c.Context, args[0])
			if err != nil {
				return err
			}
			shared, err := run.Share(c.Context, trail.ShareOptions{Remote: cmp.Or(args[1:]...), WithSnapshot: c.Bool("with-snapshot"), HookOutput: app.UI.Err})
			return conclude(c, app, shared, err, app.UI.Out.Shared)
		},
	}
}

func fetchCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "fetch", ArgsUsage: "[REMOTE]",
		Usage: "get the runs and review notes that were shared",
		Description: example("A run of yours that is ahead, or has gone another way, is left as it is. Notes are merged.",
			"git baton fetch", "git baton fetch upstream"),
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 0, 1)
			if err != nil {
				return err
			}
			runs, err := app.Trail()
			if err != nil {
				return err
			}
			fetched, err := runs.Fetch(c.Context, cmp.Or(args...))
			return conclude(c, app, fetched, err, app.UI.Out.Fetched)
		},
	}
}
