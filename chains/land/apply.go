package land

import (
	"context"
	"errors"
	"fmt"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Accepted is the memory that was taken from a run, as --json prints it.
type Accepted struct {
	Run   trail.ID          `json:"id"`
	Files []gitops.FileStat `json:"files"`
}

// AcceptMemory merges what the run's agents learnt, in failed steps too, into
// the checkout's memory files. It commits nothing, and Undo takes it back.
func AcceptMemory(ctx context.Context, run *trail.Run) (Accepted, error) {
	start, end, err := memoryChange(ctx, run)
	if err != nil {
		return Accepted{}, fmt.Errorf("read the memory of run %s: %w", run.ID, err)
	}
	journal, err := openJournal(ctx, run.Repo)
	if err != nil {
		return Accepted{}, err
	}
	defer journal.close()
	merged, err := mergeIntoFiles(ctx, run, journal, start, end)
	if err == nil && merged.move != nil {
		err = journal.transact(ctx, &journalEntry{Run: run.ID}, merged.move, nil)
	}
	if err != nil {
		return Accepted{}, err
	}
	stats, err := run.Repo.DiffStat(ctx, merged.before, merged.after)
	return Accepted{Run: run.ID, Files: append([]gitops.FileStat{}, stats...)}, err
}

// memoryChange returns the run's first tree, without and with what its steps learnt.
func memoryChange(ctx context.Context, run *trail.Run) (start, end gitops.Hash, err error) {
	learnt := run.Tip().Tree
	for _, step := range run.Kept() {
		if step.AtLanding() || run.Out(step) {
			continue // it holds the branch's memory, or that of work that was not kept
		}
		fork, err := run.Repo.MergeBase(ctx, run.Tip().Hash, step.Commit.Hash)
		if err != nil {
			return start, end, err
		}
		base, err := run.Repo.ReadCommit(fork)
		if err == nil {
			learnt, err = mergeMemories(run.Repo, base.Tree, learnt, step.Commit.Tree)
		}
		if err != nil {
			return start, end, err
		}
	}
	if start, err = run.Code(run.Start.Tree); err != nil {
		return start, end, err
	}
	changed, err := trail.ChangesIn(run.Repo, agents.MemoryDir, start, learnt)
	if err != nil {
		return start, end, err
	}
	edits := gitops.Edits{}
	for _, change := range changed {
		if change.New.IsFile() || !change.New.Exists() { // a link is not memory
			edits[change.Path] = change.New
		}
	}
	end, err = run.Repo.EditTree(start, edits)
	return start, end, err
}

// leaveUncommitted merges the run's net change into the checkout's files, and
// returns trees that differ as the files now do.
func (l *landing) leaveUncommitted(ctx context.Context, plan plan) (before, after gitops.Hash, err error) {
	if !l.target.here {
		return before, after, &trail.Refusal{
			Reason: fmt.Sprintf("run %s builds on uncommitted changes that %s does not hold:", l.run.ID, l.target.ref.Short()), Paths: plan.overlap,
			Remedy: "Land it on the branch that is checked out with those changes, or commit them first.",
		}
	}
	merged, err := l.mergeIntoFiles(ctx, plan)
	if err != nil || merged.move == nil {
		return merged.before, merged.after, err
	}
	ran, err := l.checkInFiles(ctx, merged)
	if err != nil {
		return before, after, err
	}
	if checked := merged.after; ran { // that took time, in which the user may have gone on editing
		if merged, err = l.mergeIntoFiles(ctx, plan); err != nil || merged.move == nil {
			return merged.before, merged.after, err
		}
		if merged.after != checked {
			return before, after, &trail.Refusal{
				Reason: fmt.Sprintf("files that run %s changes were edited while its check ran", l.run.ID), Remedy: "Nothing was changed. Land it again.",
			}
		}
	}
	entry := &journalEntry{Run: l.run.ID, Applied: len(plan.left) == 0}
	for _, id := range l.record(plan).Runs {
		if id != l.run.ID && !disk.Exists(AppliedMark(l.repo, id)) {
			entry.Earlier = append(entry.Earlier, id)
		}
	}
	return merged.before, merged.after, l.journal.transact(ctx, entry, merged.move, nil)
}

// mergeIntoFiles merges from the first start that the user's files agree with.
func (l *landing) mergeIntoFiles(ctx context.Context, plan plan) (merged filesMerge, err error) {
	starts, err := l.startsInFiles(plan)
	if err != nil {
		return merged, err
	}
	for _, start := range starts {
		merged, err = mergeIntoFiles(ctx, l.run, l.journal, start, plan.code)
		if !errors.As(err, new(*trail.Refusal)) {
			break
		}
	}
	return merged, err
}

// startsInFiles returns the trees that the user's files may have been changed
// from, the safest first: the start of the work that is left to land, and the
// result of an ancestor that was left in those files, unless the user has thrown it away.
func (l *landing) startsInFiles(plan plan) ([]gitops.Hash, error) {
	start := plan.known
	if l.rest.After == "" { // the run's first commit adds the memory that the files have already
		var err error
		if start, err = trail.Transplant(l.repo, start, l.run.First().Start.Tree, agents.MemoryDir); err != nil {
			return nil, err
		}
	}
	trees := []gitops.Hash{start}
	applied, err := l.run.Unlanded(func(id trail.ID) bool { return disk.Exists(AppliedMark(l.repo, id)) })
	if err != nil {
		return nil, err
	}
	if applied.After != "" {
		trees = append(trees, applied.Code)
	}
	if len(plan.left) == 0 {
		return trees, nil
	}
	for i := range trees { // outside the paths, each must equal the result
		if trees[i], err = l.repo.Only(plan.code, trees[i], l.request.Paths); err != nil {
			return nil, err
		}
	}
	return trees, nil
}

// filesMerge is a change merged with the checkout's files, and not yet written.
type filesMerge struct {
	// before and after differ as the files will.
	before, after gitops.Hash
	// move writes them, leaving the index and HEAD alone. It is nil if they have the change already.
	move *checkoutMove
}

// mergeIntoFiles merges the change from start to end with the checkout's files.
func mergeIntoFiles(ctx context.Context, run *trail.Run, journal *journal, start, end gitops.Hash) (m filesMerge, err error) {
	changed, err := run.Repo.Changes(start, end)
	if err != nil {
		return m, err
	}
	move, err := journal.inspect(ctx, changed)
	if err != nil {
		return m, err
	}
	if m.before, err = run.Repo.EditTree(start, move.have); err != nil {
		return m, err
	}
	var merged gitops.Merged
	m.after, merged, err = mergeTrees(ctx, run, start, m.before, end)
	if err != nil {
		return m, fmt.Errorf("merge run %s with your files: %w", run.ID, err)
	}
	if !merged.Clean() {
		return m, &trail.Refusal{
			Reason: fmt.Sprintf("run %s conflicts with how these files have changed since it started:", run.ID), Paths: merged.Names(),
			Remedy: fmt.Sprintf("Nothing was changed. `git baton diff %s` shows its change; take yours back, or apply it by hand.", run.ID.Short()),
		}
	}
	if changed, err = run.Repo.Changes(m.before, m.after); err != nil || len(changed) == 0 {
		return m, err
	}
	for _, change := range changed {
		if _, seen := move.have[change.Path]; !seen { // git followed a rename
			return m, inTheWay(change.Path)
		}
		if move.isVirtual(change.Path) && (!change.New.Exists() || change.New.Mode == gitops.ModeSubmodule) {
			return m, &trail.Refusal{
				Reason: "the run's change cannot be left uncommitted where only the index has the path, as in a submodule or outside a sparse checkout:", Paths: []string{change.Path},
				Remedy: "Nothing was changed. Commit the changes that the run started from, and try again.",
			}
		}
		move.want[change.Path] = change.New
	}
	if err := move.checkRoom(nil); err != nil {
		return m, err
	}
	m.move = move
	return m, nil
}
