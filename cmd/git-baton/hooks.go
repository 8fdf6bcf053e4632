package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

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
			Action:      env.hooksAction(anyNumber, env.App.InstallHooks),
		}, {
			Name: "uninstall", ArgsUsage: "[HOOK...]", Usage: "take the gate out of all hooks, or of those named", Flags: consent(),
			Description: example("Each hook is left as it was before.", "git baton hooks uninstall"),
			Action:      env.hooksAction(anyNumber, env.App.UninstallHooks),
		}, {
			Name: "status", Usage: "say which hooks call the gate", Flags: []cli.Flag{jsonFlag()},
			Description: example("", "git baton hooks status"),
			Action:      env.hooksAction(0, env.App.HookStatus),
		}, {
			Name: "script", ArgsUsage: "HOOK", Usage: "print a hook as a script, for a hook manager to call",
			Description: example("It finds git-baton without PATH, and holds nothing of this machine, so it can be committed.", "git baton hooks script pre-push > .lefthook/pre-push/baton.sh"),
			Action:      env.action(1, 1, printScript),
		}, hooksRunCommand(env)},
	}
}

// hooksAction returns the action of a command that ends by saying how hooks stand.
func (env *Env) hooksAction(most int, do func(context.Context, app.HooksRequest) ([]hooks.State, error)) cli.ActionFunc {
	return env.action(0, most, func(c *cli.Context, env *Env, names []string) error {
		states, err := do(c.Context, app.HooksRequest{Names: names, Consent: c.Bool("yes"), Warn: env.UI.Warn})
		return printHooks(c, env, states, err)
	})
}

func printScript(_ *cli.Context, env *Env, args []string) error {
	if err := hooks.CheckNames(args...); err != nil {
		return err
	}
	_, err := io.WriteString(env.UI.Out, hooks.Script(args[0]))
	return err
}

func printHooks(c *cli.Context, env *Env, states []hooks.State, err error) error {
	return conclude(c, env, states, err, func(states []hooks.State) {
		repo, _ := env.App.Repo() // the hooks were read from it
		out, rows := env.UI.Out, []ui.Row{}
		for _, state := range states {
			row := ui.Row{out.Bold(state.Hook), out.Faint("not installed")}
			if state.Installed {
				file := strings.TrimPrefix(state.File, repo.Dir+string(filepath.Separator))
				row = ui.Row{row[0], out.Green("installed"), ui.Safe(file), ui.Sprintf("chain %s, fail_on %s, on_error %s", state.Chain, state.FailOn, state.OnError)}
				if len(state.Branches) > 0 {
					row[3] += ui.Safe(", only " + strings.Join(state.Branches, " "))
				}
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
	if err := hooks.CheckNames(hook); err != nil {
		return err
	}
	postponeCollection()
	call := app.HookCall{Hook: hook, Args: args[1:], Stdin: env.UI.In, FromGit: c.Bool("from-git"), Foreground: c.Bool("foreground")}
	// A manager may give a terminal in the place of git's lines, and none would ever come.
	if term.IsTerminal(int(env.UI.In.Fd())) {
		call.Stdin = strings.NewReader("")
	}
	request, err := env.App.HookReview(c.Context, call)
	if _, refused := errors.AsType[*trail.Refusal](err); refused {
		return exitError{exitFailed, err}
	} else if err != nil || request == nil {
		return noVerdict(c, env, app.ReviewRequest{Hook: hook}, err)
	}
	request.Warn = env.UI.Warn
	request.OnReport = func(report review.Report) {
		env.UI.Out.Findings(report)
		env.UI.Err.Verdict(report)
		if report.Verdict == review.Blocked {
			repo, _ := env.App.Repo() // the range was read from it
			printWaysOn(env, report, report.Range.Argument(repo), false)
		}
	}
	outcome, _, err := env.App.Review(c.Context, *request, app.Frontend{Watch: env.watch})
	if outcome.StoppedAt != "" {
		env.UI.Err.Printf("Stopped at %s with new commits. The verdicts so far are remembered.\n", outcome.StoppedAt)
	}
	if !outcome.Blocked {
		err = noVerdict(c, env, *request, cmp.Or(err, outcome.Failure))
		if err == nil {
			shareWithPush(c, env, *request)
		}
		return err
	}
	if outcome.Failure != nil {
		env.UI.Warn("no verdict on the rest: " + outcome.Failure.Error())
	}
	printBypass(env, hook)
	return exitError{code: exitFailed}
}

// shareWithPush never stops the push, which is worth more than its notes.
func shareWithPush(c *cli.Context, env *Env, request app.ReviewRequest) {
	sent, err := env.App.ShareWithPush(c.Context, request, env.UI.Err)
	if err != nil {
		env.UI.Warn("the review notes and runs were not shared: " + err.Error())
	} else if len(sent.Refs) > 0 {
		env.UI.Err.Printf("Shared the review notes and landed runs (%s) with %s\n", ui.Count(len(sent.Refs), "ref"), sent.Remote)
	}
}

// noVerdict ends a hook as its on_error says, if there is a cause.
func noVerdict(c *cli.Context, env *Env, request app.ReviewRequest, cause error) error {
	switch {
	case cause == nil:
		return nil
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	case env.App.Excuses(request, cause):
		env.UI.Warn("no verdict: " + cause.Error() + "\nIt goes through unreviewed, since on_error is \"allow\".")
		return nil
	}
	env.UI.Err.Printf("%s no verdict: %s\n", env.UI.Err.Red("error:"), cause)
	printBypass(env, request.Hook)
	return exitError{code: exitNoVerdict}
}

func printBypass(env *Env, hook string) {
	if verb, before := strings.CutPrefix(hook, "pre-"); before {
		env.UI.Err.Printf("  %-18s %s\n", verb+" anyway:", env.UI.Err.Cyan("git "+verb+" --no-verify"))
	}
}
