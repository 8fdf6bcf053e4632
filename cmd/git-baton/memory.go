package main

import (
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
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

func listMemories(c *cli.Context, env *Env, _ []string) error {
	all, err := env.App.Memories(env.UI.Warn)
	if err != nil {
		return err
	}
	out := env.UI.Out
	rows := []ui.Row{{out.Faint("PATH"), out.Faint("SCOPE"), out.Faint("LINES"), out.Faint("AGENTS")}}
	for i, m := range all {
		if m.Err != nil {
			env.UI.Warn(m.Err.Error())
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

func showMemory(c *cli.Context, env *Env, words []string) error {
	m, err := env.App.Memory(words[0], c.Bool("user"), env.UI.Warn)
	return conclude(c, env, m, err, func(m app.MemoryListing) {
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
