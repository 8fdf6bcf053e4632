package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func whyCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "why", Usage: "trace a line to the step that wrote it", ArgsUsage: "FILE:LINE",
		Description: example("Prints the step, its task, the handoffs it read and the decisions it was given. Landed history is all it needs.",
			"git baton why auth/login.go:42", "git baton why auth/login.go:42 --at origin/refactor"),
		Flags:  []cli.Flag{&cli.StringFlag{Name: "at", Usage: "read the file in `REV`, not in the checkout"}, jsonFlag()},
		Action: withRuns(env, 1, 1, explainLine),
	}
}

func explainLine(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	// Compilers and grep add a column or a colon, and people paste that.
	place := regexp.MustCompile(`(?s)^(.+?):([1-9]\d{0,8})(?::\d+)?:?$`).FindStringSubmatch(words[0])
	if place == nil {
		return fmt.Errorf("%q is not FILE:LINE, such as auth.go:42; lines count from 1", words[0])
	}
	line, _ := strconv.Atoi(place[2]) // the pattern admits only a number that fits
	path, err := pathFromRoot(runs.Repo, place[1])
	if err != nil {
		return err
	}
	var at gitops.Hash
	if c.IsSet("at") {
		if at, err = runs.Repo.Resolve(c.String("at")); err != nil {
			return fmt.Errorf("--at %w", err)
		}
	}
	reason, err := audit.Why(c.Context, runs, at, path, line)
	return render(c, env, reason, err, ui.Reason)
}
