package app

import (
	"context"

	"gitbaton/agents/source"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
)

// StartRequest asks for a new run.
type StartRequest struct {
	Run  plan.Request
	Mode Mode
	// Warnings are those from reading the request. They join the plan's.
	Warnings source.Problems
	// DryRun stops once there is a plan.
	DryRun bool
}

// Start plans a run, lets the user change and approve it, begins it, and
// carries it on. The Result says how far it got, also with an error.
func (a *App) Start(ctx context.Context, request StartRequest, front Frontend) (Result, error) {
	e, err := a.Engine()
	if err != nil {
		return Result{}, err
	}
	request.Run.Options.Folder = e.Settings.Folder()
	if line := request.Run.Line; line != nil {
		request.Run.Options.Folder = line.Run.Options.Folder
	}
	e, err = engineFor(e, request.Run.Options.Folder)
	if err != nil {
		return Result{}, err
	}
	planned, err := e.Planner.Plan(ctx, request.Run)
	if err != nil {
		return Result{}, err
	}
	if front.Clarify != nil {
		draft := newDraft(ctx, e, planned)
		request.Mode.Background, err = front.Clarify(ctx, draft, request.Mode.Background)
		if err != nil {
			return Result{}, err
		}
		planned = draft.plan
	}
	planned.Warnings = append(planned.Warnings, messages(request.Warnings)...)
	if request.DryRun {
		return Result{Plan: planned}, nil
	}
	x, err := begin(ctx, e, planned, front)
	if err != nil {
		return Result{}, err
	}
	return a.driveAndConsult(ctx, e, x, request.Mode, front)
}

// begin asks for the plan's approvals and makes the run's first commit. The
// caller must release the execution.
func begin(ctx context.Context, e *engine.Engine, planned *plan.Plan, front Frontend) (*engine.Execution, error) {
	if err := front.approve(e.Settings, planned.Approvals); err != nil {
		return nil, err
	}
	return e.Begin(ctx, planned)
}
