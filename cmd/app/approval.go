package app

import (
	"context"
	"errors"

	"gitbaton/chains/engine"
)

// Decision is what the user makes of a step that waits for approval. The zero
// value leaves the run paused.
type Decision struct {
	// Approve goes on. Edited, if set, is then the user's text for the step's handoff.
	Approve bool
	Edited  string
	// Note sends the step back to its agent.
	Note string
}

// driveAndConsult is drive, and lets the user decide on the spot where the run
// pauses for approval. The run is paused while they read, so they may as well
// leave, or decide elsewhere.
func (a *App) driveAndConsult(ctx context.Context, e *engine.Engine, x *engine.Execution, mode Mode, front Frontend) (Result, error) {
	var awaited engine.Approval
	waits, quiet := false, front
	quiet.AfterRun = func(state RunState, runErr error, willLand bool) (err error) {
		if front.Decide != nil && runErr == nil && ctx.Err() == nil {
			awaited, waits, err = engine.Awaited(state.Run)
		}
		if waits || front.AfterRun == nil {
			return err
		}
		return errors.Join(err, front.AfterRun(state, runErr, willLand))
	}
	result, err := drive(ctx, e, x, mode, quiet)
	if err != nil || !waits {
		return result, err
	}
	front.Clarify = nil // the plan has been seen
	id := string(result.Run.ID)
	decision, err := front.Decide(ctx, result.Run, awaited)
	switch {
	case err == nil && decision.Note != "":
		return a.Continue(ctx, ContinueRequest{Run: id, Text: decision.Note, Agent: sentBackTo(result, awaited), FollowUp: FollowUp{Mode: mode}}, front)
	case err == nil && decision.Approve:
		request := ResumeRequest{Run: id, Mode: mode, approves: awaited.Step}
		if decision.Edited != "" {
			request.With = map[string]string{awaited.Handoff: decision.Edited}
		}
		return a.Resume(ctx, request, front)
	case front.AfterRun != nil:
		err = errors.Join(err, front.AfterRun(result.RunState, nil, false))
	}
	return result, err
}

// sentBackTo names the step that gets the user's note. After a group or a
// command, that is left to Continue.
func sentBackTo(result Result, awaited engine.Approval) string {
	if step, _ := result.Run.Step(awaited.Step); step.IsAgent() {
		return string(step.ID)
	}
	return ""
}
