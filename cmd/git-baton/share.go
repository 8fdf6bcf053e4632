package main

import (
	"cmp"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/share"
)

func shareCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "share", ArgsUsage: "RUN [REMOTE]",
		Usage: "send a run and the review notes to a remote",
		Description: example("Others get it with `git baton fetch`, and can read, resume or land it. The commits that\n"+
			"it started from go with it; transcripts never do.", "git baton share last", "git baton share 3fa9 upstream"),
		Flags: []cli.Flag{switchFlag("with-snapshot", "also send the uncommitted work that the run started from"), jsonFlag()},
		Action: env.action(1, 2, func(c *cli.Context, env *Env, args []string) error {
			shared, err := env.App.Share(c.Context, args[0], share.Request{Remote: cmp.Or(args[1:]...), WithSnapshot: c.Bool("with-snapshot"), HookOutput: env.UI.Err})
			return conclude(c, env, shared, err, env.UI.Out.Shared)
		}),
	}
}

func fetchCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "fetch", ArgsUsage: "[REMOTE]",
		Usage: "get the runs and review notes that were shared",
		Description: example("A run of yours that is ahead, or has gone another way, is left as it is. Notes are merged.",
			"git baton fetch", "git baton fetch upstream"),
		Flags: []cli.Flag{jsonFlag()},
		Action: env.action(0, 1, func(c *cli.Context, env *Env, args []string) error {
			fetched, err := env.App.Fetch(c.Context, cmp.Or(args...))
			return conclude(c, env, fetched, err, env.UI.Out.Fetched)
		}),
	}
}
