package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/cmd/ui"
)

func memoryCommand(env *Env) *cli.Command {
	list := env.action(0, 0, listMemories)
	return &cli.Command{
		Name: "memory", Usage: "read what agents remember",
		Description: example("With no subcommand, lists the memories.", "git baton memory show worker"),
		Flags:       []cli.Flag{jsonFlag()}, Action: list,
		Subcommands: []*cli.Command{{
			Name: "list", Usage: "list the memories of this checkout and your own, and who keeps each",
			Description: example("", "git baton memory list"),
			Flags:       []cli.Flag{jsonFlag()}, Action: list,
		}, {
			Name: "show", ArgsUsage: "AGENT|PATH", Usage: "print a memory",
			Description: example("Name an agent, or a memory's path as `memory list` gives it.", "git baton memory show worker"),
			Flags:       []cli.Flag{jsonFlag(), switchFlag("user", "yours, where the project has one of the same path")},
			Action:      env.action(1, 1, showMemory),
		}, {
			Name: "accept", ArgsUsage: "RUN", Usage: "take only the memory of a run that will not land",
			Description: example("What the run's agents learnt is merged into .pi/agent-memory and left uncommitted.\n"+
				"The run need not have finished. `git baton undo` takes it back.", "git baton memory accept last"),
			Flags:  []cli.Flag{jsonFlag()},
			Action: env.action(1, 1, acceptMemory),
		}},
	}
}

// memoryListing is a memory that exists or that an agent declares.
type memoryListing struct {
	agents.Memory
	File   string   `json:"file"`
	Agents []string `json:"agents"`
	Lines  int      `json:"lines"`
	Text   string   `json:"text,omitempty"`

	err error
}

func findMemories(env *Env) ([]memoryListing, error) {
	s, err := env.App.Settings()
	if err != nil {
		return nil, err
	}
	existing, unsearched := agents.Memories(s.Places)
	for _, folder := range unsearched {
		env.UI.Warn(folder.Error())
	}
	owners := map[agents.Memory][]string{}
	for _, m := range existing {
		owners[m] = []string{}
	}
	for _, a := range agents.Load(s).All() {
		if a.Memory != nil && a.Problems.Err() == nil && (a.Memory.Scope == agents.User || s.Project != "") {
			owners[*a.Memory] = append(owners[*a.Memory], a.Name)
		}
	}
	all := []memoryListing{}
	for m, names := range owners {
		file := m.File(s.Places)
		text, err := file.Read()
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		all = append(all, memoryListing{Memory: m, File: file.String(), Agents: names, Lines: len(slices.Collect(strings.Lines(text))), Text: text, err: err})
	}
	slices.SortFunc(all, func(a, b memoryListing) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Path, b.Path))
	})
	return all, nil
}

func listMemories(c *cli.Context, env *Env, _ []string) error {
	all, err := findMemories(env)
	if err != nil {
		return err
	}
	out := env.UI.Out
	rows := []ui.Row{{out.Faint("PATH"), out.Faint("SCOPE"), out.Faint("LINES"), out.Faint("AGENTS")}}
	for i, m := range all {
		if m.err != nil {
			env.UI.Warn(m.err.Error())
		}
		all[i].Text = ""
		rows = append(rows, ui.Row{out.Bold(m.Path), ui.Styled(m.Scope), ui.Sprintf("%d", m.Lines), ui.Safe(strings.Join(m.Agents, ", "))})
	}
	switch {
	case c.Bool("json"):
		return out.JSON(all)
	case len(all) == 0:
		out.Printf("No agent keeps a memory. Give one this field: memory: {scope: project, path: notes}\n")
	default:
		out.Table(rows)
	}
	return nil
}

// findMemory returns the memory of the agent with that name, or else the one at that path.
func findMemory(env *Env, name string, onlyUser bool) (memoryListing, error) {
	all, err := findMemories(env)
	if err != nil {
		return memoryListing{}, err
	}
	all = slices.DeleteFunc(all, func(m memoryListing) bool { return onlyUser && m.Scope != agents.User })
	var known []string
	for _, m := range all {
		if slices.Contains(m.Agents, name) {
			return m, m.err
		}
		known = append(append(known, m.Agents...), m.Path)
	}
	if i := slices.IndexFunc(all, func(m memoryListing) bool { return m.Path == name }); i >= 0 {
		return all[i], all[i].err
	}
	return memoryListing{}, fmt.Errorf("no memory belongs to %q%s", name, cmp.Or(source.Hint(name, known), "; see: git baton memory list"))
}

func showMemory(c *cli.Context, env *Env, words []string) error {
	m, err := findMemory(env, words[0], c.Bool("user"))
	return conclude(c, env, m, err, func(m memoryListing) {
		if m.Text == "" {
			env.UI.Err.Printf("Nothing is in %s yet. What a run learns arrives when it lands.\n", m.File)
		} else {
			env.UI.Out.Printf("%s\n", strings.TrimSuffix(m.Text, "\n"))
		}
	})
}

func acceptMemory(c *cli.Context, env *Env, words []string) error {
	accepted, err := env.App.AcceptMemory(c.Context, words[0])
	return conclude(c, env, accepted, err, env.UI.Out.Accepted)
}
