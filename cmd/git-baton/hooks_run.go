package main

import (
	"cmp"
	"errors"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/ranges"
)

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
