package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/prune"
)

func gcCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name:  "gc",
		Usage: "remove idle worktrees and old runs",
		Description: example("Removes idle worktrees, also those of deleted repositories, and all but the newest reviews.\n"+
			"With an age it also removes the runs older than that, but for those that are running or\n"+
			"have changes that did not land.",
			"git baton gc", "git baton gc --older-than 30d --dry-run"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "older-than", Usage: "remove runs that have been idle for `AGE`, such as 12h, 30d or 8w, or since a day"},
			switchFlag("force", "remove old runs whose changes did not land too"),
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
