package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

func showTranscript(c *cli.Context, env *Env, run *trail.Run, details audit.Details, name string) error {
	step, err := transcriptStep(details, name)
	if err != nil {
		return err
	}
	follow := c.Bool("follow") || !c.IsSet("follow") && env.UI.Out.Terminal
	live := func() bool {
		if !follow {
			return false
		}
		_, now, err := audit.Current(c.Context, run.Trail, run.ID)
		return err == nil && now.Status == trail.Running && slices.ContainsFunc(now.Steps, func(s audit.StepSummary) bool {
			return s.ID == step.ID && (s.Status == trail.Running || s.Status == trail.Pending)
		})
	}
	show := func(m models.Message) error { env.UI.Out.Message(m); return nil }
	if c.Bool("json") {
		show = func(m models.Message) error { return json.NewEncoder(env.UI.Out).Encode(turnOf(m)) }
	}
	err = session.Follow(c.Context, run.Transcript(step.ID), live, show)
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

// transcriptStep needs no name where only one step is running, or has run.
func transcriptStep(details audit.Details, name string) (audit.StepDetails, error) {
	if name != "" {
		return details.Pick(name)
	}
	var running, begun []string
	for _, step := range details.Steps {
		if step.Status == trail.Running {
			running = append(running, string(step.ID))
		}
		if step.Status != trail.Skipped {
			begun = append(begun, string(step.ID))
		}
	}
	for _, ids := range [][]string{running, begun} {
		if len(ids) == 1 {
			return details.Pick(ids[0])
		}
	}
	return audit.StepDetails{}, fmt.Errorf("name the step whose transcript you want: %s", trail.ShortList(begun))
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
