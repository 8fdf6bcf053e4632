package land

import (
	"context"
	"fmt"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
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
	before, after, err := applyToFiles(ctx, run, journal, &journalEntry{Run: run.ID}, start, end)
	if err != nil {
		return Accepted{}, err
	}
	stats, err := run.Repo.DiffStat(ctx, before, after)
	return Accepted{Run: run.ID, Files: append([]gitops.FileStat{}, stats...)}, err
}

// memoryChange returns the run's first tree, without and with what its steps learnt.
func memoryChange(ctx context.Context, run *trail.Run) (start, end gitops.Hash, err error) {
	learnt := run.Tip().Tree
	for _, step := range run.Kept() {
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
func (l *landing) leaveUncommitted(ctx context.Context, overlap []string) (before, after gitops.Hash, err error) {
	if !l.target.here {
		return before, after, &trail.Refusal{
			Reason: fmt.Sprintf("run %s builds on uncommitted changes that %s does not hold:", l.run.ID, l.target.ref.Short()), Paths: overlap,
			Remedy: "Land it on the branch that is checked out with those changes, or commit them first.",
		}
	}
	start, end, err := l.run.Change()
	if err != nil {
		return before, after, err
	}
	return applyToFiles(ctx, l.run, l.journal, &journalEntry{Run: l.run.ID, Applied: true}, start, end)
}

// applyToFiles merges the change from start to end into the checkout's files,
// leaving the index and HEAD alone. It returns trees that differ as the files
// before and after do.
func applyToFiles(ctx context.Context, run *trail.Run, journal *journal, entry *journalEntry, start, end gitops.Hash) (before, after gitops.Hash, err error) {
	changed, err := run.Repo.Changes(start, end)
	if err != nil {
		return before, after, err
	}
	move, err := journal.inspect(ctx, changed)
	if err != nil {
		return before, after, err
	}
	if before, err = run.Repo.EditTree(start, move.have); err != nil {
		return before, after, err
	}
	after, merged, err := mergeTrees(ctx, run, start, before, end)
	if err != nil {
		return before, after, fmt.Errorf("merge run %s with your files: %w", run.ID, err)
	}
	if !merged.Clean() {
		return before, after, &trail.Refusal{
			Reason: fmt.Sprintf("run %s conflicts with how these files have changed since it started:", run.ID), Paths: merged.Names(),
			Remedy: fmt.Sprintf("Nothing was changed. `git baton diff %s` shows its change; take yours back, or apply it by hand.", run.ID.Short()),
		}
	}
	if changed, err = run.Repo.Changes(before, after); err != nil || len(changed) == 0 {
		return before, after, err
	}
	for _, change := range changed {
		if _, seen := move.have[change.Path]; !seen { // git followed a rename
			return before, after, inTheWay(change.Path)
		}
		if move.isVirtual(change.Path) && (!change.New.Exists() || change.New.Mode == gitops.ModeSubmodule) {
			return before, after, &trail.Refusal{
				Reason: "the run's change cannot be left uncommitted where only the index has the path, as in a submodule or outside a sparse checkout:", Paths: []string{change.Path},
				Remedy: "Nothing was changed. Commit the changes that the run started from, and try again.",
			}
		}
		move.want[change.Path] = change.New
	}
	if err := move.checkRoom(nil); err != nil {
		return before, after, err
	}
	return before, after, journal.transact(ctx, entry, move, nil)
}
