package land

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// plan is what a landing will do. Making it changes nothing.
type plan struct {
	method Method
	// history is the method by which the run's own commits are joined to the
	// branch. A squash does that too, to learn who wrote which line.
	history Method
	// code is the run's last tree without its folder, and tree what the branch will hold.
	code, tree gitops.Hash
	overlap    []string
}

// plan merges the run with the branch, and chooses the method.
func (l *landing) plan(ctx context.Context) (plan, error) {
	code, err := l.run.Code(l.tip.Tree)
	if err != nil {
		return plan{}, err
	}
	overlap, err := l.overlap(code)
	if err != nil || len(overlap) > 0 {
		return plan{method: Uncommitted, overlap: overlap}, err
	}
	tree, merged, err := mergeTrees(ctx, l.run, l.origin.Tree, l.onto.Tree, code)
	if err != nil {
		return plan{}, fmt.Errorf("merge run %s with %s: %w", l.run.ID, l.target.ref.Short(), err)
	}
	common, err := l.repo.MergeBase(ctx, l.base.Hash, l.onto.Hash)
	if err != nil {
		return plan{}, err
	}
	rewritten := common != l.base.Hash
	if !merged.Clean() {
		if l.onto.Hash == l.base.Hash { // so it is the snapshot that the run cannot do without
			return plan{method: Uncommitted, overlap: merged.Conflicts}, nil
		}
		byHand := "`git baton land %[1]s --branch run-%[1]s`, then `git merge run-%[1]s`."
		if rewritten {
			byHand = "`git baton land %[1]s --squash --branch run-%[1]s`, then `git cherry-pick run-%[1]s`."
		}
		return plan{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s conflicts with what %s has gained since it started:", l.run.ID, l.target.ref.Short()),
			Paths:  merged.Names(),
			Remedy: fmt.Sprintf("Nothing was changed. To resolve it by hand: "+byHand, l.run.ID.Short()),
		}
	}
	planned := plan{code: code, tree: tree, history: Merge}
	switch {
	case l.run.Snapshot != "" || rewritten:
		// A merge would bring in the snapshot, or commits that the user dropped.
		planned.history = Replay
	case l.onto.Hash == l.origin.Hash:
		planned.history = FastForward
	}
	planned.method = planned.history
	if l.request.Squash {
		planned.method = Squashed
	}
	return planned, nil
}

// overlap lists the files that both the snapshot and the run changed. It leaves
// out those that the user has since committed as the snapshot has them.
func (l *landing) overlap(code gitops.Hash) (paths []string, err error) {
	others := []gitops.Hash{l.base.Tree, code, l.onto.Tree}
	differences := map[string]int{}
	for _, tree := range others {
		changes, err := l.repo.Changes(l.origin.Tree, tree)
		if err != nil || len(changes) == 0 {
			return nil, err
		}
		for _, change := range changes {
			differences[change.Path]++
			if differences[change.Path] == len(others) {
				paths = append(paths, change.Path)
			}
		}
	}
	return paths, nil
}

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
