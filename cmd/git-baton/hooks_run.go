package main

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks"
)

func hooksRunCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "run", ArgsUsage: "HOOK [ARGUMENTS...]", Usage: "run the gate, as a hook or a hook manager does",
		Description: example("Pass on git's arguments and, for pre-push, its stdin.", `git baton hooks run pre-push "$@"`),
		Flags: []cli.Flag{
			switchFlag("from-git", "stdin is git's own, so an empty one means that nothing is pushed"),
			switchFlag("foreground", "let post-commit wait for its verdict"),
		},
		Before: func(*cli.Context) error { return hooks.SeeAsPushed() },
		Action: func(c *cli.Context) error {
			args, err := arguments(c, 1, anyNumber)
			if err != nil {
				return err
			}
			if err := checkHook(args[0]); err != nil {
				return err
			}
			return runHook(c, app, args[0], args[1:])
		},
	}
}

func runHook(c *cli.Context, app *App, hook string, args []string) error {
	repo, err := app.Repo()
	if err != nil {
		return noVerdict(c, app, hook, err)
	}
	if hook == hooks.PostCommit && !c.Bool("foreground") {
		// A rebase makes commit after commit, and only its end is worth a review.
		if engine.InStep() || repo.Unfinished() != "" {
			return nil
		}
		return hooks.Detach(repo, "hooks", "run", hook, "--foreground")
	}
	push, ranges, err := rangesOf(c, app, repo, hook, args)
	if _, refused := errors.AsType[*trail.Refusal](err); refused {
		return exitError{exitFailed, err}
	} else if engine.InStep() || err == nil && len(ranges) == 0 && !push.BeyondBranches() {
		return nil
	} else if err != nil {
		return noVerdict(c, app, hook, err)
	}
	// A push is reviewed even from another tool's agent that may start no more agents.
	if err := engine.ForgetDepth(); err != nil {
		return err
	}
	e, err := app.Engine()
	if err != nil {
		return noVerdict(c, app, hook, err)
	}
	gate := newGate(app, e, hook)
	defer gate.Close(c.Context)
	if err := stopSecrets(c, app, gate, hook, push, ranges); err != nil {
		return err
	}
	return reviewAll(c, app, gate, hook, ranges)
}

// reviewAll judges each range, until one is left without a verdict that it must have.
func reviewAll(c *cli.Context, app *App, gate *hooks.Gate, hook string, ranges []hooks.Range) error {
	var blocked bool
	var failure error
	for i, r := range ranges {
		report, err := gate.Review(c.Context, r)
		app.UI.Out.Findings(report)
		app.UI.Err.Verdict(report)
		if report.Verdict == hooks.Blocked {
			blocked = true
			printWaysOn(app, report, r.Argument(gate.Engine.Repo), r.Staged)
		}
		if err != nil && (c.Err() != nil || !hooks.Allows(gate.Policy, err)) {
			if len(ranges) > 1 {
				app.UI.Err.Printf("Stopped at %s, ref %d of %d with new commits. The verdicts so far are remembered.\n", r.Name, i+1, len(ranges))
			}
			failure = err
			break
		}
		failure = cmp.Or(failure, err)
	}
	switch {
	case blocked:
		if failure != nil {
			app.UI.Warn("no verdict on the rest: " + failure.Error())
		}
		printBypass(app, hook)
		return exitError{code: exitFailed}
	case failure != nil:
		return noVerdict(c, app, hook, failure)
	}
	return nil
}

func rangesOf(c *cli.Context, app *App, repo *gitops.Repo, hook string, args []string) (push hooks.Push, ranges []hooks.Range, err error) {
	switch hook {
	case hooks.PreCommit:
		r, err := hooks.StagedRange(c.Context, repo)
		return push, []hooks.Range{r}, err
	case hooks.PostCommit:
		ranges, err = hooks.PushOfHead(c.Context, repo).Ranges(c.Context, repo)
		return push, ranges, err
	}
	var stdin io.Reader = app.UI.In
	// A manager may give a terminal in the place of git's lines, and none would ever come.
	if term.IsTerminal(int(app.UI.In.Fd())) {
		stdin = strings.NewReader("")
	}
	push, err = hooks.ReadPush(args, stdin)
	if err == nil && !c.Bool("from-git") {
		err = push.CheckTold(c.Context, repo)
	}
	if err != nil {
		return push, nil, err
	}
	ranges, err = push.Ranges(c.Context, repo)
	return push, ranges, err
}

// noVerdict ends a hook as its on_error says.
func noVerdict(c *cli.Context, app *App, hook string, cause error) error {
	if c.Err() != nil {
		return exitError{code: exitInterrupted}
	}
	if s, _ := app.Settings(); s != nil && hooks.Allows(hooks.PolicyOf(s, hook), cause) {
		app.UI.Warn("no verdict: " + cause.Error() + "\nIt goes through unreviewed, since on_error is \"allow\".")
		return nil
	}
	app.UI.Err.Printf("%s no verdict: %s\n", app.UI.Err.Red("error:"), cause)
	printBypass(app, hook)
	return exitError{code: exitNoVerdict}
}

func printBypass(app *App, hook string) {
	if verb, before := strings.CutPrefix(hook, "pre-"); before {
		app.UI.Err.Printf("  %-18s %s\n", verb+" anyway:", app.UI.Err.Cyan("git "+verb+" --no-verify"))
	}
}
