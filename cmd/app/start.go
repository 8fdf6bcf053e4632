package app

import (
	"context"

	"gitbaton/agents/source"
	"gitbaton/chains/engine"
)

// StartRequest asks for a new run.
type StartRequest struct {
	Run  engine.Request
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
	plan, err := e.Plan(ctx, request.Run)
	if err != nil {
		return Result{}, err
	}
	if front.Clarify != nil {
		draft := newDraft(ctx, e, plan)
		request.Mode.Background, err = front.Clarify(ctx, draft, request.Mode.Background)
		if err != nil {
			return Result{}, err
		}
		plan = draft.plan
	}
	for _, warning := range request.Warnings {
		plan.Warnings = append(plan.Warnings, warning.Error())
	}
	if request.DryRun {
		return Result{Plan: plan}, nil
	}
	x, err := begin(ctx, e, plan, front)
	if err != nil {
		return Result{}, err
	}
	return drive(ctx, e, x, request.Mode, front)
}

// begin asks for the plan's approvals and makes the run's first commit. The
// caller must release the execution.
func begin(ctx context.Context, e *engine.Engine, plan *engine.Plan, front Frontend) (*engine.Execution, error) {
	if err := front.approve(e.Settings, plan.Approvals); err != nil {
		return nil, err
	}
	return e.Begin(ctx, plan)
}
