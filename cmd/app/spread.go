package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gitbaton/chains/engine"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
)

// WorkRequest asks to do one shard of a run that is spread.
type WorkRequest struct {
	// Run names it among the runs of Remote, which is by default the usual one.
	Run, Remote string
	Shard       trail.Shard
	Amendment   engine.Amendment
	// Timeout pauses the shard after that long.
	Timeout time.Duration
	// Waiting is called if the shard is at work in this clone already.
	Waiting func()
}

// Work fetches a run, has it approved, does the shard's items and pushes them.
// With an error, nothing was spent.
func (a *App) Work(ctx context.Context, request WorkRequest, front Frontend) (engine.Worked, error) {
	e, err := a.Engine()
	if err != nil {
		return engine.Worked{}, err
	}
	link, err := share.Connect(ctx, e.Runs, request.Remote, request.Run, request.Shard)
	if err != nil {
		return engine.Worked{}, err
	}
	assignment, err := engine.TakeShard(ctx, e.Runs, link, request.Shard, request.Waiting)
	if errors.Is(err, share.ErrWithdrawn) {
		return engine.Withdrawn(link.Run, request.Shard), nil
	} else if err != nil {
		return engine.Worked{}, err
	}
	defer assignment.Release()
	if e, err = engineFor(e, assignment.Run.Options.Folder); err != nil {
		return engine.Worked{}, err
	}
	worker, err := e.Work(ctx, assignment, request.Amendment)
	if err != nil {
		return engine.Worked{}, err
	}
	if err := front.approve(e.Settings, worker.Approvals); err != nil {
		return engine.Worked{}, err
	}
	host, done := front.StartWatching(assignment.Run)
	defer done()
	host.Timeout = request.Timeout
	return worker.Run(ctx, host)
}

// findToResume finds a run and, if it is spread, first brings it up to date. A
// whole id that this clone does not know is looked for in the remote.
func findToResume(ctx context.Context, runs *trail.Trail, name, remote string) (*trail.Run, error) {
	run, err := runs.FindResumable(ctx, name)
	if errors.Is(err, trail.ErrNoRun) && trail.ID(name).Valid() && catchUp(ctx, runs, trail.ID(name), remote) == nil {
		return runs.FindResumable(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	// If the run needs its remote and cannot reach it, it says so at its fan-out.
	_ = refresh(ctx, run, remote)
	return run, nil
}

// refresh fetches what has become of a run that is spread. One that is running does so itself.
func refresh(ctx context.Context, run *trail.Run, remote string) error {
	options, _ := run.LocalOptions()
	if options.Spread == 0 || run.Complete() {
		return nil
	}
	if liveness, err := run.Trail.Liveness(run.ID); err != nil || liveness.Alive {
		return err
	}
	if remote == "" {
		remote = options.Sharing.Remote
	}
	return catchUp(ctx, run.Trail, run.ID, remote)
}

func catchUp(ctx context.Context, runs *trail.Trail, id trail.ID, remote string) error {
	exchange, err := share.OpenExchange(ctx, runs.Repo, id, remote)
	if err != nil {
		return err
	}
	return exchange.CatchUp(ctx, runs)
}

// spreadsToClear lists the runs that have refs in a remote, before any of them is removed here.
func spreadsToClear(ctx context.Context, runs *trail.Trail, warn func(string)) []share.Spread {
	spreads, err := share.Spreads(ctx, runs)
	if err != nil {
		warn(fmt.Sprintf("the shards' refs stay in the remote: %v", err))
	}
	return spreads
}

// clearRemotes deletes the shards' refs of the runs that were removed, which stops
// their workers, and of those that have merged their items.
func clearRemotes(ctx context.Context, spreads []share.Spread, removed []trail.ID, warn func(string)) {
	for _, spread := range spreads {
		var err error
		if slices.Contains(removed, spread.Run.ID) {
			err = spread.Exchange.Clear(ctx)
		} else if spread.Merged {
			err = spread.Exchange.Close(ctx, spread.Run)
		}
		if err != nil {
			warn(err.Error())
		}
	}
}
