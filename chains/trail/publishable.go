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
	if tip, err := r.repo.ReadRef(gitops.Branch(r.Branch)); err != nil || tip == base {
		return false, err
	}
	snapshots, err := r.trail.snapshotsUnder(ctx, base)
	return len(snapshots) > 0, err
}
