package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models"
	"gitbaton/chains/doctor"
	"gitbaton/chains/engine"
	"gitbaton/cmd/ui"
)

func modelsCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "models", Usage: "list the models you can use, and the one each agent gets", ArgsUsage: "[WORD]...",
		Description: example("Lists the models of each provider that has a key; with words, those whose name holds\n"+
			"them all. A model that is not listed works too, as provider/id.", "git baton models", "git baton models claude opus"),
		Flags:  []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error { return listModels(c, env) },
	}
}

// modelList is what models prints.
type modelList struct {
	Default string         `json:"default,omitempty"`
	Models  []models.Model `json:"models"`
	Agents  []doctor.Part  `json:"agents"`
}

func listModels(c *cli.Context, env *Env) error {
	words, err := arguments(c, 0, anyNumber)
	if err != nil {
		return err
	}
	s, err := env.App.Settings()
	if err != nil {
		return err
	}
	repo, _ := env.App.Repo() // outside a checkout, the user's own agents are listed
	e, err := engine.Open(repo, s, nil)
	if err != nil {
		return err
	}
	list := modelList{Models: []models.Model{}, Agents: doctor.Casting(e)}
	usable := e.Models.Usable()
	for _, m := range usable {
		lacks := func(word string) bool { return !strings.Contains(strings.ToLower(m.String()), strings.ToLower(word)) }
		if !slices.ContainsFunc(words, lacks) {
			list.Models = append(list.Models, m)
		}
	}
	switch choice, err := e.Models.Resolve(s.Subagents.DefaultModel, ""); {
	case err == nil:
		list.Default = choice.String()
	case len(usable) == 0 && !c.Bool("json"):
		return err
	}
	return present(c, env, list, func(list modelList) {
		printModels(env.UI.Out, list)
		if len(words) == 0 {
			printParts(env.UI.Out, list.Agents)
		}
	})
}

func printModels(out *ui.Stream, list modelList) {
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
		if m.Subscription {
			notes = append(notes, "through Pi")
		}
		rows = append(rows, append(row, ui.Safe(strings.Join(notes, ", "))))
	}
	out.Table(rows)
}

func printParts(out *ui.Stream, parts []doctor.Part) {
	rows := []ui.Row{{out.Faint("AGENT"), out.Faint("MODEL"), out.Faint("THINKING"), out.Faint("RUNTIME"), out.Faint("FALLBACKS")}}
	var notes []string
	for _, part := range parts {
		row := ui.Row{out.Bold(part.Agent), ui.Safe(part.Model), ui.Safe(part.Thinking), ui.Safe(part.Runtime), ui.Safe(strings.Join(part.Fallbacks, ", "))}
		if part.Error != "" {
			row, notes = ui.Row{row[0], out.Red("cannot run")}, append(notes, fmt.Sprintf("%s: %s", part.Agent, part.Error))
		}
		rows = append(rows, row)
	}
	out.Printf("\n")
	out.Table(rows)
	if len(notes) > 0 {
		out.Printf("\n%s\n", strings.Join(notes, "\n"))
	}
}
