package audit

import (
	"context"
	"fmt"

	"gitbaton/chains/share"
	"gitbaton/chains/trail"
)

// WithShards adds to a run's summary where its shards stood when this clone last looked.
func WithShards(ctx context.Context, run *trail.Run, summary Summary) (Summary, error) {
	if run.Complete() {
		return summary, nil
	}
	seen, err := share.LastSeen(ctx, run.Repo, run.ID)
	summary.Shards = seen.Progress(run)
	return summary, err
}

// WithFreshShards is WithShards for a run that nobody has resumed since that look. Why it
// paused may be old news by now, and a clone that only fetched it was never told.
func WithFreshShards(ctx context.Context, run *trail.Run, summary Summary) (Summary, error) {
	summary, err := WithShards(ctx, run, summary)
	if err != nil || len(summary.Shards) == 0 || summary.Status != trail.Paused && len(run.Unfinished()) > 0 || summary.Status == trail.Running {
		return summary, err
	}
	items, done, accepted := 0, 0, 0
	for _, shard := range summary.Shards {
		items, done, accepted = items+shard.Items, done+shard.Done, accepted+shard.Accepted
	}
	if done > accepted || summary.Status == trail.Stopped {
		summary.Status, summary.Error = trail.Paused, new(fmt.Sprintf("its shards have finished %d of %d items", done, items))
	}
	return summary, nil
}
