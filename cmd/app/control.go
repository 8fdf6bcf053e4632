package app

import (
	"cmp"
	"context"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// Stop ends a run, by default this clone's last, and returns once its work is
// committed. The state comes with an error too, if the run was found.
func (a *App) Stop(ctx context.Context, name string) (RunState, error) {
	runs, run, err := a.find(ctx, name, (*trail.Trail).FindOwn)
	if err != nil {
		return RunState{}, err
	}
	stopErr := engine.Stop(ctx, runs, run.ID)
	state, err := readState(ctx, runs, run.ID)
	return state, cmp.Or(stopErr, err)
}

// SteerRequest is a message for the agents of a running run.
type SteerRequest struct {
	// Run is by default this clone's last, and Step every running one.
	Run, Step string
	Message   string
}

// Steer tells agents something at their next turn. The id comes with an error
// too, if the run was found.
func (a *App) Steer(ctx context.Context, request SteerRequest) (trail.ID, error) {
	runs, run, err := a.find(ctx, request.Run, (*trail.Trail).FindOwn)
	if err != nil {
		return "", err
	}
	return run.ID, engine.Steer(ctx, runs, run.ID, request.Step, request.Message)
}

// finder is one of the Trail's ways to resolve a run's name. They differ in what "last" may stand for.
type finder func(*trail.Trail, context.Context, string) (*trail.Run, error)

func (a *App) find(ctx context.Context, name string, find finder) (*trail.Trail, *trail.Run, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, nil, err
	}
	run, err := find(runs, ctx, name)
	return runs, run, err
}
