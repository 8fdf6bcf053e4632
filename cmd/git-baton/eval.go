package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/cmd/ui"
	"gitbaton/gitops/disk"
	"gitbaton/hooks/eval"
	"gitbaton/hooks/eval/mine"
	"gitbaton/hooks/review/ranges"
)

// minedCases is how many cases are drawn from the history unless --limit says otherwise.
const minedCases = 40

func evalCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "eval", ArgsUsage: "[-- PATH...]", Usage: "measure the gate on the bugs that this repository has fixed",
		Before: func(*cli.Context) error { return ranges.IgnoreReplacements() },
		Description: example("It finds commits that later needed a fix, and clean ones of like size, and reviews each\nas the pre-push hook would have, with no sight of what came after. Repeat --chain,\n--model, --depth or --rules to compare set-ups. It asks before it spends.",
			"git baton eval --list > cases.json", "git baton eval --cases cases.json --depth quick --depth deep --yes -o eval.html",
			"git baton eval --since 52w --limit 60 --dry-run -- src/"),
		Flags: []cli.Flag{
			switchFlag("list", "print the cases as JSON, and call no model"),
			&cli.StringFlag{Name: "cases", Usage: "take the cases from `FILE`, as --list prints them"},
			&cli.IntFlag{Name: "limit", Usage: "use at most `N` cases, half of them bugs; 0 is all", DefaultText: fmt.Sprint(minedCases, ", or all of --cases")},
			&cli.StringFlag{Name: "since", Usage: "only commits written since `WHEN`: 2026-01-31, 90d, 52w"},
			&cli.Int64Flag{Name: "seed", Usage: "draw and order the cases by the number `N`", Value: 1},
			&cli.StringSliceFlag{Name: "chain", Usage: "review with `CHAIN`, a name or a file"},
			&cli.StringSliceFlag{Name: "model", Usage: "review with `MODEL`"},
			&cli.StringSliceFlag{Name: "depth", Usage: "review at `DEPTH`: " + strings.Join(settings.Depths(), ", ")},
			&cli.StringSliceFlag{Name: "rules", Usage: "give reviewers the rules of `REV`, or with \"" + eval.OwnRules + "\" those that each case had"},
			&cli.StringFlag{Name: "thinking", Usage: "have reviewers think at `LEVEL`: off, minimal, low, medium, high, xhigh or max"},
			&cli.StringFlag{Name: "judge", Usage: "have `MODEL` confirm that a finding is the fault that was fixed"},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "also write a page with a chart and the misses to `FILE`.html"},
			&cli.StringFlag{Name: "max-cost", Usage: "stop once this call has cost `USD`", DefaultText: "10, or as baton.toml says for a run"},
			&cli.GenericFlag{Name: "timeout", Usage: "give each review `TIME`, such as 90s or 10m", Value: new(timeLimit), DefaultText: "the hook's deadline"},
			&cli.IntFlag{Name: "jobs", Usage: "run `N` reviews side by side", Value: 4},
			switchFlag("no-cache", "pay again for the reviews that are stored"),
			switchFlag("dry-run", "print the estimate, and run nothing"),
			switchFlag("yes", "spend without asking"),
			jsonFlag(),
		},
		Action: env.actionWithRest(0, runEval),
	}
}

func runEval(c *cli.Context, env *Env, _, paths []string) error {
	request, err := readEvalFlags(c)
	if err != nil {
		return err
	}
	if request.Cases, err = findCases(c, env, paths); err != nil {
		return err
	}
	if c.Bool("list") {
		return env.UI.Out.JSON(mine.File{Cases: request.Cases})
	}
	bar := env.UI.EvalBar()
	evaluation, err := env.App.PrepareEval(c.Context, request, eval.Host{OnProgress: bar.Show, Warn: bar.Warn}, frontend(c, env))
	if err != nil {
		return err
	}
	estimate := evaluation.Estimate
	if c.Bool("dry-run") {
		return conclude(c, env, estimate, nil, env.UI.Out.EvalEstimate)
	}
	env.UI.Err.EvalEstimate(estimate)
	switch {
	case c.Bool("yes") || estimate.Free():
	case !env.UI.Interactive():
		return errors.New("nothing was spent; give --yes to go on")
	case !env.UI.Confirm("Go on?"):
		env.UI.Err.Printf("Cancelled; nothing was spent.\n")
		return exitError{code: exitInterrupted}
	}
	surviveClosedOutput()
	report, err := evaluation.Run(c.Context)
	bar.Close()
	if err := errors.Join(err, printEval(c, env, report)); err != nil {
		return exitError{exitFailed, err}
	}
	return evalExit(c, report)
}

// readEvalFlags returns the request but for its cases.
func readEvalFlags(c *cli.Context) (eval.Request, error) {
	amendment, err := amendmentOf(c)
	request := eval.Request{
		Setups: eval.Setups(c.StringSlice("chain"), c.StringSlice("model"), c.StringSlice("depth"), c.StringSlice("rules")),
		Judge:  c.String("judge"), Thinking: amendment.Thinking, MaxCost: amendment.MaxCost, Timeout: readMode(c).Timeout,
		Seed: c.Int64("seed"), Jobs: c.Int("jobs"), NoCache: c.Bool("no-cache"),
	}
	if err != nil {
		return request, err
	}
	if err := checkDepths(c.StringSlice("depth")...); err != nil {
		return request, err
	}
	page := c.String("output")
	switch suffix := strings.ToLower(filepath.Ext(page)); {
	case request.Jobs < 1:
		return request, errors.New("--jobs must be at least 1")
	case page == "":
	case c.Bool("list"):
		return request, errors.New("--list prints the cases; keep them with `> FILE`, and leave out -o")
	case suffix != ".html" && suffix != ".htm" || disk.IsDir(page):
		return request, fmt.Errorf("-o %s: give a file that ends in .html; for JSON, use `--json > FILE`", page)
	case !disk.IsDir(filepath.Dir(page)):
		return request, fmt.Errorf("-o %s: there is no folder %s", page, filepath.Dir(page))
	}
	return request, nil
}

func findCases(c *cli.Context, env *Env, paths []string) (_ []mine.Case, err error) {
	query := mine.Query{Limit: c.Int("limit"), Seed: c.Int64("seed")}
	if query.Paths, err = env.pathsFromRoot(paths); err != nil {
		return nil, err
	}
	if query.Limit < 0 {
		return nil, errors.New("--limit must be a number of cases, or 0 for all")
	}
	if query.Since, _, err = period(c.String("since"), time.Now()); err != nil {
		return nil, fmt.Errorf("--since %w", err)
	}
	if c.IsSet("cases") {
		return env.App.ReadCases(c.Context, c.String("cases"), query)
	}
	if !c.IsSet("limit") {
		query.Limit = minedCases
	}
	found, err := env.App.MineCases(c.Context, query)
	if err == nil {
		env.UI.Err.Printf("Found %s in %s to the code.\n", ui.Count(found.Bugs, "fixed bug"), ui.Count(found.Commits, "commit"))
	}
	return found.Cases, err
}

func printEval(c *cli.Context, env *Env, report eval.Report) error {
	if err := conclude(c, env, report, nil, env.UI.Out.Eval); err != nil || !c.IsSet("output") {
		return err
	}
	fixes, err := env.App.EvalFixes(context.WithoutCancel(c.Context), report)
	if err != nil {
		return err
	}
	page, err := ui.EvalHTML(report, fixes)
	if err == nil {
		err = os.WriteFile(c.String("output"), page, 0o666)
	}
	if err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	env.UI.Err.Printf("Wrote %s\n", c.String("output"))
	return nil
}

// evalExit says why a measurement is not whole.
func evalExit(c *cli.Context, report eval.Report) error {
	left := ui.Count(report.Unfinished(), "review")
	switch {
	case report.Unfinished() > 0 && c.Err() != nil:
		return exitError{exitInterrupted, fmt.Errorf("interrupted with %s to go; run it again to go on", left)}
	case report.Unfinished() > 0:
		return exitError{exitPaused, fmt.Errorf("the cost cap is reached with %s to go; run it again to go on, or give a higher --max-cost", left)}
	case !slices.ContainsFunc(report.Results, func(r eval.Result) bool { return r.Bugs+r.Clean > 0 }):
		return exitError{exitNoVerdict, errors.New("no review got a verdict, so nothing was measured")}
	}
	return nil
}
