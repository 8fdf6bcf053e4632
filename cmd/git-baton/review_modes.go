package main

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/cmd/app"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/dismissal"
)

// reviewMode is a flag with which `git baton review` does something else than review.
type reviewMode struct {
	flag string
	// with lists the other flags that it takes, and takesRange says whether it takes a range.
	with       []string
	takesRange bool
	do         func(*cli.Context, *Env, app.ReviewTarget) error
}

func reviewModes() []reviewMode {
	forRun := []string{"land", "clarify", "keep", "dry-run", "fork", "fresh", "session"}
	for _, flag := range driveFlags() {
		forRun = append(forRun, flag.Names()[0])
	}
	return []reviewMode{
		{flag: "dismiss", with: []string{"reason", "json"}, do: dismiss},
		{flag: "reopen", with: []string{"json"}, do: reopen},
		{flag: "learn", with: forRun, do: learn},
		{flag: "coverage", with: []string{"json", "from", "branch"}, takesRange: true, do: printCoverage},
	}
}

// run refuses what the mode would otherwise pass over in silence.
func (m reviewMode) run(c *cli.Context, env *Env, target app.ReviewTarget) error {
	for _, name := range c.LocalFlagNames() {
		if name == "format" && c.String(name) == "json" {
			name = "json"
			if err := c.Set(name, "true"); err != nil {
				return err
			}
		}
		if name != m.flag && !slices.Contains(m.with, name) {
			return fmt.Errorf("--%s reviews nothing, and does not go with --%s", m.flag, name)
		}
	}
	if len(target.Paths) > 0 {
		return fmt.Errorf("--%s takes no paths", m.flag)
	} else if target.Range != "" && !m.takesRange {
		return fmt.Errorf("--%s takes no range, and was given %q", m.flag, target.Range)
	}
	return m.do(c, env, target)
}

func dismiss(c *cli.Context, env *Env, _ app.ReviewTarget) error {
	done, err := env.App.Dismiss(c.Context, c.StringSlice("dismiss"), c.String("reason"), env.UI.Warn)
	out := env.UI.Err
	for _, f := range done.Findings {
		out.Printf("Dismissed %s\n  in %s\n", f, f.DismissalFile)
	}
	return conclude(c, env, done.Findings, err, func(dismissed []review.Finding) {
		add := "git add :/" + dismissal.Dir
		if done.Ignored {
			add = "git add -f :/" + dismissal.Dir
		}
		out.Printf("It holds in this clone now. For teammates and CI, commit it: %s\n", out.Cyan(add))
		if slices.ContainsFunc(dismissed, func(f review.Finding) bool { return f.Severity == "critical" }) {
			out.Printf("CI takes the dismissal of a critical finding only from the base branch, so merge it there first.\n")
		}
	})
}

func reopen(c *cli.Context, env *Env, _ app.ReviewTarget) error {
	withdrawn, err := env.App.Reopen(c.StringSlice("reopen"), env.UI.Warn)
	return conclude(c, env, withdrawn, err, func(withdrawn []dismissal.Dismissal) {
		for _, d := range withdrawn {
			env.UI.Err.Printf("Reopened %s: %s\n", d.Place(), d.Title)
			if d.File != "" {
				env.UI.Err.Printf("  %s is deleted; if it was committed, commit that too\n", d.File)
			}
		}
	})
}

func learn(c *cli.Context, env *Env, _ app.ReviewTarget) error {
	request, err := readRunFlags(c, env)
	if err != nil {
		return err
	}
	result, err := env.App.Learn(c.Context, request, frontend(c, env), env.UI.Warn)
	return printResult(c, env, result, err)
}

func printCoverage(c *cli.Context, env *Env, target app.ReviewTarget) error {
	report, err := env.App.Coverage(c.Context, target.Range)
	if err = conclude(c, env, report, err, env.UI.Out.Coverage); err == nil && report.Lacking > 0 {
		return exitError{code: exitFailed}
	}
	return err
}
