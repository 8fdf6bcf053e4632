package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
	"gitbaton/worktree"
)

func gcCommand(app *App) *cli.Command {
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
		Action: func(c *cli.Context) error { return gc(c, app) },
	}
}

func gc(c *cli.Context, app *App) error {
	if _, err := arguments(c, 0, 0); err != nil {
		return err
	}
	options := trail.PruneOptions{Force: c.Bool("force"), DryRun: c.Bool("dry-run")}
	if c.String("older-than") != "" {
		var err error
		if options.Before, _, err = period(c.String("older-than"), time.Now()); err != nil {
			return fmt.Errorf("--older-than %w", err)
		}
	} else if options.Force {
		return errors.New("--force needs an age; `git baton gc --older-than 0 --force` removes every run that is not running")
	}
	e, err := app.Engine()
	if err != nil {
		return err
	}
	swept, err := sweep(c.Context, e, options, app.UI.Warn)
	return conclude(c, app, swept, err, app.UI.Out.Swept)
}

func sweep(ctx context.Context, e *engine.Engine, options trail.PruneOptions, warn func(string)) (swept ui.Swept, err error) {
	pool := e.Pool()
	defer pool.Close()
	salvage := func() bool {
		err := e.Salvage(ctx, pool)
		if err != nil {
			warn(err.Error())
		}
		return err == nil
	}
	swept.DryRun, options.Salvaged = options.DryRun, !options.DryRun && salvage()
	if swept.Pruned, err = e.Trail.Prune(ctx, options); err != nil {
		return swept, err
	}
	orphans := worktree.OrphanOptions{DryRun: options.DryRun}
	if options.Force {
		orphans.Before = options.Before
	}
	if swept.Worktrees, err = pool.PruneOrphans(orphans); err != nil {
		warn(err.Error())
	}
	if options.DryRun {
		slots, err := pool.List()
		swept.Worktrees += len(slices.DeleteFunc(slots, func(s worktree.Slot) bool { return s.State != worktree.Idle }))
		return swept, err
	}
	if len(swept.Removed) > 0 {
		salvage() // frees the worktrees that those runs had left with a conflict
	}
	idle, err := pool.Prune(ctx, 0)
	swept.Worktrees += idle
	return swept, err
}
