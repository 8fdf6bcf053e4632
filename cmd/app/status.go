package app

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// RunState is a run as it stood at one moment.
type RunState struct {
	Run     *trail.Run
	Summary audit.Summary
}

// StatusRequest asks where a run stands.
type StatusRequest struct {
	// Run names it; by default the last.
	Run string
	// Follow, if set, shows the run until it ends, by calling look again and again.
	Follow func(look func() (*trail.Run, audit.Summary, error)) error
	// Wait returns only once the run has ended.
	Wait bool
	// Warn, if set, has a run that is spread fetched first, and is told if that fails.
	Warn func(string)
}

// Status says where a run stands.
func (a *App) Status(ctx context.Context, request StatusRequest) (RunState, error) {
	runs, run, err := a.find(ctx, cmp.Or(request.Run, "last"), (*trail.Trail).Find)
	if err == nil && request.Warn != nil {
		if err := refresh(ctx, run, ""); err != nil {
			request.Warn(fmt.Sprintf("the shards are shown as they were last seen: %v", err))
		}
	}
	if err == nil && request.Follow != nil {
		err = request.Follow(func() (*trail.Run, audit.Summary, error) { return audit.Current(ctx, runs, run.ID) })
	}
	if err == nil && request.Wait {
		err = engine.Wait(ctx, runs, run.ID)
	}
	if err != nil {
		return RunState{}, err
	}
	return readState(ctx, runs, run.ID)
}

func readState(ctx context.Context, runs *trail.Trail, id trail.ID) (RunState, error) {
	run, summary, err := audit.Current(ctx, runs, id)
	if err == nil {
		summary, err = audit.Locate(ctx, run, summary)
	}
	if err == nil {
		summary, err = audit.WithFreshShards(ctx, run, summary)
	}
	return RunState{Run: run, Summary: summary}, err
}

// Runs returns the newest runs, or with a limit of 0 all of them.
func (a *App) Runs(ctx context.Context, limit int) ([]audit.Summary, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, err
	}
	return audit.Summaries(ctx, runs, limit)
}

// Pending is what a run has left for the user to answer or to land.
type Pending struct {
	Questions []engine.Question
	// Approval is nil unless the run waits for one.
	Approval *engine.Approval
	Changes  []gitops.FileStat
}

// Pending reads the run's open questions, the approval that it waits for, and its diffstat.
func (s RunState) Pending(ctx context.Context) (Pending, error) {
	questions, err := engine.Questions(s.Run)
	if err != nil {
		return Pending{}, fmt.Errorf("read the questions of run %s: %w", s.Run.ID, err)
	}
	pending := Pending{Questions: questions}
	if approval, waits, err := engine.Awaited(s.Run); err != nil {
		return pending, err
	} else if waits && s.Summary.Status != trail.Running {
		pending.Approval = &approval
	}
	pending.Changes, err = s.Run.DiffStat(ctx)
	if err != nil {
		err = fmt.Errorf("count the changes of run %s: %w", s.Run.ID, err)
	}
	return pending, err
}

// Landed reports whether the run is done and has changes that are on its branch.
func (s RunState) Landed(ctx context.Context, pending Pending) (bool, error) {
	if !s.Summary.Status.HasResult() || len(pending.Changes) == 0 {
		return false, nil
	}
	return land.HasLanded(ctx, s.Run)
}
