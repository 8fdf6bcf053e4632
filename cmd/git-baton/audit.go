package main

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func verifyCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "verify", Usage: "check that a run's record has not been altered", ArgsUsage: "[RUN]",
		Description: example("Checks each Baton-Read and Baton-Wrote against the blobs, and the steps against run.json. It exits 1, naming the step, if they disagree.",
			"git baton verify last"),
		Flags: []cli.Flag{jsonFlag()}, Action: withRuns(env, 0, 1, verifyRun),
	}
}

func verifyRun(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	result, err := audit.Verify(c.Context, runs, nameOrLast(words))
	err = conclude(c, env, result, err, env.UI.Out.Verification)
	if err == nil && !result.OK {
		return exitError{code: exitFailed}
	}
	return err
}

func whyCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "why", Usage: "trace a line to the step that wrote it", ArgsUsage: "FILE:LINE",
		Description: example("Prints the step, its task, the handoffs it read and the decisions it was given. Landed history is all it needs,\nexcept after a squash, where it needs the run's refs.",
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
	return conclude(c, env, reason, err, env.UI.Out.Reason)
}

func costCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "sum what runs have cost, by run, agent, model and day", ArgsUsage: "[RUN]",
		Description: example("Sums the steps' trailers, and what removed runs cost. A cost that is not known is\ncounted apart, never as 0. RUN includes the runs that it follows.",
			"git baton cost --since 7d", "git baton cost --by model", "git baton cost last"),
		Flags:  append(filterFlags(), &cli.StringFlag{Name: "by", Usage: "print one whole table, by `KEY`: run, agent, model or day"}, jsonFlag()),
		Action: withRuns(env, 0, 1, sumCosts),
	}
}

func sumCosts(c *cli.Context, env *Env, runs *trail.Trail, words []string) error {
	filter, err := filterOf(c, runs.Repo)
	if err != nil {
		return err
	}
	var summed []audit.Summary
	if len(words) == 0 {
		summed, err = audit.ListWithRemoved(c.Context, runs, filter)
	} else if filter != (audit.Filter{Agent: filter.Agent}) {
		err = fmt.Errorf("filters choose among runs; leave them out when naming %s", words[0])
	} else {
		summed, err = audit.LineWithRemoved(c.Context, runs, words[0])
	}
	if err != nil {
		return err
	}
	for _, run := range summed {
		if len(run.Steps) == 0 && run.Usage.Cost == nil && run.Error != nil {
			env.UI.Warn("not counted: " + *run.Error)
		}
	}
	by := c.String("by")
	if c.IsSet("by") && !slices.Contains(ui.CostKeys, by) {
		return fmt.Errorf("--by %q: costs are summed by run, agent, model or day", by)
	}
	return conclude(c, env, audit.CostsOf(summed, filter.Agent), nil, func(costs audit.Costs) { env.UI.Out.Costs(costs, by) })
}

// withRuns is [Env.action] for a command that reads the record of runs.
func withRuns(env *Env, least, most int, do func(*cli.Context, *Env, *trail.Trail, []string) error) cli.ActionFunc {
	return env.action(least, most, func(c *cli.Context, env *Env, words []string) error {
		runs, err := env.App.Trail()
		if err != nil {
			return err
		}
		return do(c, env, runs, words)
	})
}

func nameOrLast(words []string) string { return slices.Concat(words, []string{"last"})[0] }
