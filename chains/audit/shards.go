package audit

import (
	"context"
	"fmt"

	"gitbaton/chains/share"
	"gitbaton/chains/trail"
)

// WithShards adds where its shards stand to the summary of a run that has just
// taken in their work. An item whose commit it refused is not done.
func WithShards(ctx context.Context, run *trail.Run, summary Summary) (Summary, error) {
	seen, err := lastSeen(ctx, run)
	if err != nil {
		return summary, err
	}
	return withProgress(run, summary, seen, share.Accepted)
}

// WithFreshShards is WithShards for a run that has not read all that was fetched. Why
// it paused may be old news by now, and a clone that only fetched it was never told.
func WithFreshShards(ctx context.Context, run *trail.Run, summary Summary) (Summary, error) {
	seen, err := lastSeen(ctx, run)
	if err == nil {
		summary, err = withProgress(run, summary, seen, share.Pushed)
	}
	items, pushed := countDone(summary.Shards)
	_, accepted := countDone(seen.Progress(run, share.Accepted))
	untold := items > 0 && summary.Status == trail.Stopped && len(run.Unfinished()) == 0
	if untold || summary.Status == trail.Paused && pushed > accepted {
		summary.Status, summary.Error = trail.Paused, new(fmt.Sprintf("its shards have finished %d of %d items", pushed, items))
	}
	return summary, err
}

func withProgress(run *trail.Run, summary Summary, seen share.State, counting share.Counting) (Summary, error) {
	summary.Shards = seen.Progress(run, counting)
	// While items are missing the run is paused, even if it offers some that had failed.
	pause, _ := run.Step(seen.Offer.FanOut.ID())
	if summary.Shards == nil || summary.Status != trail.Failed || pause.Status != trail.Paused {
		return summary, nil
	}
	why, err := run.StepText(pause, trail.ErrorFile)
	summary.Status, summary.Error = trail.Paused, new(string(pause.ID)+": "+why)
	return summary, err
}

func lastSeen(ctx context.Context, run *trail.Run) (share.State, error) {
	if run.Complete() {
		return share.State{}, nil
	}
	return share.LastSeen(ctx, run.Repo, run.ID)
}

func countDone(shards []share.Progress) (items, done int) {
	for _, shard := range shards {
		items, done = items+shard.Items, done+shard.Done
	}
	return items, done
}
