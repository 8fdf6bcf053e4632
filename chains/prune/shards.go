package prune

import (
	"context"
	"errors"
	"os"
	"strings"

	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// shardRefs lists what this clone has of a run's shards: as the one that resumes it, and as a worker.
func shardRefs(ctx context.Context, repo *gitops.Repo, ids ...trail.ID) ([]gitops.Pointer, error) {
	var prefixes []string
	for _, id := range ids {
		prefixes = append(prefixes, share.ShardRefs+string(id)+"/", trail.WorkRefs+string(id)+"/")
	}
	return repo.Refs(ctx, prefixes...)
}

// awaitsShards reports whether a run has items out with workers, or work here that a worker has not pushed.
func awaitsShards(ctx context.Context, run *trail.Run) (bool, error) {
	if run.Complete() {
		return false, nil
	}
	refs, err := shardRefs(ctx, run.Repo, run.ID)
	_, foreign := run.LocalOptions()
	for _, ref := range refs {
		if !foreign && strings.HasPrefix(string(ref.Ref), share.ShardRefs) || strings.Contains(string(ref.Ref), "/steps/") {
			return true, nil
		}
	}
	return false, err
}

// lockAll takes a run, and each of its shards that has worked in this clone, or
// fails with [trail.ErrRunning]. It returns the local folders that the locks cover.
func lockAll(runs *trail.Trail, id trail.ID) (folders []string, unlock func(), err error) {
	var locks []*trail.Lock
	unlock = func() {
		for _, lock := range locks {
			lock.Close()
		}
	}
	for _, holder := range append(runs.ShardsOf(id), runs) {
		// A run that was only fetched has no lock, and must not look like ours.
		if _, err := os.Stat(holder.Local(id)); errors.Is(err, os.ErrNotExist) {
			continue
		}
		lock, err := holder.TryLock(id)
		if err != nil {
			unlock()
			return nil, nil, err
		}
		locks, folders = append(locks, lock), append(folders, holder.Local(id))
	}
	return folders, unlock, nil
}
