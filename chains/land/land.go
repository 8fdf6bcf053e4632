// Package land brings a run's work to the user's branch or files, and takes it
// back. A landing is planned first, which changes nothing of the user's, and is
// then carried out as one transaction of the checkout's journal.
package land

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Request holds the choices of a landing.
type Request struct {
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

// Result is what a landing did, as --json prints it.
type Result struct {
	Run    trail.ID `json:"id"`
	Method Method   `json:"method"`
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
	// ReplayConflicts is the files where a step's change conflicts with the
	// branch and a later step replaced it. The step's copy lacks that change.
	ReplayConflicts []string `json:"replayConflicts,omitempty"`
}

// landing is one attempt to land a run.
type landing struct {
	run     *trail.Run
	repo    *gitops.Repo
	journal *journal
	request Request
	target  target
	// The commits to land are those after origin, up to tip. Origin is the run's
	// snapshot, which stands on base, or else base itself.
	base, origin, tip gitops.Commit
	// onto is the branch's tip, or base if the branch is yet to be made.
	onto gitops.Commit
	// replayConflicts gathers the paths for Result.ReplayConflicts.
	replayConflicts []string
}

// Run brings a finished run onto its branch, or onto HEAD if it has none. With
// any error the branch and the checkout are as they were.
func Run(ctx context.Context, run *trail.Run, request Request) (Result, error) {
	if run.Options.Review {
		return Result{}, &trail.Refusal{Reason: fmt.Sprintf("run %s is a review, which has nothing to land", run.ID), Remedy: "`git baton status` lists the other runs."}
	}
	if !run.Complete() {
		return Result{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s has not finished", run.ID),
			Remedy: fmt.Sprintf("See `git baton status %[1]s`; `git baton resume %[1]s` goes on with it.", run.ID.Short()),
		}
	}
	journal, err := openJournal(ctx, run.Repo)
	if err != nil {
		return Result{}, err
	}
	defer journal.close()
	l := &landing{run: run, repo: run.Repo, journal: journal, request: request, tip: run.Tip()}
	if err := l.locate(ctx); err != nil {
		return Result{}, err
	}
	return l.land(ctx)
}

// locate finds the branch, and the commits that the landing starts from.
func (l *landing) locate(ctx context.Context) (err error) {
	if l.target, err = findTarget(ctx, l.repo, cmp.Or(l.request.Branch, l.run.Branch)); err != nil {
		return err
	}
	if len(l.run.Start.Parents) != 1 {
		return fmt.Errorf("the commit that run %s started from is not in this clone; fetch it with `git fetch --unshallow`", l.run.ID)
	}
	if l.origin, err = l.repo.ReadCommit(l.run.Start.Parents[0]); err != nil {
		return fmt.Errorf("read the commit that run %s started from: %w", l.run.ID, err)
	}
	l.base = l.origin
	if l.run.Snapshot != "" {
		if l.base, err = l.repo.ReadCommit(gitops.ParseHash(l.run.Base)); err != nil {
			return fmt.Errorf("read the base of run %s: %w", l.run.ID, err)
		}
	}
	if !l.target.at.IsZero() {
		l.onto, err = l.repo.ReadCommit(l.target.at)
		return err
	}
	l.onto = l.base
	// A new branch takes the base's history, and that may be another run's.
	snapshots, err := l.run.Trail.SnapshotsUnder(ctx, l.base.Hash)
	if len(snapshots) > 0 {
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s started from run %s, which holds a snapshot of uncommitted work", l.run.ID, snapshots[0]),
			Remedy: "Land that run first, and then this one on the same branch with --branch.",
		}
	}
	return err
}

func (l *landing) land(ctx context.Context) (Result, error) {
	result := Result{
		Run: l.run.ID, Method: Already, Branch: branchName(l.target.ref), CheckedOut: l.target.here,
		Previous: hashText(l.target.at), Commit: hashText(l.target.at), Files: []gitops.FileStat{},
	}
	if already, err := l.onBranch(ctx); already || err != nil {
		return result, err
	}
	plan, err := l.plan(ctx)
	if err != nil {
		return Result{}, err
	}
	var before, after gitops.Hash
	if plan.method == Uncommitted {
		result.Overlap = plan.overlap
		before, after, err = l.leaveUncommitted(ctx, plan.overlap)
	} else {
		var commit gitops.Commit
		commit, err = l.commit(ctx, plan)
		result.Commit, before, after = commit.Hash.String(), l.onto.Tree, commit.Tree
	}
	if err != nil || plan.method == Uncommitted && before == after {
		return result, err
	}
	result.Method = plan.method
	if plan.method == Replay {
		slices.Sort(l.replayConflicts)
		result.ReplayConflicts = slices.Compact(l.replayConflicts)
	}
	// The landing has happened, so nothing may now make it look failed.
	stats, _ := l.repo.DiffStat(context.WithoutCancel(ctx), before, after)
	result.Files = append(result.Files, stats...)
	return result, nil
}

// onBranch reports whether the run has already landed on the branch, or been
// merged there by hand.
func (l *landing) onBranch(ctx context.Context) (bool, error) {
	if l.onto.Hash == l.base.Hash {
		return false, nil
	}
	ids, err := l.repo.TrailerValues(ctx, trail.LandedTrailer, gitops.Search{From: l.onto.Hash, Not: l.base.Hash})
	if found := slices.Contains(ids, string(l.run.ID)); found || err != nil {
		return found, err
	}
	common, err := l.repo.MergeBase(ctx, l.onto.Hash, l.tip.Hash)
	return common == l.tip.Hash, err
}

// HasLanded reports whether a run's work is on a branch, or was left in a
// checkout as uncommitted changes.
func HasLanded(ctx context.Context, run *trail.Run) (bool, error) {
	landings, err := run.Trail.Landings(ctx)
	return IsAmong(run, landings), err
}

// IsAmong is HasLanded for a caller that has read the trail's landings.
func IsAmong(run *trail.Run, landings map[trail.ID]trail.Landing) bool {
	_, err := os.Stat(AppliedMark(run.Repo, run.ID))
	return err == nil || landings[run.ID].Whole()
}

// AppliedMark returns the file that is the only lasting sign of a landing that made no commit.
func AppliedMark(repo *gitops.Repo, id trail.ID) string {
	return filepath.Join(repo.CommonDir, "baton", "applied", string(id))
}
