package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// logLength is how many runs a text list shows unless told.
const logLength = 20

func logCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "log", Usage: "list runs, or tell the history of a run, a handoff or a memory", ArgsUsage: "[RUN [HANDOFF]]",
		Description: example("Lists runs, newest first, landed ones included. With a run, draws its steps with what each read, wrote and cost.",
			"git baton log --agent worker --since 7d --path src/auth", "git baton log last", "git baton log last plan.md", "git baton log --memory worker"),
		Flags: append(filterFlags(),
			&cli.IntFlag{Name: "limit", Aliases: []string{"n"}, Usage: "list at most `N` runs; 0 is all", DefaultText: "20, or all with --json"},
			&cli.StringFlag{Name: "memory", Usage: "list the entries of `AGENT`'s memory, with the run that added each"},
			jsonFlag()),
		Action: withRuns(env, 0, 2, printLog),
	}
}

func printLog(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	filter, err := filterOf(c, runs.Repo)
	switch {
	case err != nil:
		return err
	case len(words) == 0 && !c.IsSet("memory"):
		return logRuns(c, env, runs, filter)
	case filter != audit.Filter{} || c.IsSet("limit"):
		return errors.New("filters and --limit choose among runs; leave them out when naming a run or a memory")
	case c.IsSet("memory"):
		return logMemory(c, env, runs, words)
	}
	return logRun(c, env, runs, words)
}

func logRuns(c *cli.Context, env *Env, runs *trail.Trail, filter audit.Filter) error {
	limit := c.Int("limit")
	if limit < 0 {
		return errors.New("--limit is a number of runs, or 0 for all")
	} else if !c.IsSet("limit") && !c.Bool("json") {
		limit = logLength
	}
	logged, more, err := audit.Log(c.Context, runs, filter, limit)
	switch {
	case err != nil:
		return err
	case c.Bool("json"):
		return env.UI.Out.JSON(logged)
	case len(logged) == 0 && filter == audit.Filter{}:
		env.UI.Err.Printf("No runs yet. Start one with: git baton run scout \"map the code\"\n")
	case len(logged) == 0:
		env.UI.Err.Printf("No run matches.\n")
	}
	env.UI.Out.Log(logged)
	if more {
		env.UI.Err.Printf("%s\n", env.UI.Err.Faint("There are older runs; -n 0 lists them all."))
	}
	return nil
}

func logRun(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	run, details, err := audit.Describe(c.Context, runs, nameOrLast(words))
	if err != nil || len(words) == 1 {
		return conclude(c, env, details, err, env.UI.Out.Graph)
	}
	revisions, err := audit.Revisions(c.Context, run, words[1])
	return conclude(c, env, revisions, err, env.UI.Out.Revisions)
}

// logMemory follows the history of HEAD, or of a run that may not have landed.
func logMemory(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	if len(words) > 1 {
		return errors.New("usage: git baton log --memory AGENT [RUN]")
	}
	memory, err := env.App.Memory(c.String("memory"), false, env.UI.Warn)
	if err != nil {
		return err
	} else if memory.Scope != agents.Project {
		return fmt.Errorf("%s is your own memory, which never enters the repository and so has no history", memory.File)
	}
	tip, err := runs.Repo.Resolve("HEAD")
	if len(words) == 1 {
		run, err := runs.Find(c.Context, words[0])
		if err != nil {
			return err
		}
		tip = run.Tip().Hash
	} else if err != nil {
		return trail.ErrNoCommit
	}
	file := (&agents.Agent{Memory: &memory.Memory}).MemoryFile()
	entries, err := audit.MemoryLog(c.Context, runs.Repo, tip, file)
	if err == nil && len(entries) == 0 {
		env.UI.Err.Printf("No commit has an entry in %s. What a run learns arrives when it lands.\n", file)
	}
	return conclude(c, env, entries, err, env.UI.Out.MemoryLog)
}
