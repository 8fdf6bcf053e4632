package main

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/prune"
	"gitbaton/chains/share"
)

func shareCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "share", ArgsUsage: "RUN [REMOTE]",
		Usage: "send a run and the review notes to a remote",
		Description: example("Others get it with `git baton fetch`, and can read, resume or land it. The commits that\n"+
			"it started from, and the runs that it follows, go with it; transcripts never do.", "git baton share last", "git baton share 3fa9 upstream"),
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

func gcCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name:  "gc",
		Usage: "remove idle worktrees and old runs",
		Description: example("Removes idle worktrees, also those of deleted repositories, and all but the newest reviews.\n"+
			"With an age it also removes the runs older than that, but for those that are running, have\n"+
			"changes that did not land, landed squashed, or are followed by a run that stays.",
			"git baton gc", "git baton gc --older-than 30d --dry-run"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "older-than", Usage: "remove runs that have been idle for `AGE`, such as 12h, 30d or 8w, or since a day"},
			switchFlag("force", "remove old runs that did not land, or landed squashed, too"),
			switchFlag("dry-run", "only say what would go"),
			jsonFlag(),
		},
		Action: env.action(0, 0, gc),
	}
}

func gc(c *cli.Context, env *Env, _ []string) error {
	request := prune.Request{Force: c.Bool("force"), DryRun: c.Bool("dry-run")}
	if c.String("older-than") != "" {
		var err error
		if request.Before, _, err = period(c.String("older-than"), time.Now()); err != nil {
			return fmt.Errorf("--older-than %w", err)
		}
	} else if request.Force {
		return errors.New("--force needs an age; `git baton gc --older-than 0 --force` removes every run that is not running")
	}
	swept, err := env.App.GC(c.Context, request, env.UI.Warn)
	return conclude(c, env, swept, err, env.UI.Out.Swept)
}

func dropCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "drop", ArgsUsage: "RUN", Usage: "discard one run",
		Description: example("Removes its refs and conversations, and prints how to get its commits back. What has\n"+
			"landed stays. It refuses a run that is running.", "git baton drop last"),
		Flags: []cli.Flag{switchFlag("force", "drop it though a later run follows it, or it alone holds a squash's record or failed items"), jsonFlag()},
		Action: env.action(1, 1, func(c *cli.Context, env *Env, args []string) error {
			dropped, err := env.App.Drop(c.Context, args[0], c.Bool("force"), env.UI.Warn)
			return conclude(c, env, dropped, err, env.UI.Out.Dropped)
		}),
	}
}
