package app

import (
	"context"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/chains/engine"
	"gitbaton/chains/list"
)

// ApprovalState is something that needs the user's approval, as --json prints it.
type ApprovalState struct {
	settings.Approval
	Approved bool `json:"approved"`
}

// Approvals lists what the project asks for, and what workers in this clone have been refused.
func (a *App) Approvals(ctx context.Context) ([]ApprovalState, error) {
	return a.changeApprovals(ctx, func(*settings.Settings, []settings.Approval) error { return nil })
}

// Trust has the Frontend approve those that are pending, and says how all then stand.
func (a *App) Trust(ctx context.Context, front Frontend) ([]ApprovalState, error) {
	return a.changeApprovals(ctx, front.approve)
}

// Revoke forgets all that was approved in this checkout, and says how the approvals then stand.
func (a *App) Revoke(ctx context.Context) ([]ApprovalState, error) {
	return a.changeApprovals(ctx, func(s *settings.Settings, _ []settings.Approval) error { return s.Revoke() })
}

func (a *App) changeApprovals(ctx context.Context, change func(s *settings.Settings, pending []settings.Approval) error) ([]ApprovalState, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, err
	}
	d, err := a.Definitions()
	if err != nil {
		return nil, err
	}
	byShards, err := engine.AskedByShards(ctx, runs)
	if err != nil {
		return nil, err
	}
	asked := list.Distinct(append(d.Approvals(), byShards...))
	pending := slices.DeleteFunc(slices.Clone(asked), d.Settings.Approved)
	if err := change(d.Settings, pending); err != nil {
		return nil, err
	}
	states := make([]ApprovalState, len(asked))
	for i, approval := range asked {
		states[i] = ApprovalState{approval, d.Settings.Approved(approval)}
	}
	return states, nil
}
