package trail

import (
	"context"

	"gitbaton/gitops"
)

// HoldsUncommitted reports whether the run's commits hold work that the user has
// not committed: its own snapshot, or that of a run that it started from.
func (r *Run) HoldsUncommitted(ctx context.Context) (bool, error) {
	if r.Snapshot != "" {
		return true, nil
	}
	base := gitops.ParseHash(r.Base)
	if tip, err := r.Repo.ReadRef(gitops.Branch(r.Branch)); err != nil || tip == base {
		return false, err
	}
	snapshots, err := r.Trail.SnapshotsUnder(ctx, base)
	return len(snapshots) > 0, err
}

// SnapshotsUnder names the runs whose snapshots commit reaches.
func (t *Trail) SnapshotsUnder(ctx context.Context, commit gitops.Hash) ([]string, error) {
	return t.Repo.TrailerValues(ctx, SnapshotTrailer, gitops.Search{From: commit, NotOnBranches: true})
}
