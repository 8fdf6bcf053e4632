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
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

// driveFlags are on every command that starts or continues a run.
func driveFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "model", Usage: "use `MODEL` for every step, with no fallbacks"},
		&cli.StringFlag{Name: "thinking", Usage: "think at `LEVEL`: off, minimal, low, medium, high, xhigh or max"},
		&cli.StringFlag{Name: "max-cost", Usage: "pause once the run has cost `USD`", DefaultText: "10 for a run, 3 for a review, or as baton.toml says"},
		&cli.GenericFlag{Name: "timeout", Usage: "pause after `TIME`, such as 90s or 10m", Value: new(timeLimit), DefaultText: "none"},
		switchFlag("bg", "go on in the background, and print the run's id"),
		switchFlag("yes", "approve what the project or the run asks for"),
		jsonFlag(),
	}
}

// timeLimit is a duration that may also be typed as bare seconds.
type timeLimit struct{ time.Duration }

func (t *timeLimit) Set(text string) (err error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	if t.Duration, err = time.ParseDuration(text); err != nil || t.Duration < 0 {
		return errors.New("give a time such as 90s or 10m")
	}
	return nil
}

func timeoutOf(c *cli.Context) time.Duration { return c.Generic("timeout").(*timeLimit).Duration }

func amendmentOf(c *cli.Context) (a engine.Amendment, err error) {
	a = engine.Amendment{Model: c.String("model"), Thinking: c.String("thinking")}
	if text := c.String("max-cost"); c.IsSet("max-cost") {
		a.MaxCost, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || a.MaxCost <= 0 || math.IsNaN(a.MaxCost) || math.IsInf(a.MaxCost, 0) {
			return a, fmt.Errorf("--max-cost %q is not a number of dollars above 0, such as 2.50", text)
		}
	}
	_, err = models.ParseThinking(a.Thinking)
	return a, err
}

// approve grants what a run asks for, with --yes or on a terminal. Elsewhere
// the engine refuses the run, and says how to approve it.
func approve(c *cli.Context, app *App, e *engine.Engine, asked []settings.Approval) error {
	if !c.Bool("yes") && !app.UI.Interactive() {
		return nil
	}
	return grantPending(app.UI, e.Settings, asked, c.Bool("yes"))
}

// drive carries a run on, here or in the background, and reports how it stands.
func drive(c *cli.Context, app *App, x *engine.Execution, background bool) error {
	if background {
		return detach(c, app, x)
	}
	// Landing comes before the run is released, so `status --wait` waits for it.
	defer x.Release()
	summary, runErr := carry(c.Context, app, x, timeoutOf(c))
	if summary.ID == "" {
		return runErr
	}
	if runErr != nil && !c.Bool("json") {
		summary.Error = nil // it is printed as the command's error
	}
	landing := summary.Status == trail.Done && x.Options().Land
	if err := errors.Join(runErr, printEnding(c, app, x.Trail, summary, landing)); err != nil {
		return exitError{exitFailed, err}
	}
	if landing {
		return landRun(c, app, x.Trail, trail.LandOptions{})
	}
	return exitFor(c.Context, summary.Status)
}

// carry runs a run in this process, and shows its progress.
func carry(ctx context.Context, app *App, x *engine.Execution, timeout time.Duration) (trail.Summary, error) {
	// A reader that goes away, as `| head` does, must not kill paid work.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	progress := app.UI.Progress(x.Trail)
	defer progress.Close()
	host := progress.Host()
	host.Timeout = timeout
	return x.Run(ctx, host)
}

func printEnding(c *cli.Context, app *App, run *trail.Run, summary trail.Summary, landing bool) error {
	if c.Bool("json") {
		return app.UI.Out.JSON(summary)
	}
	standing, err := takeStock(context.WithoutCancel(c.Context), run, summary)
	standing.Landed = landing
	if summary.Status == trail.Done && summary.Output != "" {
		app.UI.Err.Printf("\n")
		app.UI.Out.Printf("%s\n", summary.Output)
	}
	app.UI.Err.Ending(standing)
	return err
}

func takeStock(ctx context.Context, run *trail.Run, summary trail.Summary) (standing ui.Standing, err error) {
	standing.Summary = summary
	if standing.Questions, err = engine.Questions(run); err == nil {
		standing.Changes, err = run.DiffStat(ctx)
	}
	return standing, err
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

func detach(c *cli.Context, app *App, x *engine.Execution) error {
	for _, warning := range x.Warnings {
		app.UI.Warn(warning)
	}
	if err := x.Detach(c.Context, timeoutOf(c)); err != nil {
		return err
	}
	_, summary, err := x.Engine.Trail.Look(c.Context, x.Trail.ID)
	return conclude(c, app, summary, err, func(summary trail.Summary) {
		app.UI.Out.Printf("%s\n", summary.ID)
		app.UI.Err.Printf("Running in the background. Follow it with %s\n", app.UI.Err.Cyan("git baton status "+summary.ID.Short()+" --watch"))
	})
}
