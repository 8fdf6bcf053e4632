package audit

import (
	"context"
	"errors"
	"slices"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// lineOf is [trail.Run.Line], with the ancestors that had landed before the run's
// commits were copied onto them, where this clone has those.
func lineOf(ctx context.Context, run *trail.Run) ([]*trail.Run, error) {
	line := run.Line()
	for {
		parent, err := landedParent(ctx, line[0])
		if parent == nil {
			return line, err
		}
		line = append(parent.Line(), line...)
	}
}

// landedParent finds the parent of a run whose commits do not lead to it. It is nil if there is none here.
func landedParent(ctx context.Context, run *trail.Run) (*trail.Run, error) {
	if run.Parent == nil {
		return nil, nil
	}
	parent, err := run.Trail.Find(ctx, string(run.Parent.Run))
	if err != nil && !isAbsent(err) {
		return nil, err
	}
	if err != nil || len(parent.Ancestors()) >= len(run.Ancestors()) { // fetched records can name each other
		return nil, nil //nolint:nilerr // it is not here
	}
	return parent, nil
}

// Change is [trail.Run.Change] also for a line that landed in parts and is known
// only from history. It leaves out the other commits between those parts. If that
// cannot be done, whole is false and the change is that of the later parts.
func Change(ctx context.Context, run *trail.Run) (before, after gitops.Hash, whole bool, err error) {
	before, after, err = run.Change()
	first := run.First()
	if err != nil || first.Parent == nil {
		return before, after, true, err
	}
	parent, err := landedParent(ctx, first)
	if parent == nil {
		return before, after, false, err
	}
	start, result, whole, err := Change(ctx, parent)
	if err != nil {
		return before, after, false, err
	}
	branch, err := run.Repo.ReadCommit(first.Start.Parents[0])
	if errors.Is(err, gitops.ErrNotFound) { // a shallow clone
		return before, after, false, nil
	} else if err != nil {
		return before, after, false, err
	}
	merged, err := run.Repo.MergeTrees(ctx, branch.Tree, result, after)
	if err != nil || !merged.Clean() {
		return before, after, false, err
	}
	return start, merged.Tree, whole, nil
}

// isAbsent reports whether err says that this clone lacks a run's record.
func isAbsent(err error) bool {
	return errors.Is(err, trail.ErrNoRun) || errors.As(err, new(*trail.SquashedError))
}

// stepsIn returns the steps of a line's runs, in the order in which they ran.
func stepsIn(line []*trail.Run) (steps []trail.Step) {
	for _, run := range line {
		steps = append(steps, run.Steps()...)
	}
	return steps
}

// Work says where the changes of a run are. It is empty for a run that has none,
// and for one that is not done and that nothing follows.
type Work string

// Where they can be.
const (
	Waiting Work = "waiting"
	Landed  Work = "landed"
	// PartlyLanded is work of which only some paths have landed.
	PartlyLanded Work = "partly-landed"
	// Followed is work that a later run goes on from, and that lands with that one.
	Followed Work = "followed"
)

// hasChanges is asked of every run in a list, so unlike [trail.Run.Change] it writes no tree.
func hasChanges(run *trail.Run) (bool, error) {
	if !run.Complete() || run.Options.Review {
		return false, nil
	}
	changes, err := run.Repo.Changes(run.First().Start.Tree, run.Tip().Tree)
	folders := run.Folders()
	return slices.ContainsFunc(changes, func(change gitops.Change) bool { return !disk.Within(change.Path, folders...) }), err
}

func workOf(runs *trail.Trail, run Summary, changes bool, landings func() (map[trail.ID]trail.Landing, error)) (Work, error) {
	followed := len(run.FollowedBy) > 0
	if !changes && !followed {
		return "", nil
	}
	landed, err := landings()
	switch {
	case land.IsLanded(runs.Repo, run.ID, landed):
		return Landed, err
	case followed:
		return Followed, err
	case landed[run.ID].Partial:
		return PartlyLanded, err
	}
	return Waiting, err
}

// Locate returns the summary of a run with its Work and FollowedBy.
func Locate(ctx context.Context, run *trail.Run, summary Summary) (Summary, error) {
	changes, err := hasChanges(run)
	if err != nil {
		return summary, err
	}
	if summary.FollowedBy, err = Followers(ctx, run.Trail, run.ID); err != nil {
		return summary, err
	}
	summary.Work, err = workOf(run.Trail, summary, changes, func() (map[trail.ID]trail.Landing, error) { return run.Trail.Landings(ctx) })
	return summary, err
}

// Followers names the runs with a ref that go on from a run, newest first.
func Followers(ctx context.Context, runs *trail.Trail, id trail.ID) (followers []trail.ID, err error) {
	heads, err := runs.Heads(ctx)
	if err != nil {
		return nil, err
	}
	newer := slices.DeleteFunc(slices.Clone(heads), func(head trail.Head) bool { return head.ID.Compare(id) <= 0 })
	lister := newLister(runs)
	const quickerUncached = 20
	if len(newer) > quickerUncached {
		lister.loadCache()
		defer lister.saveCache(heads)
	}
	for _, head := range newer {
		if slices.Contains(lister.read(ctx, head, false).Summary.Line, id) {
			followers = append(followers, head.ID)
		}
	}
	return followers, ctx.Err()
}
