package land

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// target is a ref that is about to move.
type target struct {
	ref gitops.Ref
	// at is zero for a branch that does not exist.
	at gitops.Hash
	// here says that the ref is this checkout's HEAD.
	here bool
}

const detached gitops.Ref = "HEAD"

// branchName returns a branch's short name, or "" for a detached HEAD.
func branchName(ref gitops.Ref) string {
	if ref == detached {
		return ""
	}
	return ref.Short()
}

// findTarget looks at a branch, or at HEAD if branch is empty, and refuses one
// that may not move now.
func findTarget(ctx context.Context, repo *gitops.Repo, branch string) (target, error) {
	current, err := repo.CurrentBranch(ctx)
	if err != nil {
		return target{}, err
	}
	to := target{ref: gitops.Branch(branch)}
	if branch == "" {
		to.ref = cmp.Or(current, detached)
	}
	to.here = branch == "" || to.ref == current
	holder := repo.Dir
	if !to.here {
		if !repo.IsBranchName(ctx, branch) {
			return to, fmt.Errorf("%q is not a valid name for a branch", branch)
		}
		used, err := repo.BranchesInUse(ctx)
		if err != nil {
			return to, err
		}
		holder = used[to.ref]
	}
	if operation := repo.Unfinished(); operation != "" && holder == repo.Dir {
		return to, &trail.Refusal{Reason: "this checkout is in the middle of a `git " + operation + "`", Remedy: "Finish or abort it, and try again."}
	}
	if !to.here && holder != "" {
		return to, &trail.Refusal{Reason: fmt.Sprintf("%s is checked out in %s", branch, holder), Remedy: "Give the same command there."}
	}
	to.at, err = repo.ReadRef(to.ref)
	return to, err
}

// hashText is the stored and printed form of a hash, which is "" for none.
func hashText(hash gitops.Hash) string {
	if hash.IsZero() {
		return ""
	}
	return hash.String()
}
