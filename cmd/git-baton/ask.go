package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/subagent"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func askCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "ask", ArgsUsage: "TEXT", Usage: "say in plain words what you want, and have a model run the agents", Flags: startFlags(),
		Description: example("The flags hold for every run that it starts, --max-cost and --timeout for all\ntogether. It lands a run only once you confirm, or with --yes.",
			`git baton ask "Run the review chain on this branch."`, `git baton ask "Show me the available subagents."`),
		Action: func(c *cli.Context) error { return ask(c, env) },
	}
}

func ask(c *cli.Context, env *Env) error {
	words, err := arguments(c, 0, anyNumber)
	if err != nil {
		return err
	}
	defaults, err := requestOf(c, env, &chains.Expression{Task: strings.Join(words, " ")})
	if err != nil {
		return err
	}
	if strings.TrimSpace(defaults.Task) == "" {
		return errors.New(`say what you want, as in: git baton ask "Run the review chain on this branch."`)
	}
	e, err := env.App.Engine()
	if err != nil {
		return err
	}
	supervisor := subagent.Supervisor{
		Defaults: defaults, Timeout: timeoutOf(c), Background: c.Bool("bg"), DryRun: c.Bool("dry-run"),
		Watch: func(run *trail.Run) (func(engine.Event), func()) {
			progress := env.UI.Progress(run)
			return progress.Host().OnEvent, progress.Close
		},
		Approve: func(_ *settings.Settings, asked []settings.Approval) error { return approve(c, env, e, asked) },
	}
	if !c.Bool("yes") && !c.Bool("land") {
		supervisor.Confirm = func(run *trail.Run, changes []gitops.FileStat) error { return confirmLanding(env, run, changes) }
	}
	if c.Bool("clarify") {
		if !env.UI.Interactive() {
			return ui.ErrClarifyNeedsTerminal
		}
		supervisor.Review = func(e *engine.Engine, plan *engine.Plan, background bool) (*engine.Plan, bool, error) {
			plan, background, err := app.ClarifyTransitional(c.Context, e, plan, background, env.clarify)
			if err != nil {
				err = tools.Halt{Err: err} // the model is not to try again what the user cancelled
			}
			return plan, background, err
		}
	}
	errand := subagent.Errand{Text: defaults.Task, OnNotice: func(text string) { env.UI.Err.Printf("supervisor: %s\n", text) }}
	if env.UI.Interactive() {
		errand.Consult = env.UI.Consult
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // as for any run
	outcome, err := supervisor.Ask(c.Context, e, errand)
	if outcome.Runs == nil {
		return err // nothing was spent
	}
	return errors.Join(printOutcome(c, env, e.Trail, outcome), exitForErrand(c.Context, outcome, err))
}

func confirmLanding(env *Env, run *trail.Run, changes []gitops.FileStat) error {
	const mostFiles = 20
	if env.UI.Interactive() {
		env.UI.Err.DiffStat(changes, mostFiles)
		if env.UI.Confirm("Land " + string(run.ID) + "?") {
			return nil
		}
	}
	return errors.New("the user has not confirmed the landing, so nothing changed. Do not try again; they can run `git baton land " + run.ID.Short() + "`")
}

// printOutcome prints the model's answer, and then how its runs really stand.
func printOutcome(c *cli.Context, env *Env, runs *trail.Trail, outcome subagent.Outcome) error {
	if c.Bool("json") {
		// The latest run's keys are at the top, as for every command that starts one.
		var latest *trail.Summary
		if n := len(outcome.Runs); n > 0 {
			latest = &outcome.Runs[n-1]
		}
		return env.UI.Out.JSON(struct {
			*trail.Summary
			subagent.Outcome
		}{latest, outcome})
	}
	if outcome.Answer != "" {
		env.UI.Out.Printf("%s\n", outcome.Answer)
	}
	ctx := context.WithoutCancel(c.Context)
	for _, summary := range outcome.Runs {
		run, err := runs.Reload(ctx, summary.ID)
		if err != nil {
			return err
		}
		standing, err := readStanding(ctx, app.RunState{Run: run, Summary: summary})
		if err != nil {
			return err
		}
		env.UI.Err.Ending(standing)
	}
	return nil
}

// exitForErrand goes by what happened, not by what the model says of it.
func exitForErrand(ctx context.Context, outcome subagent.Outcome, err error) error {
	switch {
	case errors.As(err, new(exitError)):
		return err
	case ctx.Err() != nil:
		return exitError{code: exitInterrupted}
	case errors.Is(err, subagent.ErrLimit):
		return exitError{exitPaused, err}
	case err != nil:
		return exitError{exitFailed, err}
	case outcome.Refused:
		return exitError{exitFailed, errors.New("nothing was landed; `git baton land` does that, or says what is in the way")}
	}
	for _, run := range outcome.Runs {
		if run.Status != trail.Done && run.Status != trail.Running {
			return exitFor(ctx, run.Status)
		}
	}
	return nil
}
