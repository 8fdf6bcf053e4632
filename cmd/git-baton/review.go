package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/shellword"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/ranges"
)

func reviewCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "review", ArgsUsage: "[RANGE] [-- PATH...]", Usage: "review commits, as the pre-push hook does",
		Before: func(*cli.Context) error { return ranges.IgnoreReplacements() },
		Description: example("RANGE is A..B, REV^! for one commit, or a branch, which is compared with the default\nbranch; without it, the current branch. Exit 0 is a pass, 1 a block, and 4 no verdict.\nA review of some paths, or with a focus, never counts as that of the whole change.",
			"git baton review", "git baton review --uncommitted", "git baton review origin/main..HEAD --format sarif",
			"git baton review --dismiss 3fa9c2d1 --reason 'the caller checks it'", "git baton review --coverage"),
		Flags: append([]cli.Flag{
			switchFlag("staged", "review what is staged"),
			switchFlag("uncommitted", "review all that is not committed, new files too"),
			&cli.StringFlag{Name: "focus", Usage: "tell the reviewers to look at `TEXT`"},
			&cli.StringFlag{Name: "depth", Usage: "review at `DEPTH`: " + strings.Join(settings.Depths(), ", ")},
			switchFlag("prove", "have the checker try to write a failing test for each finding"),
			&cli.StringFlag{Name: "format", Usage: "print as `FORMAT`: " + strings.Join(ui.ReviewFormats(), ", ")},
			&cli.StringSliceFlag{Name: "output", Usage: "also write the review in a format to a file, given as `FORMAT=FILE`"},
			switchFlag("no-cache", "ignore remembered verdicts"),
			&cli.StringFlag{Name: "policy-from", Usage: "take the chain, agents, settings and instructions from `REV`"},
			switchFlag("fix", "run a worker on the findings, as a run to land"),
			&cli.StringSliceFlag{Name: "dismiss", Usage: "let through the finding with that `ID`, or at that PATH:LINE"},
			&cli.StringFlag{Name: "reason", Usage: "with --dismiss, the `TEXT` that goes on the record"},
			&cli.StringSliceFlag{Name: "reopen", Usage: "withdraw the dismissal of the finding `ID`"},
			switchFlag("learn", "propose rules for REVIEW.md from the dismissals, as a run to land"),
			switchFlag("coverage", "say which commits of the range have had a verdict; exit 1 if one lacks a pass"),
			&cli.StringFlag{Name: "from", Usage: "review the commits after `REV`"},
			&cli.StringFlag{Name: "branch", Usage: "review the branch `NAME`"},
			switchFlag("fork", "let every agent see the branch's commits"),
			switchFlag("fresh", "let no agent see them"),
			switchFlag("keep", "keep the steps' branches"),
			switchFlag("dry-run", "print the plan, and run nothing"),
		}, fixFlags()...),
		Action: env.actionWithRest(1, chooseReview),
	}
}

func chooseReview(c *cli.Context, env *Env, words, paths []string) error {
	target, err := readTarget(c, words)
	if err != nil {
		return err
	}
	if target.Paths, err = env.pathsFromRoot(paths); err != nil {
		return err
	}
	switch format := formatOf(c); {
	case !slices.Contains(ui.ReviewFormats(), format):
		return fmt.Errorf("--format %q is not one of %s", format, strings.Join(ui.ReviewFormats(), ", "))
	case c.Bool("json") && format != "json":
		return errors.New("give --json or --format, not both")
	case c.Bool("fix") && slices.ContainsFunc([]string{"format", "output", "dismiss", "policy-from"}, c.IsSet):
		return errors.New("--fix starts a run of your own, and does not go with --format, --output, --dismiss or --policy-from")
	case c.IsSet("reason") && !c.IsSet("dismiss"):
		return errors.New("--reason goes with --dismiss ID")
	}
	if c.IsSet("depth") {
		if err := checkDepths(c.String("depth")); err != nil {
			return err
		}
	}
	for _, mode := range reviewModes() {
		if c.IsSet(mode.flag) {
			return mode.run(c, env, target)
		}
	}
	return runReview(c, env, target)
}

func checkDepths(depths ...string) error {
	for _, depth := range depths {
		if !slices.Contains(settings.Depths(), depth) {
			return fmt.Errorf("--depth %q is not one of %s", depth, strings.Join(settings.Depths(), ", "))
		}
	}
	return nil
}

func readTarget(c *cli.Context, args []string) (app.ReviewTarget, error) {
	target := app.ReviewTarget{Staged: c.Bool("staged"), Uncommitted: c.Bool("uncommitted")}
	flagged := c.String("branch")
	if from := c.String("from"); from != "" {
		flagged = from + ".." + cmp.Or(flagged, "HEAD")
	}
	target.Range = cmp.Or(flagged, cmp.Or(args...))
	switch {
	case flagged != "" && len(args) > 0:
		return target, errors.New("give a range, or --from and --branch, not both")
	case target.Staged && target.Range != "":
		return target, errors.New("give --staged or a range, not both")
	case target.Uncommitted && (target.Staged || target.Range != ""):
		return target, errors.New("give only one of --uncommitted, --staged and a range")
	}
	return target, nil
}

// output is a file that a review is written to.
type output struct{ format, file string }

// readOutputs checks --output before anything is spent.
func readOutputs(c *cli.Context) (outputs []output, err error) {
	for _, text := range c.StringSlice("output") {
		format, file, _ := strings.Cut(text, "=")
		file = withHome(file)
		if !slices.Contains(ui.ReviewFormats(), format) || file == "" {
			return nil, fmt.Errorf("--output %q is not FORMAT=FILE, with one of the formats %s", text, strings.Join(ui.ReviewFormats(), ", "))
		}
		if !disk.IsDir(filepath.Dir(file)) {
			return nil, fmt.Errorf("--output %s: there is no folder %s", text, filepath.Dir(file))
		}
		outputs = append(outputs, output{format, file})
	}
	return outputs, nil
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
		switchFlag("land", "with --fix or --learn, land the run when it is done"),
		switchFlag("clarify", "with --fix, first show the worker's model, thinking and task"),
		switchFlag("bg", "with --fix or --learn, run in the background"),
	}, slices.DeleteFunc(driveFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "bg" })...)
}

// readFixFlags returns the request for the run of --fix, as far as flags make it, before anything is spent.
func readFixFlags(c *cli.Context, env *Env) (app.StartRequest, error) {
	for _, name := range []string{"session", "scope", "land", "clarify", "bg"} {
		if c.IsSet(name) && !c.Bool("fix") {
			return app.StartRequest{}, fmt.Errorf("--%s is for the worker that mends a review's findings; add --fix, or leave it out", name)
		}
	}
	return readRunFlags(c, env)
}

// readRunFlags returns the request for the run of --fix or --learn, as far as flags make it.
func readRunFlags(c *cli.Context, env *Env) (app.StartRequest, error) {
	if c.Bool("clarify") && !env.UI.Interactive() {
		return app.StartRequest{}, ui.ErrClarifyNeedsTerminal
	}
	request, err := readStartFlags(c, env, &chains.Expression{})
	request.Run.Options.Land = c.Bool("land") // here --branch only names what is reviewed
	return request, err
}

func runReview(c *cli.Context, env *Env, target app.ReviewTarget) error {
	postponeCollection()
	outputs, err := readOutputs(c)
	if err != nil {
		return err
	}
	fix, err := readFixFlags(c, env)
	if err != nil {
		return err
	}
	request := app.ReviewRequest{
		PolicyFrom: c.String("policy-from"), DryRun: fix.DryRun, Warn: env.UI.Warn,
		Options: review.Options{Run: fix.Run.Options, Timeout: fix.Mode.Timeout, NoCache: c.Bool("no-cache"), Depth: c.String("depth"), Focus: c.String("focus")},
	}
	if c.IsSet("prove") {
		request.Options.Prove = new(c.Bool("prove"))
	}
	if err := env.App.SetTarget(c.Context, &request, target); err != nil {
		return err
	}
	repo, err := env.App.Repo()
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
	if err := printReview(env, report, formatOf(c), outputs); err != nil {
		return err
	}
	switch {
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	case outcome.Failure != nil:
		return exitError{exitNoVerdict, fmt.Errorf("no verdict: %w", outcome.Failure)}
	case outcome.Blocked:
		printWaysOn(env, report, target.Range, request.PolicyFrom != "")
		return exitError{code: exitFailed}
	case report.Range.Empty() && target.Range == "":
		env.UI.Err.Printf("It has no commits that the default branch lacks. Give a range such as HEAD~1..HEAD, --uncommitted, or --staged.\n")
	}
	return nil
}

func printReview(env *Env, report review.Report, format string, outputs []output) error {
	err := env.UI.Out.Review(report, format, version())
	for _, to := range outputs {
		err = errors.Join(err, ui.WriteReview(to.file, report, to.format, version()))
	}
	env.UI.Err.Verdict(report)
	return err
}

// printWaysOn tells what can be done about a block of that range. Whoever reads it
// elsewhere, as in CI's log, has a clone that may know the finding by no id.
func printWaysOn(env *Env, report review.Report, text string, elsewhere bool) {
	out, command := env.UI.Err, "git baton review --fix"
	switch {
	case report.Range.Uncommitted:
		command += " --uncommitted"
	case report.Range.Staged:
		command += " --staged"
	case text != "" && !elsewhere:
		command += " " + shellword.Quote(text)
	}
	if report.Fixable() && !report.Partial {
		out.Printf("  have it fixed:     %s\n", out.Cyan(command))
	} else if report.Fixable() {
		out.Printf("  have it fixed:     run this again with %s\n", out.Cyan("--fix"))
	}
	if blocking := report.Blocking(); len(blocking) > 0 {
		first := blocking[0]
		name := first.ID
		if elsewhere && first.Line > 0 && first.Rule == "" && !first.Removed && plainWord(first.Place()) {
			name = first.Place()
		}
		out.Printf("  if it is wrong:    %s\n", out.Cyan("git baton review --dismiss "+name+" --reason '...'"))
	}
}
