package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

func costCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "sum what runs have cost, by run, agent, model and day", ArgsUsage: "[RUN]",
		Description: example("Sums the steps' trailers, and what removed runs cost. A cost that is not known is\ncounted apart, never as 0.",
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
		summed = make([]audit.Summary, 1)
		summed[0], err = audit.FindWithRemoved(c.Context, runs, words[0])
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
	return conclude(c, env, audit.CostsOf(summed, filter.Agent), nil, func(costs audit.Costs) { ui.Costs(env.UI.Out, costs, by) })
}
