package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/hooks"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/ranges"
)

func reviewCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "review", ArgsUsage: "[RANGE]", Usage: "review commits, as the pre-push hook does",
		Before: func(*cli.Context) error { return ranges.IgnoreReplacements() },
		Description: example("RANGE is A..B, REV^! for one commit, or a branch, which is compared with the default\nbranch; without it, the current branch. Exit 0 is a pass, 1 a block, and 4 no verdict.",
			"git baton review", "git baton review origin/main..HEAD --format sarif", "git baton review --dismiss 3fa9c2d1 --reason 'the caller checks it'"),
		Flags: append([]cli.Flag{
			switchFlag("staged", "review what is staged"),
			&cli.StringFlag{Name: "format", Usage: "print as `FORMAT`: text, json, sarif or github"},
			&cli.StringFlag{Name: "focus", Usage: "tell the reviewers to look at `TEXT`"},
			&cli.StringFlag{Name: "depth", Usage: "review at `DEPTH`: auto, quick or deep"},
			switchFlag("prove", "have the checker try to write a failing test for each finding"),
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
		Action: env.action(0, 1, reviewOrDismiss),
	}
}

func reviewOrDismiss(c *cli.Context, env *Env, args []string) error {
	flagged := c.String("branch")
	if from := c.String("from"); from != "" {
		flagged = from + ".." + cmp.Or(flagged, "HEAD")
	}
	text := cmp.Or(flagged, cmp.Or(args...))
	switch format := formatOf(c); {
	case flagged != "" && len(args) > 0:
		return errors.New("give a range, or --from and --branch, not both")
	case !slices.Contains([]string{"text", "json", "sarif", "github"}, format):
		return fmt.Errorf("--format %q is not one of text, json, sarif and github", format)
	case c.IsSet("depth") && !slices.Contains(settings.Depths(), c.String("depth")):
		return fmt.Errorf("--depth %q is not one of %s", c.String("depth"), strings.Join(settings.Depths(), ", "))
	case c.Bool("json") && format != "json":
		return errors.New("give --json or --format, not both")
	case c.Bool("staged") && text != "":
		return errors.New("give --staged or a range, not both")
	case c.Bool("fix") && (c.IsSet("format") || c.IsSet("dismiss") || c.IsSet("policy-from")):
		return errors.New("--fix starts a run of your own, and does not go with --format, --dismiss or --policy-from")
	case c.IsSet("dismiss") && c.Bool("dry-run"):
		return errors.New("--dismiss runs nothing, and does not go with --dry-run")
	case c.IsSet("dismiss"):
		return dismiss(c, env)
	case c.IsSet("reason"):
		return errors.New("--reason goes with --dismiss ID")
	case c.IsSet("policy-from") && c.String("policy-from") == "":
		// An unset variable in a CI job must not hand the policy to the change itself.
		return errors.New("--policy-from is empty; give a revision, such as origin/main")
	}
	return runReview(c, env, text)
}

func formatOf(c *cli.Context) string {
	if c.Bool("json") {
		return cmp.Or(c.String("format"), "json")
	}
	return cmp.Or(c.String("format"), "text")
}

// fixFlags are a review's share of the flags that start a run. A verdict is
// waited for and changes no file, so some are for the run of --fix alone.
func fixFlags() []cli.Flag {
	return append([]cli.Flag{
		&cli.StringFlag{Name: "session", Usage: "with --fix, the Pi session `FILE` that the worker forks"},
		&cli.StringSliceFlag{Name: "scope", Usage: "with --fix, change only files that match `GLOB`"},
		switchFlag("land", "with --fix, land the worker's run when it is done"),
		switchFlag("clarify", "with --fix, first show the worker's model, thinking and task"),
		switchFlag("bg", "with --fix, run the worker in the background"),
	}, slices.DeleteFunc(driveFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "bg" })...)
}

// readFixFlags returns the request for the run of --fix, as far as flags make it, before anything is spent.
func readFixFlags(c *cli.Context, env *Env) (app.StartRequest, error) {
	for _, name := range []string{"session", "scope", "land", "clarify", "bg"} {
		if c.IsSet(name) && !c.Bool("fix") {
			return app.StartRequest{}, fmt.Errorf("--%s is for the worker that mends a review's findings; add --fix, or leave it out", name)
		}
	}
	if c.Bool("clarify") && !env.UI.Interactive() {
		return app.StartRequest{}, ui.ErrClarifyNeedsTerminal
	}
	request, err := readStartFlags(c, env, &chains.Expression{})
	request.Run.Options.Land = c.Bool("land") // here --branch only names what is reviewed
	return request, err
}

func runReview(c *cli.Context, env *Env, text string) error {
	fix, err := readFixFlags(c, env)
	if err != nil {
		return err
	}
	repo, err := env.App.Repo()
	if err != nil {
		return err
	}
	request := app.ReviewRequest{
		Hook: hooks.PrePush, Ranges: make([]ranges.Range, 1), PolicyFrom: c.String("policy-from"), DryRun: fix.DryRun, Warn: env.UI.Warn,
		Options: review.Options{Run: fix.Run.Options, Timeout: fix.Mode.Timeout, NoCache: c.Bool("no-cache"), Depth: c.String("depth"), Focus: c.String("focus")},
	}
	if c.IsSet("prove") {
		request.Options.Prove = new(c.Bool("prove"))
	}
	if c.Bool("staged") {
		request.Hook = hooks.PreCommit
		request.Ranges[0], err = ranges.Staged(c.Context, repo)
	} else {
		request.Ranges[0], err = ranges.Parse(c.Context, repo, text)
	}
	if err != nil {
		return err
	}
	outcome, planned, err := env.App.Review(c.Context, request, frontend(c, env))
	if err != nil {
		return err
	} else if planned != nil {
		return dryRun(c, env, planned)
	} else if failure, _ := errors.AsType[review.Failure](outcome.Failure); failure.SetUp {
		return failure
	}
	report := outcome.Reports[0]
	if c.Bool("fix") && outcome.Failure == nil {
		wanted, err := report.Fix(repo, &fix.Run)
		if err != nil {
			return err
		} else if wanted {
			env.UI.Err.Findings(report)
			result, err := env.App.Start(c.Context, fix, frontend(c, env))
			return printResult(c, env, result, err)
		}
	}
	if err := printReview(env, report, formatOf(c)); err != nil {
		return err
	}
	switch {
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	case outcome.Failure != nil:
		return exitError{exitNoVerdict, fmt.Errorf("no verdict: %w", outcome.Failure)}
	case outcome.Blocked:
		printWaysOn(env, report, text)
		return exitError{code: exitFailed}
	case report.Range.Empty() && text == "":
		env.UI.Err.Printf("It has no commits that the default branch lacks. Give a range such as HEAD~1..HEAD, or --staged.\n")
	}
	return nil
}

func printReview(env *Env, report review.Report, format string) (err error) {
	switch format {
	case "json":
		err = env.UI.Out.JSON(report)
	case "sarif":
		err = env.UI.Out.SARIF(report, version())
	case "github":
		env.UI.Out.Annotations(report)
	default:
		env.UI.Out.Findings(report)
	}
	env.UI.Err.Verdict(report)
	return err
}

// printWaysOn tells what can be done about a block of that range.
func printWaysOn(env *Env, report review.Report, text string) {
	out, command := env.UI.Err, "git baton review --fix"
	if report.Range.Staged {
		command += " --staged"
	} else if text != "" {
		command += " " + text
	}
	if report.Fixable() {
		out.Printf("  have it fixed:     %s\n", out.Cyan(command))
	}
	if blocking := report.Blocking(); len(blocking) > 0 {
		out.Printf("  if it is wrong:    %s\n", out.Cyan("git baton review --dismiss "+blocking[0].ID+" --reason '...'"))
	}
}

func dismiss(c *cli.Context, env *Env) error {
	e, err := env.App.Engine()
	if err != nil {
		return err
	}
	var dismissed []review.Finding
	for _, id := range c.StringSlice("dismiss") {
		finding, err := review.Dismiss(e, id, c.String("reason"))
		if err != nil {
			return err
		}
		dismissed = append(dismissed, finding)
		env.UI.Err.Printf("Dismissed %s\n", finding)
	}
	if formatOf(c) == "json" {
		return env.UI.Out.JSON(dismissed)
	}
	return nil
}
