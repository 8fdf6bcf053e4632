package step

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Uncommitted is what a step has done so far: one that is running, or whose process was killed.
type Uncommitted struct {
	Step chains.StepID
	// Base is the commit that it started from, and Tree its files without secrets.
	Base gitops.Commit
	Tree gitops.Hash
}

// Peek reads the worktrees of a run's steps, or only that of the step only if
// it is not empty. It does not disturb them.
func (w *Worktrees) Peek(ctx context.Context, run *trail.Run, only chains.StepID) (all []Uncommitted, err error) {
	peeked, err := w.Pool.Peek(ctx, func(text string) bool {
		who := parseOwner(text)
		return who.Run == run.ID && !who.Scratch && !who.User && (only == "" || who.Step == only)
	})
	if err != nil {
		return nil, err
	}
	for _, found := range peeked {
		who := parseOwner(found.Owner)
		base, err := w.Repo.ReadCommit(gitops.ParseHash(who.Base))
		if err != nil {
			return nil, fmt.Errorf("read the commit that %s started from: %w", who.Step, err)
		}
		var setUp []gitops.Change
		_ = readLocal(run.LocalFile(who.Step, setUpSuffix), &setUp) // most setups change nothing, and leave no file
		found.Tree, err = withoutSetUp(w.Repo, setUp, found.Tree)
		if err != nil {
			return nil, err
		}
		files, err := redact.Worktree(w.Repo, w.Models.Secrets(), run.ID, found.Dir, base.Tree, found.Captured)
		if err != nil {
			return nil, err
		}
		all = append(all, Uncommitted{Step: who.Step, Base: base, Tree: files.Tree})
	}
	slices.SortFunc(all, func(a, b Uncommitted) int { return a.Step.Compare(b.Step) })
	return all, nil
}
