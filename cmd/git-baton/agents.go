package main

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/cmd/ui"
)

func agentsCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "agents", Usage: "list, show, create, disable or enable agents",
		Description: example("With no subcommand, lists them.", "git baton agents show reviewer"),
		Flags:       []cli.Flag{jsonFlag()}, Action: env.action(0, 0, listAgents),
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the agents and where each comes from",
			Description: example("", "git baton agents list --json"),
			Flags:       []cli.Flag{jsonFlag()}, Action: env.action(0, 0, listAgents),
		}, {
			Name: "show", ArgsUsage: "NAME", Usage: "show an agent's fields, where each was set, and its prompt",
			Description: example("", "git baton agents show scout"),
			Flags:       []cli.Flag{jsonFlag()}, Action: env.action(1, 1, showAgent),
		}, {
			Name: "new", ArgsUsage: "NAME", Usage: "write a commented agent file in .pi/agents",
			Description: example("Overwrites nothing.", "git baton agents new api-auditor"),
			Flags:       []cli.Flag{switchFlag("user", "write it in ~/.pi/agent/agents, for all your projects"), jsonFlag()}, Action: env.action(1, 1, newAgent),
		}, {
			Name: "disable", ArgsUsage: "NAME", Usage: "stop an agent from running, in your settings.json",
			Description: example("The rest of the file stays as it is.", "git baton agents disable researcher --project"),
			Flags:       []cli.Flag{switchFlag("project", "write the project's .pi/settings.json instead"), jsonFlag()}, Action: env.action(1, 1, disableAgent),
		}, {
			Name: "enable", ArgsUsage: "NAME", Usage: "undo disable, in your settings and the project's",
			Description: example("", "git baton agents enable researcher"),
			Flags:       []cli.Flag{jsonFlag()}, Action: env.action(1, 1, enableAgent),
		}},
	}
}

func listAgents(c *cli.Context, env *Env, _ []string) error {
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	all, out := d.Agents.All(), env.UI.Out
	for _, problem := range d.Agents.Problems() {
		if !problem.Warning {
			env.UI.Warn(problem.Error())
		}
	}
	if c.Bool("json") {
		return out.JSON(all)
	}
	if len(all) == 0 {
		out.Printf("No agents. Write one with: git baton agents new NAME\n")
		return nil
	}
	rows := []ui.Row{{out.Faint("NAME"), out.Faint("FROM"), out.Faint("DESCRIPTION")}}
	for _, a := range all {
		about := ui.Safe(strings.Join(strings.Fields(a.Description), " "))
		switch {
		case a.Disabled:
			about = ui.Sprintf("%s %s", out.Yellow("(disabled)"), about)
		case a.Problems.Err() != nil:
			about = ui.Sprintf("%s %s", out.Red("(broken)"), about)
		}
		from := env.shortPath(a.Source)
		if a.Scope == agents.Package {
			from = string(agents.Package) // the whole path is long, and show has it
		}
		rows = append(rows, ui.Row{out.Bold(a.Name), ui.Safe(from), about})
	}
	out.Table(rows)
	return nil
}

// shortPath writes the user's home as "~".
func (env *Env) shortPath(path string) string {
	s, _ := env.App.Settings() // the path was found through them
	if rest, ok := strings.CutPrefix(path, s.Home+"/"); ok {
		return "~/" + rest
	}
	return path
}

func showAgent(c *cli.Context, env *Env, args []string) error {
	d, err := env.App.Definitions()
	if err != nil {
		return err
	}
	a, err := d.Agents.Describe(args[0])
	if err != nil {
		return err
	}
	if err := env.warnOrFail(a.Problems); err != nil {
		return err
	}
	out := env.UI.Out
	if c.Bool("json") {
		return out.JSON(a)
	}
	rows, err := fieldRows(env, a)
	if err != nil {
		return err
	}
	out.Printf("%s (%s)\n%s\n\n", out.Bold(a.Name), env.shortPath(a.Source), a.Description)
	// Not cut to the terminal's width: the end of a row says where it was set.
	for _, line := range ui.Align(rows, 0) {
		out.Printf("%s\n", line)
	}
	out.Printf("\n%s\n", a.SystemPrompt)
	return nil
}

// fieldRows gives each of an agent's fields, and where it was set.
func fieldRows(env *Env, a agents.Listing) ([]ui.Row, error) {
	text, err := json.Marshal(a.Agent)
	out := env.UI.Out
	var rows []ui.Row
	add := func(key, value string) {
		row := ui.Row{out.Faint(key), ui.Safe(value)}
		if origin := a.Origins[key]; origin != (source.Pos{}) {
			row = append(row, out.Faint(env.shortPath(origin.String())))
		}
		rows = append(rows, row)
	}
	for key, value := range gjson.ParseBytes(text).ForEach {
		switch key.Str {
		case "name", "description", "source", "systemPrompt":
		default:
			var words []string
			for _, item := range value.Array() {
				words = append(words, item.String())
			}
			add(key.Str, strings.Join(words, ", "))
		}
	}
	if origin, set := a.Origins["systemPrompt"]; set && origin.File != a.Source {
		add("systemPrompt", "(below)")
	}
	if a.Disabled {
		add("disabled", "true")
	}
	for _, other := range a.Shadows {
		add("shadows", env.shortPath(other))
	}
	return rows, err
}

func newAgent(c *cli.Context, env *Env, args []string) error {
	change, err := env.App.NewAgent(args[0], c.Bool("user"))
	env.warn(change.Warnings)
	for _, file := range change.Files {
		proseStream(c, env).Printf("Wrote %s. Edit it, then: git baton run %s \"a task\"\n", file, args[0])
	}
	return conclude(c, env, change.Agent, err, func(*agents.Listing) {})
}

func disableAgent(c *cli.Context, env *Env, args []string) error {
	change, err := env.App.Disable(args[0], c.Bool("project"))
	for _, file := range change.Files {
		proseStream(c, env).Printf("Disabled %s in %s.\n", args[0], env.shortPath(file.String()))
	}
	if err == nil && !change.Agent.Disabled {
		env.UI.Warn(fmt.Sprintf("%s keeps it enabled in this project; add --project to change that", change.Agent.Origins["disabled"]))
	}
	return conclude(c, env, change.Agent, err, func(*agents.Listing) {})
}

func enableAgent(c *cli.Context, env *Env, args []string) error {
	change, err := env.App.Enable(args[0])
	for _, file := range change.Files {
		proseStream(c, env).Printf("Enabled %s in %s.\n", args[0], env.shortPath(file.String()))
	}
	if err == nil && len(change.Files) == 0 {
		proseStream(c, env).Printf("%s is not disabled.\n", args[0])
	}
	return conclude(c, env, change.Agent, err, func(*agents.Listing) {})
}

// proseStream is where a change is told in words: stdout, unless that is for JSON.
func proseStream(c *cli.Context, env *Env) *ui.Stream {
	if c.Bool("json") {
		return env.UI.Err
	}
	return env.UI.Out
}
