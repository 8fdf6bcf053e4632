package main

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

func costCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "cost", Usage: "sum what runs have cost, by run, agent, model and day", ArgsUsage: "[RUN]",
		Description: example("Sums the steps' trailers, and what removed runs cost. A cost that is not known is\ncounted apart, never as 0.",
			"git baton cost --since 7d", "git baton cost --by model", "git baton cost last"),
		Flags:  append(filterFlags(), &cli.StringFlag{Name: "by", Usage: "print one whole table, by `KEY`: run, agent, model or day"}, jsonFlag()),
		Action: func(c *cli.Context) error { return sumCosts(c, app) },
	}
}

func sumCosts(c *cli.Context, app *App) error {
	words, err := arguments(c, 0, 1)
	if err != nil {
		return err
	}
	filter, err := filterOf(c, app)
	if err != nil {
		return err
	}
	record, err := app.Trail()
	if err != nil {
		return err
	}
	var runs []trail.Logged
	if len(words) == 0 {
		runs, err = record.Spenders(c.Context, filter)
	} else if filter != (trail.Filter{Agent: filter.Agent}) {
		err = fmt.Errorf("filters choose among runs; leave them out when naming %s", words[0])
	} else {
		runs = make([]trail.Logged, 1)
		runs[0].Summary, err = record.Spender(c.Context, words[0])
	}
	if err != nil {
		return err
	}
	for _, run := range runs {
		if len(run.Steps) == 0 && run.Usage.Cost == nil && run.Error != nil {
			app.UI.Warn("not counted: " + *run.Error)
		}
	}
	costs := trail.CostsOf(runs, filter.Agent)
	tables := map[string][]trail.Spending{"run": costs.ByRun, "agent": costs.ByAgent, "model": costs.ByModel, "day": costs.ByDay}
	keys, rows := []string{"run", "agent", "model", "day"}, 10
	if by := c.String("by"); c.IsSet("by") {
		if keys, rows = []string{by}, 0; tables[by] == nil {
			return fmt.Errorf("--by %q: costs are summed by run, agent, model or day", by)
		}
	}
	return present(c, app, costs, func(costs trail.Costs) {
		out := app.UI.Out
		for _, key := range keys {
			if len(tables[key]) > 0 {
				out.Costs(strings.ToUpper(key), tables[key], rows)
				out.Printf("\n")
			}
		}
		total := costs.Total
		out.Printf("%s %s (%s, %s, %s)\n", out.Bold("Total:"), ui.Spent(total), ui.Count(total.Runs, "run"), ui.Count(total.Steps, "step"), ui.Tokens(total.Usage))
	})
}
