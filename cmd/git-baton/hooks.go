package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/hooks"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/ranges"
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

func hooksRunCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "run", ArgsUsage: "HOOK [ARGUMENTS...]", Usage: "run the gate, as a hook or a hook manager does",
		Description: example("Pass on git's arguments and, for pre-push, its stdin.", `git baton hooks run pre-push "$@"`),
		Flags: []cli.Flag{
			switchFlag("from-git", "stdin is git's own, so an empty one means that nothing is pushed"),
			switchFlag("foreground", "let post-commit wait for its verdict"),
		},
		Before: func(*cli.Context) error { return ranges.IgnoreReplacements() },
		Action: env.action(1, anyNumber, runHook),
	}
}

func runHook(c *cli.Context, env *Env, args []string) error {
	hook := args[0]
	if err := checkHooks(hook); err != nil {
		return err
	}
	call := app.HookCall{Hook: hook, Args: args[1:], Stdin: env.UI.In, FromGit: c.Bool("from-git"), Foreground: c.Bool("foreground")}
	// A manager may give a terminal in the place of git's lines, and none would ever come.
	if term.IsTerminal(int(env.UI.In.Fd())) {
		call.Stdin = strings.NewReader("")
	}
	request, err := env.App.HookReview(c.Context, call)
	if _, refused := errors.AsType[*trail.Refusal](err); refused {
		return exitError{exitFailed, err}
	} else if err != nil || request == nil {
		return noVerdict(c, env, hook, err)
	}
	request.Warn = env.UI.Warn
	request.OnReport = func(report review.Report) {
		env.UI.Out.Findings(report)
		env.UI.Err.Verdict(report)
		if report.Verdict == review.Blocked {
			repo, _ := env.App.Repo() // the range was read from it
			printWaysOn(env, report, report.Range.Argument(repo))
		}
	}
	outcome, _, err := env.App.Review(c.Context, *request, app.Frontend{Watch: env.watch})
	if outcome.StoppedAt != "" {
		env.UI.Err.Printf("Stopped at %s with new commits. The verdicts so far are remembered.\n", outcome.StoppedAt)
	}
	if !outcome.Blocked {
		return noVerdict(c, env, hook, cmp.Or(err, outcome.Failure))
	}
	if outcome.Failure != nil {
		env.UI.Warn("no verdict on the rest: " + outcome.Failure.Error())
	}
	printBypass(env, hook)
	return exitError{code: exitFailed}
}

// noVerdict ends a hook as its on_error says, if there is a cause.
func noVerdict(c *cli.Context, env *Env, hook string, cause error) error {
	switch {
	case cause == nil:
		return nil
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	case env.App.Excuses(hook, cause):
		env.UI.Warn("no verdict: " + cause.Error() + "\nIt goes through unreviewed, since on_error is \"allow\".")
		return nil
	}
	env.UI.Err.Printf("%s no verdict: %s\n", env.UI.Err.Red("error:"), cause)
	printBypass(env, hook)
	return exitError{code: exitNoVerdict}
}

func printBypass(env *Env, hook string) {
	if verb, before := strings.CutPrefix(hook, "pre-"); before {
		env.UI.Err.Printf("  %-18s %s\n", verb+" anyway:", env.UI.Err.Cyan("git "+verb+" --no-verify"))
	}
}
