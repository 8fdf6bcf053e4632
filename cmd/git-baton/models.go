package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models/catalogue"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

func modelsCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "models", Usage: "list the models you can use, and the one each agent gets", ArgsUsage: "[WORD]...",
		Description: example("Lists the models of each provider that has a key; with words, those whose name holds\n"+
			"them all. A model that is not listed works too, as provider/id.", "git baton models", "git baton models claude opus"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "refresh", Usage: "fetch the newest catalogue of models and prices, from the registry that npm is set to"},
			jsonFlag(),
		},
		Action: env.action(0, anyNumber, listModels),
	}
}

func listModels(c *cli.Context, env *Env, words []string) error {
	if c.Bool("refresh") {
		return refreshModels(c, env, words)
	}
	list, err := env.App.Models(words)
	if list.Unusable != nil && !c.Bool("json") {
		return list.Unusable
	}
	return conclude(c, env, list, err, func(list app.ModelList) {
		printModels(env.UI.Out, list)
		if len(words) == 0 {
			printAgentModels(env.UI.Out, list.Agents)
		}
		env.UI.Out.Printf("\n")
		if list.Warning != "" {
			env.UI.Out.Printf("Note: %s.\n", list.Warning)
		}
		env.UI.Out.Printf("The catalogue is %s; `git baton models --refresh` updates it.\n", list.Catalogue.String())
	})
}

func refreshModels(c *cli.Context, env *Env, words []string) error {
	if len(words) > 0 {
		return errors.New("--refresh updates every provider's models and takes no words; list them afterwards")
	}
	update, err := env.App.RefreshModels(c.Context)
	return conclude(c, env, update, err, func(update catalogue.Update) {
		if update.Changed {
			env.UI.Out.Printf("The catalogue is now %s: %d new, %d gone.\n", update.Edition.String(), update.Added, update.Gone)
		} else {
			env.UI.Out.Printf("The catalogue is %s. The registry has none newer.\n", update.Edition.String())
		}
	})
}

func printModels(out *ui.Stream, list app.ModelList) {
	if len(list.Models) == 0 {
		out.Printf("No such model is listed. One that its provider serves works all the same, as provider/id.\n")
		return
	}
	rows := []ui.Row{{out.Faint("MODEL"), out.Faint("CONTEXT"), out.Faint("$/M IN"), out.Faint("$/M OUT"), ""}}
	for _, m := range list.Models {
		row := ui.Row{ui.Safe(m.String()), ui.Sprintf("%dk", m.ContextWindow/1000), "unknown", "unknown"}
		if m.Price != nil {
			row[2], row[3] = ui.Sprintf("%.4g", m.Price.Input), ui.Sprintf("%.4g", m.Price.Output)
		}
		var notes []string
		if m.String() == list.Default {
			row[0], notes = out.Bold(m.String()), []string{"default"}
		}
		if m.Reasoning {
			notes = append(notes, "thinks")
		}
		if m.Program != "" {
			row[2], row[3] = "plan", "plan"
			notes = append(notes, "through "+m.Program+"'s own login")
		}
		if m.Subscription {
			notes = append(notes, "through Pi")
		}
		rows = append(rows, append(row, ui.Safe(strings.Join(notes, ", "))))
	}
	out.Table(rows)
}

func printAgentModels(out *ui.Stream, resolved []app.ResolvedAgent) {
	rows := []ui.Row{{out.Faint("AGENT"), out.Faint("MODEL"), out.Faint("THINKING"), out.Faint("RUNTIME"), out.Faint("FALLBACKS")}}
	var notes []string
	for _, agent := range resolved {
		row := ui.Row{out.Bold(agent.Agent), ui.Safe(agent.Model), ui.Safe(agent.Thinking), ui.Safe(agent.Runtime), ui.Safe(strings.Join(agent.Fallbacks, ", "))}
		if agent.Error != "" {
			row, notes = ui.Row{row[0], out.Red("cannot run")}, append(notes, fmt.Sprintf("%s: %s", agent.Agent, agent.Error))
		}
		rows = append(rows, row)
	}
	out.Printf("\n")
	out.Table(rows)
	if len(notes) > 0 {
		out.Printf("\n%s\n", strings.Join(notes, "\n"))
	}
}
