package land

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// refusePushed refuses to undo a landing that a remote has, as far as this clone
// knows: it would stay there, and the next pull would bring it back.
func (j *journal) refusePushed(ctx context.Context, e *journalEntry) error {
	moved := e.Branches
	if e.Ref != "" {
		moved = map[gitops.Ref]string{e.Ref: e.To}
	}
	for _, branch := range slices.Sorted(maps.Keys(moved)) {
		at, err := j.repo.ReadRef(branch)
		if err != nil {
			return err
		}
		if at.String() != moved[branch] {
			continue // undo leaves this branch as it is
		}
		remote, err := j.repo.PushedTo(ctx, at)
		if err != nil {
			return fmt.Errorf("find out whether the landing was pushed: %w", err)
		}
		if remote == "" {
			continue
		}
		way := "Delete that branch in the remote first, or use `git revert` on it."
		if e.From != "" {
			// The last commit alone may only remove the handoffs, so the range is needed.
			way = fmt.Sprintf("To take it back with a new commit, run `git revert --no-commit -m 1 --first-parent %.12s..%.12s` on %s, and commit.", e.From, e.To, branch.Short())
		}
		return &trail.Refusal{
			Reason: fmt.Sprintf("the landing of run %s has been pushed to %s, and would stay there", e.Run, remote),
			Remedy: "Nothing was changed. " + way + " `git baton undo --force` takes it back in this clone only.",
		}
	}
	return nil
}
