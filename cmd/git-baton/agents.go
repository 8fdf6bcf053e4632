package main

import (
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/cmd/ui"
)

//go:embed starter/new-agent.md
var newAgentText string

func agentsCommand(env *Env) *cli.Command {
	// act gives a subcommand its arguments and the agents.
	act := func(count int, do func(agentsCall) error) cli.ActionFunc {
		return func(c *cli.Context) error {
			words, err := arguments(c, count, count)
			if err != nil {
				return err
			}
			s, err := env.App.Settings()
			if err != nil {
				return err
			}
			return do(agentsCall{Context: c, env: env, settings: s, set: agents.Load(s), name: strings.Join(words, "")})
		}
	}
	// edit makes a change; with --json, it then prints the agent as it stands.
	edit := func(change func(agentsCall) error) cli.ActionFunc {
		return act(1, func(c agentsCall) error {
			if err := change(c); err != nil || !c.Bool("json") {
				return err
			}
			if a, err := c.reread(); err == nil || c.set.Known(c.name) {
				return conclude(c.Context, env, a, err, nil)
			}
			return env.UI.Out.JSON(nil) // only a setting that had outlived its agent was removed
		})
	}
	return &cli.Command{
		Name: "agents", Usage: "list, show, create, disable or enable agents",
		Description: example("With no subcommand, lists them.", "git baton agents show reviewer"),
		Flags:       []cli.Flag{jsonFlag()}, Action: act(0, agentsCall.list),
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the agents and where each comes from",
			Description: example("", "git baton agents list --json"),
			Flags:       []cli.Flag{jsonFlag()}, Action: act(0, agentsCall.list),
		}, {
			Name: "show", ArgsUsage: "NAME", Usage: "show an agent's fields, where each was set, and its prompt",
			Description: example("", "git baton agents show scout"),
			Flags:       []cli.Flag{jsonFlag()}, Action: act(1, agentsCall.show),
		}, {
			Name: "new", ArgsUsage: "NAME", Usage: "write a commented agent file in .pi/agents",
			Description: example("Overwrites nothing.", "git baton agents new api-auditor"),
			Flags:       []cli.Flag{switchFlag("user", "write it in ~/.pi/agent/agents, for all your projects"), jsonFlag()}, Action: edit(agentsCall.create),
		}, {
			Name: "disable", ArgsUsage: "NAME", Usage: "stop an agent from running, in your settings.json",
			Description: example("The rest of the file stays as it is.", "git baton agents disable researcher --project"),
			Flags:       []cli.Flag{switchFlag("project", "write the project's .pi/settings.json instead"), jsonFlag()}, Action: edit(agentsCall.disable),
		}, {
			Name: "enable", ArgsUsage: "NAME", Usage: "undo disable, in your settings and the project's",
			Description: example("", "git baton agents enable researcher"),
			Flags:       []cli.Flag{jsonFlag()}, Action: edit(agentsCall.enable),
		}},
	}
}

// agentsCall is one call of an agents subcommand.
type agentsCall struct {
	*cli.Context
	env      *Env
	settings *settings.Settings
	set      *agents.Set
	name     string
}

func (c agentsCall) list() error {
	all, out := c.set.All(), c.env.UI.Out
	for _, problem := range c.set.Problems() {
		if !problem.Warning {
			c.env.UI.Warn(problem.Error())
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
		from := c.short(a.Source)
		if a.Scope == agents.Package {
			from = string(agents.Package) // the whole path is long, and show has it
		}
		rows = append(rows, ui.Row{out.Bold(a.Name), ui.Safe(from), about})
	}
	out.Table(rows)
	return nil
}

func (c agentsCall) short(path string) string {
	if rest, ok := strings.CutPrefix(path, c.settings.Home+"/"); ok {
		return "~/" + rest
	}
	return path
}

func (c agentsCall) show() error {
	a, err := c.set.Describe(c.name)
	if err != nil {
		return err
	}
	for _, warning := range a.Problems.Warnings() {
		c.env.UI.Warn(warning.Error())
	}
	if err := a.Problems.Err(); err != nil {
		return err
	}
	out := c.env.UI.Out
	if c.Bool("json") {
		return out.JSON(a)
	}
	rows, err := c.fieldRows(a)
	if err != nil {
		return err
	}
	out.Printf("%s (%s)\n%s\n\n", out.Bold(a.Name), c.short(a.Source), a.Description)
	// Not cut to the terminal's width: the end of a row says where it was set.
	for _, line := range ui.Align(rows, 0) {
		out.Printf("%s\n", line)
	}
	out.Printf("\n%s\n", a.SystemPrompt)
	return nil
}

func (c agentsCall) fieldRows(a agents.Listing) ([]ui.Row, error) {
	text, err := json.Marshal(a.Agent)
	out := c.env.UI.Out
	var rows []ui.Row
	add := func(key, value string) {
		row := ui.Row{out.Faint(key), ui.Safe(value)}
		if origin := a.Origins[key]; origin != (source.Pos{}) {
			row = append(row, out.Faint(c.short(origin.String())))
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
		add("shadows", c.short(other))
	}
	return rows, err
}

func (c agentsCall) create() error {
	if !regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,99}$`).MatchString(c.name) {
		return fmt.Errorf("%q cannot be an agent's name; use letters, digits, \"-\", \"_\" and \".\"", c.name)
	}
	if c.name == "sh" || c.name == "SKILL" || strings.HasPrefix(c.name, "baton.") || strings.HasSuffix(strings.ToLower(c.name), ".chain") {
		return fmt.Errorf("the name %q is reserved; choose another", c.name)
	}
	file, scope := c.settings.InPi("agents", c.name+".md"), agents.User
	if !c.Bool("user") {
		if _, err := c.env.App.Repo(); err != nil {
			return fmt.Errorf("%w\nFor an agent of your own, add --user", err)
		}
		file, scope = c.settings.InProject(".pi", "agents", c.name+".md"), agents.Project
	}
	old, _ := c.set.Describe(c.name)
	if old.Scope == scope {
		return fmt.Errorf("%s already defines %q; edit it, or choose another name", old.Source, c.name)
	}
	if err := file.Create(strings.ReplaceAll(newAgentText, "NAME", c.name)); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists; edit it, or choose another name", file)
	} else if err != nil {
		return err
	}
	if old.Scope == agents.Project {
		c.env.UI.Warn(fmt.Sprintf("in this project %s runs in its place", old.Source))
	} else if old.Scope != "" {
		c.env.UI.Warn(fmt.Sprintf("it takes the place of the %s agent of that name", old.Scope))
	}
	c.said().Printf("Wrote %s. Edit it, then: git baton run %s \"a task\"\n", file, c.name)
	return nil
}

func (c agentsCall) disable() error {
	a, err := c.set.Describe(c.name)
	if err != nil {
		return err
	}
	if a.Private() {
		return fmt.Errorf("%s is git-baton's own and cannot be disabled", c.name)
	}
	if _, err := c.env.App.Repo(); err != nil && c.Bool("project") {
		return err
	}
	file, err := c.settings.Disable(c.name, c.Bool("project"))
	if err != nil {
		return err
	}
	c.said().Printf("Disabled %s in %s.\n", c.name, c.short(file.String()))
	if a, err = c.reread(); err == nil && !a.Disabled {
		c.env.UI.Warn(fmt.Sprintf("%s keeps it enabled in this project; add --project to change that", a.Origins["disabled"]))
	}
	return err
}

func (c agentsCall) enable() error {
	files, err := c.settings.Enable(c.name)
	for _, file := range files {
		c.said().Printf("Enabled %s in %s.\n", c.name, c.short(file.String()))
	}
	if err != nil || len(files) > 0 && !c.set.Known(c.name) {
		return err
	}
	a, err := c.reread()
	switch {
	case err != nil:
		return err
	case a.Disabled:
		return fmt.Errorf("%s: the agent's own file disables it; remove that line", a.Origins["disabled"])
	case len(files) == 0:
		c.said().Printf("%s is not disabled.\n", c.name)
	}
	return nil
}

// said is where a change is told in words: stdout, unless that is for JSON.
func (c agentsCall) said() *ui.Stream {
	if c.Bool("json") {
		return c.env.UI.Err
	}
	return c.env.UI.Out
}

// reread returns the agent as the files now stand.
func (c agentsCall) reread() (agents.Listing, error) {
	s, err := settings.Load(c.settings.Places)
	if err != nil {
		return agents.Listing{}, err
	}
	return agents.Load(s).Describe(c.name)
}
