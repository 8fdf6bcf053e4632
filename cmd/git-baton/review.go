package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/subagent"
	"gitbaton/chains/trail"
	"gitbaton/hooks"
)

func reviewCommand(app *App) *cli.Command {
	return &cli.Command{
		Name: "review", ArgsUsage: "[RANGE]", Usage: "review commits, as the pre-push hook does",
		Before: func(*cli.Context) error { return hooks.SeeAsPushed() },
		Description: example("RANGE is A..B, REV^! for one commit, or a branch, which is compared with the default\nbranch; without it, the current branch. Exit 0 is a pass, 1 a block, and 4 no verdict.",
			"git baton review", "git baton review origin/main..HEAD --format sarif", "git baton review --dismiss 3fa9c2d1 --reason 'the caller checks it'"),
		Flags: append([]cli.Flag{
			switchFlag("staged", "review what is staged"),
			&cli.StringFlag{Name: "format", Usage: "print as `FORMAT`: text, json, sarif or github"},
			switchFlag("no-cache", "ignore remembered verdicts"),
			&cli.StringFlag{Name: "policy-from", Usage: "take the chain, agents, settings and instructions from `REV`"},
			switchFlag("fix", "run a worker on the findings, as a run to land"),
			&cli.StringSliceFlag{Name: "dismiss", Usage: "let the finding `ID` through"},
			&cli.StringFlag{Name: "reason", Usage: "with --dismiss, the `TEXT` that goes on the record"},
			&cli.StringFlag{Name: "from", Usage: "review the commits after `REV`"},
			&cli.StringFlag{Name: "branch", Usage: "review the branch `NAME`"},
			switchFlag("fork", "let every agent see the branch's commits"),
			switchFlag("fresh", "let no agent see them"),
			switchFlag("keep", "keep the steps' branches"),
			switchFlag("dry-run", "print the plan, and run nothing"),
		}, fixFlags()...),
		Action: func(c *cli.Context) error {
			text, err := rangeText(c)
			switch format := formatOf(c); {
			case err != nil:
				return err
			case !slices.Contains([]string{"text", "json", "sarif", "github"}, format):
				return fmt.Errorf("--format %q is not one of text, json, sarif and github", format)
			case c.Bool("json") && format != "json":
				return errors.New("give --json or --format, not both")
			case c.Bool("staged") && text != "":
				return errors.New("give --staged or a range, not both")
			case c.Bool("fix") && (c.IsSet("format") || c.IsSet("dismiss") || c.IsSet("policy-from")):
				return errors.New("--fix starts a run of your own, and does not go with --format, --dismiss or --policy-from")
			case c.IsSet("dismiss") && c.Bool("dry-run"):
				return errors.New("--dismiss runs nothing, and does not go with --dry-run")
			case c.IsSet("dismiss"):
				return dismiss(c, app)
			case c.IsSet("reason"):
				return errors.New("--reason goes with --dismiss ID")
			}
			return review(c, app, text)
		},
	}
}

// rangeText returns the range that the argument, or --from and --branch, name.
func rangeText(c *cli.Context) (string, error) {
	args, err := arguments(c, 0, 1)
	switch from, branch := c.String("from"), c.String("branch"); {
	case err != nil || from == "" && branch == "":
		return cmp.Or(args...), err
	case len(args) > 0:
		return "", errors.New("give a range, or --from and --branch, not both")
	case from == "":
		return branch, nil
	default:
		return from + ".." + cmp.Or(branch, "HEAD"), nil
	}
}

func formatOf(c *cli.Context) string {
	if c.Bool("json") {
		return cmp.Or(c.String("format"), "json")
	}
	return cmp.Or(c.String("format"), "text")
}

// newGate returns the gate of a hook. Its runs are shown, and never ask.
func newGate(app *App, e *engine.Engine, hook string) *hooks.Gate {
	gate := hooks.NewGate(e, hook)
	gate.Warn = app.UI.Warn
	gate.Watch = func(run *trail.Run) (func(engine.Event), func()) {
		progress := app.UI.Progress(run)
		return progress.Host().OnEvent, progress.Close
	}
	return gate
}

func review(c *cli.Context, app *App, text string) error {
	asked, err := reviewRequest(c, app)
	if err != nil {
		return err
	}
	repo, err := app.Repo()
	if err != nil {
		return err
	}
	var r hooks.Range
	hook := hooks.PrePush
	if c.Bool("staged") {
		hook = hooks.PreCommit
		r, err = hooks.StagedRange(c.Context, repo)
	} else {
		r, err = hooks.ParseRange(c.Context, repo, text)
	}
	if err != nil {
		return err
	}
	e, cleanUp, err := policyEngine(c, app)
	defer cleanUp()
	if err != nil {
		return err
	}
	gate := newGate(app, e, hook)
	defer gate.Close(c.Context)
	gate.NoCache, gate.Policy.Deadline = c.Bool("no-cache"), cmp.Or(timeoutOf(c), gate.Policy.Deadline)
	gate.Approve = func(asked []settings.Approval) error { return approve(c, app, e, asked) }
	if gate.Amendment, err = amendmentOf(c); err != nil {
		return err
	}
	gate.Keep, gate.Context = asked.Options.Keep, asked.Options.Context
	if c.Bool("dry-run") {
		if plan, err := gate.Plan(c.Context, r); err != nil {
			return err
		} else if plan != nil {
			return dryRun(c, app, plan)
		}
	}
	report, failure := gate.Review(c.Context, r)
	if _, early := errors.AsType[hooks.SetUpError](failure); early {
		return failure
	}
	if c.Bool("fix") && failure == nil {
		if started, err := fix(c, app, e, asked, r, report); started || err != nil {
			return err
		}
	}
	if err := printReview(app, report, formatOf(c)); err != nil {
		return err
	}
	switch {
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	case failure != nil:
		return exitError{exitNoVerdict, errors.New("no verdict: " + *report.Error)}
	case report.Verdict == hooks.Blocked:
		printWaysOn(app, report, text, r.Staged)
		return exitError{code: exitFailed}
	case r.Empty() && text == "":
		app.UI.Err.Printf("It has no commits that the default branch lacks. Give a range such as HEAD~1..HEAD, or --staged.\n")
	}
	return nil
}

// policyEngine opens the definitions of the checkout, or those of --policy-from.
func policyEngine(c *cli.Context, app *App) (e *engine.Engine, cleanUp func(), err error) {
	if !c.IsSet("policy-from") {
		e, err = app.Engine()
		return e, func() {}, err
	}
	temporary, err := os.MkdirTemp("", "baton-policy-")
	cleanUp = func() { _ = os.RemoveAll(temporary) }
	if err != nil {
		return nil, cleanUp, err
	}
	// An unset variable in a CI job must not hand the policy to the change itself.
	if c.String("policy-from") == "" {
		return nil, cleanUp, errors.New("--policy-from is empty; give a revision, such as origin/main")
	}
	repo, _ := app.Repo() // the range was read from it
	dir, err := filepath.EvalSymlinks(temporary)
	if err == nil {
		err = hooks.ExportPolicy(repo, c.String("policy-from"), dir)
	}
	if err != nil {
		return nil, cleanUp, err
	}
	s, err := settings.Load(settings.FindPlaces(dir))
	if err == nil {
		e, err = engine.Open(repo, s, subagent.Restricted)
	}
	return e, cleanUp, err
}

func printReview(app *App, report hooks.Report, format string) (err error) {
	switch format {
	case "json":
		err = app.UI.Out.JSON(report)
	case "sarif":
		err = app.UI.Out.SARIF(report, version())
	case "github":
		app.UI.Out.Annotations(report)
	default:
		app.UI.Out.Findings(report)
	}
	app.UI.Err.Verdict(report)
	return err
}

// printWaysOn tells what can be done about a block of that range.
func printWaysOn(app *App, report hooks.Report, text string, staged bool) {
	out, command := app.UI.Err, "git baton review --fix"
	if staged {
		command += " --staged"
	} else if text != "" {
		command += " " + text
	}
	if report.Fixable() {
		out.Printf("  have it fixed:     %s\n", out.Cyan(command))
	}
	if i := slices.IndexFunc(report.Findings, func(f hooks.Finding) bool { return f.Blocking }); i >= 0 {
		out.Printf("  if it is wrong:    %s\n", out.Cyan("git baton review --dismiss "+report.Findings[i].ID+" --reason '...'"))
	}
}

func dismiss(c *cli.Context, app *App) error {
	e, err := app.Engine()
	if err != nil {
		return err
	}
	var dismissed []hooks.Finding
	for _, id := range c.StringSlice("dismiss") {
		finding, err := hooks.Dismiss(e, id, c.String("reason"))
		if err != nil {
			return err
		}
		dismissed = append(dismissed, finding)
		app.UI.Err.Printf("Dismissed %s\n", finding)
	}
	if formatOf(c) == "json" {
		return app.UI.Out.JSON(dismissed)
	}
	return nil
}
