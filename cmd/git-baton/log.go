package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/chains/trail"
)

// logLength is how many runs a text list shows unless told.
const logLength = 20

func logCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list runs, or tell the history of a run, a handoff or a memory", ArgsUsage: "[RUN [HANDOFF]]",
		Description: example("Lists runs, newest first, landed ones included. With a run, draws its steps with what each read, wrote and cost.",
			"git baton log --agent worker --since 7d --path src/auth", "git baton log last", "git baton log last plan.md", "git baton log --memory worker"),
		Flags: append(filterFlags(),
			&cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list at most `N` runs; 0 is all", DefaultText: "20, or all with --json"},
			&cli.StringFlag{Name: "memory", Usage: "list the entries of `AGENT`'s memory, with the run that added each"},
			jsonFlag()),
		Action: func(c *cli.Context) error {
			words, err := arguments(c, 0, 2)
			if err != nil {
				return err
			}
			filter, err := filterOf(c, app)
			switch {
			case err != nil:
				return err
			case len(words) == 0 && !c.IsSet("memory"):
				return logRuns(c, app, filter)
			case filter != trail.Filter{} || c.IsSet("limit"):
				return errors.New("filters and --limit choose among runs; leave them out when naming a run or a memory")
			case c.IsSet("memory"):
				return logMemory(c, app, words)
			}
			return logRun(c, app, words)
		},
	}
}

func logRuns(c *cli.Context, app *App, filter trail.Filter) error {
	limit := c.Int("limit")
	if limit < 0 {
		return errors.New("--limit is a number of runs, or 0 for all")
	} else if !c.IsSet("limit") && !c.Bool("json") {
		limit = logLength
	}
	runs, more, err := loggedRuns(c, app, filter, limit)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return app.UI.Out.JSON(runs)
	case len(runs) == 0 && filter == trail.Filter{}:
		app.UI.Err.Printf("No runs yet. Start one with: git baton run scout \"map the code\"\n")
	case len(runs) == 0:
		app.UI.Err.Printf("No run matches.\n")
	}
	app.UI.Out.Log(runs)
	if more {
		app.UI.Err.Printf("%s\n", app.UI.Err.Faint("There are older runs; -n 0 lists them all."))
	}
	return nil
}

func loggedRuns(c *cli.Context, app *App, filter trail.Filter, limit int) (logged []trail.Logged, more bool, err error) {
	runs, err := app.Trail()
	if err != nil {
		return nil, false, err
	}
	return runs.Log(c.Context, filter, limit)
}

func logRun(c *cli.Context, app *App, words []string) error {
	run, account, err := accountOf(c, app, words)
	if err != nil {
		return err
	}
	if len(words) == 1 {
		return present(c, app, account, app.UI.Out.Graph)
	}
	revisions, err := run.Revisions(c.Context, words[1])
	if err != nil {
		return err
	}
	return present(c, app, revisions, app.UI.Out.Revisions)
}

// logMemory follows the history of HEAD, or of a run that may not have landed.
func logMemory(c *cli.Context, app *App, words []string) error {
	if len(words) > 1 {
		return errors.New("usage: git baton log --memory AGENT [RUN]")
	}
	runs, err := app.Trail()
	if err != nil {
		return err
	}
	memory, err := findMemory(app, c.String("memory"), false)
	if err != nil {
		return err
	} else if memory.Scope != agents.Project {
		return fmt.Errorf("%s is your own memory, which never enters the repository and so has no history", memory.File)
	}
	revision := "HEAD"
	if len(words) == 1 {
		run, err := runs.Find(c.Context, words[0])
		if err != nil {
			return err
		}
		revision = run.Tip().Hash.String()
	}
	hash, err := runs.Repo.Resolve(revision)
	if err != nil {
		return trail.ErrNoCommit
	}
	tip, err := runs.Repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	file := (&agents.Agent{Memory: &memory.Memory}).MemoryFile()
	entries, err := runs.MemoryLog(c.Context, tip, file)
	if err != nil {
		return err
	}
	if len(entries) == 0 {
		app.UI.Err.Printf("No commit has an entry in %s. What a run learns arrives when it lands.\n", file)
	}
	return present(c, app, entries, app.UI.Out.MemoryLog)
}

// accountOf tells the run that the first word names, or else the last run.
func accountOf(c *cli.Context, app *App, words []string) (*trail.Run, trail.Account, error) {
	runs, err := app.Trail()
	if err != nil {
		return nil, trail.Account{}, err
	}
	run, liveness, err := runs.Inspect(c.Context, nameOrLast(words))
	if err != nil {
		return nil, trail.Account{}, err
	}
	account, err := run.Account(c.Context, liveness)
	return run, account, err
}

func nameOrLast(words []string) string { return slices.Concat(words, []string{"last"})[0] }

// present prints a result as JSON if that was asked for, or else as text.
func present[T any](c *cli.Context, app *App, result T, text func(T)) error {
	if c.Bool("json") {
		return app.UI.Out.JSON(result)
	}
	text(result)
	return nil
}
