package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/chains/trail"
)

func showTranscript(c *cli.Context, app *App, run *trail.Run, account trail.Account, name string) error {
	step, err := transcriptStep(account, name)
	if err != nil {
		return err
	}
	follow := c.Bool("follow") || !c.IsSet("follow") && app.UI.Out.Terminal
	live := func() bool {
		if !follow {
			return false
		}
		now, err := standingOf(c, app, string(run.ID))
		return err == nil && now.Status == trail.Running && slices.ContainsFunc(now.Steps, func(s trail.StepSummary) bool {
			return s.ID == step.ID && (s.Status == trail.Running || s.Status == trail.Pending)
		})
	}
	show := func(m models.Message) error { app.UI.Out.Message(m); return nil }
	if c.Bool("json") {
		show = func(m models.Message) error { return json.NewEncoder(app.UI.Out).Encode(turnOf(m)) }
	}
	err = runtime.Follow(c.Context, run.Transcript(step.ID), live, show)
	switch {
	case errors.Is(err, fs.ErrNotExist) && step.Model == "":
		return fmt.Errorf("step %s has not talked to a model, so it has no transcript", step.ID)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("this clone has no transcript of %s: one stays where its step ran. `git baton show %s %s` has its task and output", step.ID, run.ID.Short(), step.ID)
	case c.Err() != nil:
		return exitError{code: exitInterrupted}
	}
	return err
}

func standingOf(c *cli.Context, app *App, name string) (trail.Summary, error) {
	runs, err := app.Trail()
	if err != nil {
		return trail.Summary{}, err
	}
	run, liveness, err := runs.Inspect(c.Context, name)
	if err != nil {
		return trail.Summary{}, err
	}
	return run.Summarize(liveness)
}

// transcriptStep needs no name where only one step is running, or has run.
func transcriptStep(account trail.Account, name string) (trail.StepAccount, error) {
	if name != "" {
		return account.Pick(name)
	}
	var running, begun []string
	for _, step := range account.Steps {
		if step.Status == trail.Running {
			running = append(running, string(step.ID))
		}
		if step.Status != trail.Skipped {
			begun = append(begun, string(step.ID))
		}
	}
	for _, ids := range [][]string{running, begun} {
		if len(ids) == 1 {
			return account.Pick(ids[0])
		}
	}
	return trail.StepAccount{}, fmt.Errorf("name the step whose transcript you want: %s", trail.ShortList(begun))
}

// turn is a line of `show --transcript --json`.
type turn struct {
	Role    models.Role `json:"role"`
	Text    string      `json:"text"`
	Calls   []turnCall  `json:"calls,omitempty"`
	Tool    string      `json:"tool,omitempty"`
	IsError bool        `json:"isError,omitempty"`
}

type turnCall struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

func turnOf(m models.Message) turn {
	t := turn{Role: m.Role, Text: m.Text(), Tool: m.ToolName, IsError: m.IsError}
	for _, call := range m.Calls() {
		t.Calls = append(t.Calls, turnCall{call.Name, call.Args})
	}
	return t
}
