package main

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/source"
	"gitbaton/cmd/ui"
	"gitbaton/hooks"
	"gitbaton/hooks/review"
)

func hooksCommand(env *Env) *cli.Command {
	consent := func() []cli.Flag {
		return []cli.Flag{switchFlag("yes", "edit the hook even if it is tracked, or shared by all your repositories"), jsonFlag()}
	}
	return &cli.Command{
		Name: "hooks", Usage: "review what you push, or what you commit",
		Description: example("The hooks are pre-push, pre-commit and post-commit.", "git baton hooks install"),
		Subcommands: []*cli.Command{{
			Name: "install", ArgsUsage: "[HOOK...]", Usage: "add the gate to pre-push, or to the hooks named", Flags: consent(),
			Description: example("A hook that is already there still runs, after the gate.", "git baton hooks install", "git baton hooks install pre-push post-commit"),
			Action:      env.action(0, anyNumber, installHooks),
		}, {
			Name: "uninstall", ArgsUsage: "[HOOK...]", Usage: "take the gate out of all hooks, or of those named", Flags: consent(),
			Description: example("Each hook is left as it was before.", "git baton hooks uninstall"),
			Action:      env.action(0, anyNumber, uninstallHooks),
		}, {
			Name: "status", Usage: "say which hooks call the gate", Flags: []cli.Flag{jsonFlag()},
			Description: example("", "git baton hooks status"),
			Action:      env.action(0, 0, printHooks),
		}, hooksRunCommand(env)},
	}
}

func checkHooks(names ...string) error {
	for _, name := range names {
		if !slices.Contains(hooks.Names(), name) {
			return fmt.Errorf("the gate runs in %s, not in %q%s", strings.Join(hooks.Names(), ", "), name, source.Hint(name, hooks.Names()))
		}
	}
	return nil
}

func installHooks(c *cli.Context, env *Env, names []string) error {
	if len(names) == 0 {
		names = []string{hooks.PrePush}
	}
	if err := checkHooks(names...); err != nil {
		return err
	}
	e, err := env.App.Engine()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := hooks.Install(c.Context, e.Repo, name, c.Bool("yes")); err != nil {
			return err
		}
		if err := review.Check(e, name); err != nil {
			env.UI.Warn(fmt.Sprintf("%s cannot reach a verdict yet: %v", name, err))
		}
	}
	return printHooks(c, env, names)
}

func uninstallHooks(c *cli.Context, env *Env, names []string) error {
	if len(names) == 0 {
		names = hooks.Names()
	}
	if err := checkHooks(names...); err != nil {
		return err
	}
	repo, err := env.App.Repo()
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := hooks.Uninstall(c.Context, repo, name, c.Bool("yes")); err != nil {
			return err
		}
	}
	return printHooks(c, env, names)
}

// printHooks says how those hooks stand, or with no names all of them.
func printHooks(c *cli.Context, env *Env, names []string) error {
	repo, err := env.App.Repo()
	if err != nil {
		return err
	}
	s, err := env.App.Settings()
	if err != nil {
		env.UI.Warn(err.Error()) // a broken file must not keep a hook from coming off
	}
	states, err := hooks.Status(c.Context, repo, s)
	states = slices.DeleteFunc(states, func(state hooks.State) bool { return len(names) > 0 && !slices.Contains(names, state.Hook) })
	return conclude(c, env, states, err, func(states []hooks.State) {
		out, rows := env.UI.Out, []ui.Row{}
		for _, state := range states {
			row := ui.Row{out.Bold(state.Hook), out.Faint("not installed")}
			if state.Installed {
				file := strings.TrimPrefix(state.File, repo.Dir+string(filepath.Separator))
				row = ui.Row{row[0], out.Green("installed"), ui.Safe(file), ui.Sprintf("chain %s, fail_on %s, on_error %s", state.Chain, state.FailOn, state.OnError)}
			}
			rows = append(rows, row)
		}
		out.Table(rows)
		for _, state := range states {
			if state.Problem != "" {
				env.UI.Warn(state.Problem)
			}
		}
	})
}
