package land

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// plan is what a landing will do. Making it changes nothing of the user's.
type plan struct {
	method Method
	// known is the code against which the change counts, code what the run makes
	// of it, and tree what the branch will hold. None has a run's folder.
	known, code, tree gitops.Hash
	// taken and left are the changed files within and outside the paths of a partial landing.
	taken, left []string
	overlap     []string
	// text, if set, is the message of a part of a split, which is taken.
	text string
	// resolver is the step that made tree, if git's merge would not do.
	resolver trail.Step
	// private is the uncommitted work that tree lacks, and exposed the files of it that the run's commits would publish.
	private []privateFile
	exposed []string
}

// plan merges the run with the branch, has the result checked, and chooses the method.
func (l *landing) plan(ctx context.Context) (plan, error) {
	p, err := l.selectChange()
	if err != nil || p.method == Already {
		return p, err
	}
	return l.planChange(ctx, p)
}

// planChange completes a plan that has its change.
func (l *landing) planChange(ctx context.Context, p plan) (_ plan, err error) {
	if p.overlap, err = l.overlap(p); err != nil || len(p.overlap) > 0 {
		p.method = Uncommitted
		return p, err
	}
	var merged gitops.Merged
	if p.tree, merged, err = mergeTrees(ctx, l.run, p.known, l.onto.Tree, p.code); err != nil {
		return p, fmt.Errorf("merge run %s with %s: %w", l.run.ID, l.target.ref.Short(), err)
	}
	if !merged.Clean() && l.onto.Hash == l.base.Hash { // so it is the snapshot that the run cannot do without
		p.method, p.overlap = Uncommitted, merged.Conflicts
		return p, nil
	}
	common, err := l.repo.MergeBase(ctx, l.base.Hash, l.onto.Hash)
	if err != nil {
		return p, err
	}
	rewritten := common != l.base.Hash
	if err := l.settle(ctx, &p, merged, rewritten); err != nil {
		return p, err
	}
	if p.private, err = l.privateFiles(p.tree); err != nil {
		return p, fmt.Errorf("read the snapshot of run %s: %w", l.run.ID, err)
	}
	squash := l.request.Squash || len(p.left) > 0
	if !squash && !l.request.KeepRecord {
		if p.exposed, err = l.exposedByRecord(ctx, p); err != nil {
			return p, err
		}
	}
	switch {
	case squash || len(p.exposed) > 0:
		p.method = Squashed
	case l.run.Snapshot != "" || rewritten || l.rest.After != "":
		// A merge would bring in the snapshot, commits that the user dropped, or a parent that was squashed.
		p.method = Replay
	case l.onto.Hash == l.rest.Origin.Hash:
		p.method = FastForward
	default:
		p.method = Merge
	}
	return p, nil
}

// overlap lists the files that both the snapshot and the run changed. It leaves
// out those that the user has since committed as the run found them.
func (l *landing) overlap(p plan) (paths []string, err error) {
	if l.run.Snapshot == "" {
		return nil, nil
	}
	pairs := [][2]gitops.Hash{{l.base.Tree, l.snapshot.Tree}, {p.known, p.code}, {p.known, l.onto.Tree}}
	differences := map[string]int{}
	for _, pair := range pairs {
		changes, err := l.repo.Changes(pair[0], pair[1])
		if err != nil {
			return nil, err
		}
		for _, change := range changes {
			differences[change.Path]++
			if differences[change.Path] == len(pairs) {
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
