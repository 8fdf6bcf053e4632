package trail

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// Landing is how a run appears in the branches' history.
type Landing struct {
	// Tip is its last commit there, unless it is only there as Squash.
	Tip, Squash gitops.Hash
	Complete    bool
	// Named says that a commit names it as landed, and Partial that one names some of its paths.
	Named, Partial bool
}

// Whole reports whether all of the run's work is there.
func (l Landing) Whole() bool { return l.Complete || l.Named || !l.Squash.IsZero() }

// OnlySquashed reports whether the run's work is there without its record, which
// only the run's refs then hold.
func (l Landing) OnlySquashed() bool { return l.Whole() && l.Tip.IsZero() }

// landedCache holds the history of the last search.
const landedCache = "landed.2"

// history is the runs that a set of branch tips reach.
type history struct {
	Tips []gitops.Hash
	// Shallow is where the clone's history was cut: deepening it moves no tip.
	Shallow string
	Runs    map[ID]Landing
}

// Landings finds the runs in the history of HEAD and of every branch. It reads
// only the commits that are new since the last time.
func (t *Trail) Landings(ctx context.Context) (map[ID]Landing, error) {
	tips, err := t.branchTips(ctx)
	if err != nil {
		return nil, err
	}
	shallow, _ := os.ReadFile(filepath.Join(t.Repo.CommonDir, "shallow"))
	known := ReadCache[history](t, landedCache)
	usable := known.Shallow == string(shallow)
	if usable && slices.Equal(known.Tips, tips) {
		return known.Runs, nil
	}
	const mark = "Baton-"
	// An undo or a reset can take runs away, and git may have pruned the old tips.
	if lost, err := t.Repo.Log(ctx, gitops.LogQuery{Tips: known.Tips, Not: tips, Text: mark}); err != nil || len(lost) > 0 || !usable {
		known = history{}
	}
	commits, err := t.Repo.Log(ctx, gitops.LogQuery{Tips: tips, Not: known.Tips, Text: mark})
	if err != nil {
		return nil, fmt.Errorf("search the branches for landed runs: %w", err)
	}
	now := history{Tips: tips, Shallow: string(shallow), Runs: map[ID]Landing{}}
	maps.Copy(now.Runs, known.Runs)
	for _, commit := range slices.Backward(commits) {
		now.note(commit)
	}
	WriteCache(t, landedCache, now)
	return now.Runs, nil
}

// note takes in a commit, after its parents. A step that was cherry-picked
// without its run's first commit does not make a run.
func (h *history) note(commit gitops.Commit) {
	squash, _ := ReadSquash(commit)
	for _, landed := range LandedIn(commit) {
		for _, id := range landed.Runs {
			run := h.Runs[id]
			run.Named = run.Named || len(landed.Paths) == 0
			run.Partial = !run.Whole()
			if !squash.Partial && slices.Contains(squash.Runs, id) {
				run.Squash = commit.Hash
			}
			h.Runs[id] = run
		}
	}
	id := RunOf(commit)
	if !id.Valid() {
		return
	}
	run, complete := h.Runs[id], IsLast(commit)
	switch {
	case squash.Run == id && !squash.Partial:
		run.Squash = commit.Hash
	case run.Tip.IsZero() && IsStart(commit):
		run.Tip = commit.Hash
	case !run.Tip.IsZero() && !run.Complete && (complete || commit.Trailers().Get(StepTrailer) != ""):
		run.Tip, run.Complete = commit.Hash, complete
	default:
		return
	}
	h.Runs[id] = run
}

// SquashedError means that this clone has a run only as the commit it was squashed into.
type SquashedError struct {
	Commit gitops.Commit
	Squash Squash
}

func (e *SquashedError) Error() string {
	return fmt.Sprintf("run %s landed squashed, and this clone lacks its steps; `git show %.10s` has its message, and `git baton fetch` brings the rest if it was shared",
		e.Squash.Run, e.Commit.Hash)
}

// branchTips leaves out the branches of steps, and a HEAD that is only visiting
// a run: neither is a landing.
func (t *Trail) branchTips(ctx context.Context) ([]gitops.Hash, error) {
	refs, err := t.Repo.Refs(ctx, "refs/heads/", "refs/remotes/")
	if err != nil {
		return nil, err
	}
	var tips []gitops.Hash
	for _, ref := range refs {
		_, rest, _ := strings.Cut(string(ref.Ref), "/baton/")
		if id, _, _ := strings.Cut(rest, "/"); !ID(id).Valid() {
			tips = append(tips, ref.Hash)
		}
	}
	head, err := t.Repo.ReadRef("HEAD")
	if !head.IsZero() {
		var commit gitops.Commit
		commit, err = t.Repo.ReadCommit(head)
		if StepIn(commit) == "" && commit.Trailers().Get(ResultTrailer) == "" {
			tips = append(tips, head)
		}
	}
	slices.SortFunc(tips, func(a, b gitops.Hash) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(tips), err
}

// WithLanded adds to heads the landed runs that have no ref, newest first.
func WithLanded(heads []Head, landed map[ID]Landing) []Head {
	hasRef := make(map[ID]bool, len(heads))
	for _, head := range heads {
		hasRef[head.ID] = true
	}
	for id, run := range landed {
		if tip := cmp.Or(run.Tip, run.Squash); !hasRef[id] && !tip.IsZero() {
			heads = append(heads, Head{ID: id, Tip: tip})
		}
	}
	if len(heads) > len(hasRef) {
		SortHeads(heads)
	}
	return heads
}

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
