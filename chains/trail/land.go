package trail

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// LandOptions are the choices of a landing.
type LandOptions struct {
	// Squash makes one commit in place of the run's.
	Squash bool
	// Branch replaces the branch that the run recorded.
	Branch string
	// Message replaces the last commit's subject.
	Message string
	// NoVerify passes over the pre-commit and commit-msg hooks.
	NoVerify bool
	// HookOutput gets what the user's hooks print.
	HookOutput io.Writer
}

// Method is how a run reached its branch.
type Method string

// The methods of landing.
const (
	FastForward Method = "fast-forward"
	Merge       Method = "merge"
	// Replay copies the run's commits onto the branch, leaving behind a
	// snapshot or a base that the branch does not hold.
	Replay   Method = "replay"
	Squashed Method = "squash"
	// Uncommitted changes only the checkout's files.
	Uncommitted Method = "uncommitted"
	// Already changes nothing.
	Already Method = "already"
)

// Landed is what a landing did, as --json prints it.
type Landed struct {
	Run    ID     `json:"id"`
	Method Method `json:"method"`
	// Branch is empty for a detached HEAD.
	Branch string `json:"branch"`
	// Previous is where the branch was, or "" if the landing made it.
	Previous string `json:"previous"`
	Commit   string `json:"commit"`
	// CheckedOut says that the branch is this checkout's.
	CheckedOut bool              `json:"checkedOut"`
	Files      []gitops.FileStat `json:"files"`
	// Overlap is the files that both the run and its snapshot changed.
	Overlap []string `json:"overlap,omitempty"`
	// ReplayConflicts is the files in which the copy of a step lacks a change
	// that conflicts with the branch, and that the run's result does not have.
	ReplayConflicts []string `json:"replayConflicts,omitempty"`
}

// Refusal is an operation that was declined, having changed nothing.
type Refusal struct {
	Reason string   `json:"error"`
	Paths  []string `json:"paths,omitempty"`
	// Remedy is the way out.
	Remedy string `json:"remedy"`
}

func (r *Refusal) Error() string {
	const mostPaths = 20
	lines := []string{r.Reason}
	for _, name := range r.Paths[:min(len(r.Paths), mostPaths)] {
		lines = append(lines, "  "+name)
	}
	if more := len(r.Paths) - mostPaths; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(append(lines, r.Remedy), "\n")
}

// landing is one attempt to land a run.
type landing struct {
	*Run
	options LandOptions
	target  target
	// origin is the parent of the run's first commit: its snapshot, or else base.
	origin, base gitops.Commit
	// onto is the branch's tip, or base if the branch is yet to be made.
	onto gitops.Commit
	// replayConflicts gathers the paths for Landed.ReplayConflicts.
	replayConflicts []string
}

// Land brings a finished run onto its branch, or onto HEAD if it has none. With
// any error the branch and the checkout are as they were.
func (r *Run) Land(ctx context.Context, options LandOptions) (Landed, error) {
	if r.Options.Review {
		return Landed{}, &Refusal{Reason: fmt.Sprintf("run %s is a review, which has nothing to land", r.ID), Remedy: "`git baton status` lists the other runs."}
	}
	if !r.Complete() {
		return Landed{}, &Refusal{
			Reason: fmt.Sprintf("run %s has not finished", r.ID),
			Remedy: fmt.Sprintf("See `git baton status %[1]s`; `git baton resume %[1]s` goes on with it.", r.ID.Short()),
		}
	}
	journal, err := r.trail.openJournal(ctx)
	if err != nil {
		return Landed{}, err
	}
	defer journal.close()
	l := &landing{Run: r, options: options}
	if err := l.locate(ctx); err != nil {
		return Landed{}, err
	}
	return l.land(ctx, journal)
}

func (l *landing) locate(ctx context.Context) (err error) {
	if l.target, err = l.trail.findTarget(ctx, cmp.Or(l.options.Branch, l.Branch)); err != nil {
		return err
	}
	if len(l.Start.Parents) != 1 {
		return fmt.Errorf("the commit that run %s started from is not in this clone; fetch it with `git fetch --unshallow`", l.ID)
	}
	if l.origin, err = l.repo.ReadCommit(l.Start.Parents[0]); err != nil {
		return err
	}
	l.base = l.origin
	if l.Snapshot != "" {
		if l.base, err = l.repo.ReadCommit(gitops.ParseHash(l.Base)); err != nil {
			return err
		}
	}
	if l.onto, err = l.repo.ReadCommit(cmp.Or(l.target.at, l.base.Hash)); err != nil || !l.target.at.IsZero() {
		return err
	}
	// A new branch takes the base's history, and that may be another run's.
	snapshots, err := l.trail.snapshotsUnder(ctx, l.base.Hash)
	if len(snapshots) > 0 {
		return &Refusal{
			Reason: fmt.Sprintf("run %s started from run %s, which holds a snapshot of uncommitted work", l.ID, snapshots[0]),
			Remedy: "Land that run first, and then this one on the same branch with --branch.",
		}
	}
	return err
}

// snapshotsUnder names the runs whose snapshots commit reaches.
func (t *Trail) snapshotsUnder(ctx context.Context, commit gitops.Hash) ([]string, error) {
	return t.Repo.TrailerValues(ctx, SnapshotTrailer, gitops.Search{From: commit, NotOnBranches: true})
}

func (l *landing) land(ctx context.Context, journal *journal) (Landed, error) {
	landed := Landed{
		Run: l.ID, Method: Already, Branch: l.target.branch(), CheckedOut: l.target.here,
		Previous: hashText(l.target.at), Commit: hashText(l.target.at), Files: []gitops.FileStat{},
	}
	if already, err := l.holds(ctx, l.onto.Hash); already || err != nil {
		return landed, err
	}
	plan, err := l.plan(ctx)
	if err != nil {
		return Landed{}, err
	}
	var before, after gitops.Hash
	if plan.method == Uncommitted {
		landed.Overlap = plan.overlap
		before, after, err = l.leaveUncommitted(ctx, journal, plan.overlap)
	} else {
		var commit gitops.Commit
		commit, err = l.commit(ctx, journal, plan)
		landed.Commit, before, after = commit.Hash.String(), l.onto.Tree, commit.Tree
	}
	if err != nil {
		return Landed{}, err
	}
	if plan.method == Uncommitted && before == after {
		return landed, nil
	}
	landed.Method = plan.method
	if plan.method == Replay {
		slices.Sort(l.replayConflicts)
		landed.ReplayConflicts = slices.Compact(l.replayConflicts)
	}
	// The landing has happened, so nothing may now make it look failed.
	stats, _ := l.repo.DiffStat(context.WithoutCancel(ctx), before, after)
	landed.Files = append(landed.Files, stats...)
	return landed, nil
}

// holds reports whether the run has landed in head's history, or been merged
// there by hand.
func (r *Run) holds(ctx context.Context, head gitops.Hash) (bool, error) {
	if head.String() == r.Base {
		return false, nil
	}
	ids, err := r.repo.TrailerValues(ctx, LandedTrailer, gitops.Search{From: head, Not: gitops.ParseHash(r.Base)})
	if found := slices.Contains(ids, string(r.ID)); found || err != nil {
		return found, err
	}
	common, err := r.repo.MergeBase(ctx, head, r.Tip().Hash)
	return common == r.Tip().Hash, err
}

// Landed reports whether the run's work is on a branch, or was left in a
// checkout as uncommitted changes.
func (r *Run) Landed(ctx context.Context) (bool, error) {
	landed, err := r.trail.landed(ctx)
	return r.isAmong(landed), err
}

func (r *Run) isAmong(landed map[ID]arrival) bool {
	return landed[r.ID].Complete || !landed[r.ID].Squash.IsZero() || r.trail.wasApplied(r.ID)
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

func (t target) branch() string {
	if t.ref == detached {
		return ""
	}
	return t.ref.Short()
}

// findTarget looks at a branch, or at HEAD if branch is empty, and refuses one
// that may not move now.
func (t *Trail) findTarget(ctx context.Context, branch string) (target, error) {
	current, err := t.Repo.CurrentBranch(ctx)
	if err != nil {
		return target{}, err
	}
	to := target{ref: gitops.Branch(branch)}
	if branch == "" {
		to.ref = cmp.Or(current, detached)
	}
	to.here = branch == "" || to.ref == current
	holder := t.Repo.Dir
	if !to.here {
		if !t.Repo.IsBranchName(ctx, branch) {
			return to, fmt.Errorf("%q is not a valid name for a branch", branch)
		}
		used, err := t.Repo.BranchesInUse(ctx)
		if err != nil {
			return to, err
		}
		holder = used[to.ref]
	}
	if operation := t.Repo.Unfinished(); operation != "" && holder == t.Repo.Dir {
		return to, &Refusal{Reason: "this checkout is in the middle of a `git " + operation + "`", Remedy: "Finish or abort it, and try again."}
	}
	if !to.here && holder != "" {
		return to, &Refusal{Reason: fmt.Sprintf("%s is checked out in %s", branch, holder), Remedy: "Give the same command there."}
	}
	to.at, err = t.Repo.ReadRef(to.ref)
	return to, err
}

func hashText(hash gitops.Hash) string {
	if hash.IsZero() {
		return ""
	}
	return hash.String()
}
