package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
)

// driveFlags are on every command that starts or continues a run.
func driveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "model", Usage: "use `MODEL` for every step, with no fallbacks"},
		&cli.StringFlag{Name: "thinking", Usage: "think at `LEVEL`: off, minimal, low, medium, high, xhigh or max"},
		&cli.StringFlag{Name: "max-cost", Usage: "pause once the run has cost `USD`", DefaultText: "10 for a run, 3 for a review, or as baton.toml says"},
		timeoutFlag(),
		switchFlag("bg", "go on in the background, and print the run's id"),
		switchFlag("yes", "approve what the project or the run asks for"),
		jsonFlag(),
	}
}

func timeoutFlag() cli.Flag {
	return &cli.GenericFlag{Name: "timeout", Usage: "pause after `TIME`, such as 90s or 10m", Value: new(timeLimit), DefaultText: "none"}
}

// timeLimit is a duration that may also be typed as bare seconds.
type timeLimit struct{ time.Duration }

func (t *timeLimit) Set(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	t.Duration, err = time.ParseDuration(text)
	if err != nil || t.Duration < 0 {
		return errors.New("give a time such as 90s or 10m")
	}
	return nil
}

func readMode(c *cli.Context) app.Mode {
	return app.Mode{Background: c.Bool("bg"), Timeout: c.Generic("timeout").(*timeLimit).Duration}
}

func amendmentOf(c *cli.Context) (a engine.Amendment, err error) {
	a = engine.Amendment{Model: c.String("model"), Thinking: c.String("thinking")}
	if text := c.String("max-cost"); c.IsSet("max-cost") {
		a.MaxCost, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || a.MaxCost <= 0 || math.IsNaN(a.MaxCost) || math.IsInf(a.MaxCost, 0) {
			return a, fmt.Errorf("--max-cost %q is not a number of dollars above 0, such as 2.50", text)
		}
	}
	if err := readSpreadFlags(c, &a); err != nil {
		return a, err
	}
	_, err = models.ParseThinking(a.Thinking)
	return a, err
}

// frontend is the terminal's part in a run, as --yes, --clarify and --json shape it.
func frontend(c *cli.Context, env *Env) app.Frontend {
	front := app.Frontend{
		Approve: func(s *settings.Settings, asked []settings.Approval) error {
			if !c.Bool("yes") && !env.UI.Interactive() {
				return nil // the engine refuses the run, and says how to approve it
			}
			return grantPending(env.UI, s, asked, c.Bool("yes"))
		},
		Watch: env.watch,
		AfterRun: func(state app.RunState, runErr error, willLand bool) error {
			if c.Bool("json") {
				return env.UI.Out.JSON(state.Summary)
			}
			if runErr != nil {
				state.Summary.Error = nil // it is printed as the command's error
			}
			return printEnding(context.WithoutCancel(c.Context), env.UI, state, willLand)
		},
		HookOutput: env.UI.Err,
	}
	if c.Bool("clarify") {
		front.Clarify = env.clarify
	}
	if env.UI.Interactive() && !c.Bool("json") {
		front.Decide = env.decide
	}
	return front
}

func (env *Env) clarify(ctx context.Context, draft *app.Draft, background bool) (bool, error) {
	background, err := env.UI.Clarify(ctx, draft, background)
	if errors.Is(err, ui.ErrCancelled) {
		env.UI.Err.Printf("Cancelled; nothing was started.\n")
		return false, exitError{code: exitInterrupted}
	}
	return background, err
}

// watch shows a run's progress, and on a terminal asks its questions.
func (env *Env) watch(run *trail.Run) (host engine.Host, done func()) {
	surviveClosedOutput()
	return env.UI.Progress(run)
}

// surviveClosedOutput keeps a reader that goes away, as `| head` or a dying MCP
// host does, from killing paid work before it is committed.
func surviveClosedOutput() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

func printEnding(ctx context.Context, u *ui.UI, state app.RunState, willLand bool) error {
	pending, err := state.Pending(ctx)
	summary := state.Summary
	if summary.Status.HasResult() && summary.Output != "" {
		u.Err.Printf("\n")
		u.Out.Printf("%s\n", summary.Output)
	}
	ui.Ending(u.Err, ui.RunStatus{Summary: summary, Changes: pending.Changes, Questions: pending.Questions, Approval: pending.Approval, Landed: willLand})
	ui.ShardCommands(u.Err, u.Out, summary)
	return err
}

// printResult says what the frontend has not yet said of a run that was started
// or resumed, and returns the command's error.
func printResult(c *cli.Context, env *Env, result app.Result, err error) error {
	switch {
	case result.Plan != nil:
		return dryRun(c, env, result.Plan)
	case result.Background:
		return printBackground(c, env, result, err)
	case result.Run == nil:
		return withStatus(c, env, result.Refused, err)
	case err == nil:
		if result.Landing != nil {
			env.UI.Err.Landed(*result.Landing) // stdout is the run's own
		}
		return exitFor(c.Context, result.Summary.Status)
	case result.Landing != nil && c.Err() != nil:
		return err
	case result.Landing != nil && !strings.Contains(err.Error(), "`git baton land "): // a refusal may name the way itself
		err = fmt.Errorf("%w\nThe run is kept; land it with `git baton land %s`.", err, result.Run.ID.Short()) //nolint:staticcheck // a sentence
	}
	// The run has been paid for, so this is never "bad input".
	return exitError{exitFailed, err}
}

func dryRun(c *cli.Context, env *Env, planned *plan.Plan) error {
	env.warn(planned.Warnings)
	for _, approval := range planned.Approvals {
		env.UI.Warn("it will need your approval to " + approval.What)
	}
	return conclude(c, env, planned.Preview(), nil, func(preview plan.Preview) { ui.Plan(env.UI.Out, preview) })
}

func printBackground(c *cli.Context, env *Env, result app.Result, err error) error {
	env.warn(result.Warnings)
	return conclude(c, env, result.Summary, err, func(summary audit.Summary) {
		env.UI.Out.Printf("%s\n", summary.ID)
		follow := "git baton status " + summary.ID.Short() + " --watch"
		env.UI.Err.Printf("Running in the background. Follow it with %s\n", env.UI.Err.Cyan(follow))
	})
}

// exitFor gives the exit code for how a run ended.
func exitFor(ctx context.Context, status trail.Status) error {
	switch {
	case status == trail.Done:
		return nil
	case status == trail.Stopped || ctx.Err() != nil:
		return exitError{code: exitInterrupted}
	case status == trail.Paused:
		return exitError{code: exitPaused}
	}
	return exitError{code: exitFailed}
}
