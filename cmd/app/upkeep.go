package app

import (
	"context"
	"slices"

	"gitbaton/chains/prune"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/worktree"
)

// Share sends the named run and the review notes to a remote.
func (a *App) Share(ctx context.Context, name string, request share.Request) (share.Sent, error) {
	_, run, err := a.find(ctx, name, (*trail.Trail).FindOwn)
	if err != nil {
		return share.Sent{}, err
	}
	return share.Send(ctx, run, request)
}

// Fetch gets the runs and review notes of a remote, by default the usual one.
func (a *App) Fetch(ctx context.Context, remote string) (share.Fetched, error) {
	runs, err := a.Trail()
	if err != nil {
		return share.Fetched{}, err
	}
	return share.Fetch(ctx, runs, remote)
}

// Swept is what GC removed, as --json prints it.
type Swept struct {
	prune.Result
	Worktrees int  `json:"worktrees"`
	DryRun    bool `json:"dryRun"`
}

// GC removes old runs and idle worktrees. A worktree that it cannot salvage, or
// an orphan that it cannot remove, is only a warning.
func (a *App) GC(ctx context.Context, request prune.Request, warn func(string)) (swept Swept, err error) {
	e, err := a.Engine()
	if err != nil {
		return swept, err
	}
	pool := e.Pool()
	defer pool.Close()
	salvage := func() bool {
		err := e.Recover(ctx, pool, warn)
		if err != nil {
			warn(err.Error())
		}
		return err == nil
	}
	swept.DryRun = request.DryRun
	request.Salvaged = !request.DryRun && salvage()
	spreads := spreadsToClear(ctx, e.Runs, warn)
	if swept.Result, err = prune.Runs(ctx, e.Runs, request); err != nil {
		return swept, err
	}
	if !request.DryRun {
		clearRemotes(ctx, spreads, swept.Removed, warn)
	}
	orphans := worktree.OrphanOptions{DryRun: request.DryRun}
	if request.Force {
		orphans.Before = request.Before
	}
	if swept.Worktrees, err = pool.PruneOrphans(orphans); err != nil {
		warn(err.Error())
	}
	if request.DryRun {
		slots, err := pool.List()
		swept.Worktrees += len(slices.DeleteFunc(slots, func(s worktree.Slot) bool { return s.State != worktree.Idle }))
		return swept, err
	}
	if len(swept.Removed) > 0 {
		salvage() // frees the worktrees that those runs had left with a conflict
	}
	idle, err := pool.Prune(ctx, 0)
	swept.Worktrees += idle
	return swept, err
}

// Drop discards one run. What a killed process left in its worktrees is
// committed first, so that the refs that come back hold all of its work.
func (a *App) Drop(ctx context.Context, name string, force bool, warn func(string)) (prune.Dropped, error) {
	e, err := a.Engine()
	if err != nil {
		return prune.Dropped{}, err
	}
	if name == "last" {
		run, err := e.Runs.FindOwn(ctx, name)
		if err != nil {
			return prune.Dropped{}, err
		}
		name = string(run.ID)
	}
	pool := e.Pool()
	defer pool.Close()
	salvage := func(tell func(string)) {
		if err := e.Recover(ctx, pool, tell); err != nil {
			warn(err.Error())
		}
	}
	salvage(nil) // a patch of this run would go with it
	spreads := spreadsToClear(ctx, e.Runs, warn)
	if run, err := e.Runs.Find(ctx, name); err == nil && len(spreads) > 0 {
		_ = refresh(ctx, run, "") // for the refs that come back; clearing a remote that is out of reach warns of it
	}
	dropped, err := prune.Drop(ctx, e.Runs, name, force)
	if err == nil {
		clearRemotes(ctx, spreads, []trail.ID{dropped.ID}, warn)
		salvage(warn) // frees its dependencies, and a worktree that it had left with a conflict
	}
	return dropped, err
}
