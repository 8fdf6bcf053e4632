package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/redact"

	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/gitops"
)

// verify runs the step's verify commands, and returns the first that fails.
// If none does, the step's capture is then a tree that they passed on.
//
// Checks that change files, as formatters do, are run once more on the result.
// If they change it again, it is committed as they found it.
func (t *attempt) verify(ctx context.Context) (failure, err error) {
	if len(t.step.Verify) == 0 {
		return t.asCommitted(ctx, t.runChecks)
	}
	if err := t.ready(ctx); err != nil {
		return nil, err
	}
	t.files.loaded = true // so that there is a capture to compare with
	first, err := t.checkOnce(ctx)
	if err != nil || first.failure != nil {
		return first.failure, err
	}
	if len(first.changed) == 0 {
		return nil, t.holdTo(ctx, first.left)
	}
	second, err := t.checkOnce(ctx)
	switch {
	case err != nil:
		return nil, err
	case second.failure != nil:
		return fmt.Errorf("the check passed but changed %s, and on those files %w", list.Brief(first.changed), second.failure), nil
	case len(second.changed) == 0:
		t.notice("the check changed " + list.Brief(first.changed) + ", and passed again on the result")
		return nil, t.holdTo(ctx, second.left)
	}
	t.board.warn("%s: the check changes %s each time; what it last passed on is committed", t.id(), list.Brief(second.changed))
	return nil, t.holdTo(ctx, second.found)
}

// checked is how one run of a step's checks went.
type checked struct {
	failure error
	// found and left are the worktree's files before and after it.
	found, left gitops.Hash
	// changed is how those differ, apart from handoffs and memory.
	changed []string
}

func (t *attempt) checkOnce(ctx context.Context) (result checked, err error) {
	before, err := t.glance(ctx)
	if err != nil {
		return result, err
	}
	// A capture of its own would end a server that the step started for its checks.
	t.files.captured = &before
	result.failure, err = t.asCommitted(ctx, t.checkWithoutLeftovers)
	t.files.captured = nil
	if err != nil || result.failure != nil {
		return result, err
	}
	after, err := t.glance(ctx)
	if err != nil {
		return result, err
	}
	changes, err := t.Repo.Changes(before.Tree, after.Tree)
	result.found, result.left = before.Tree, after.Tree
	result.changed = slices.DeleteFunc(list.Paths(changes), func(name string) bool { return redact.IsNote(t.Trail.ID, name) })
	return result, err
}

// checkWithoutLeftovers runs the checks without the files that the step made and that
// will not be committed. If they fail so and pass with those files, they pass,
// and every later capture names the files.
func (t *attempt) checkWithoutLeftovers(ctx context.Context) (failure, err error) {
	if err := t.lease.Hide(ctx); err != nil {
		return nil, err
	}
	failure, err = t.runChecks(ctx)
	lacking, unhideErr := t.lease.Unhide()
	if unhideErr != nil {
		return nil, errors.Join(err, unhideErr)
	}
	if failure == nil || len(lacking) == 0 {
		return failure, err
	}
	failure, err = t.runChecks(ctx)
	if failure != nil || err != nil {
		return failure, err
	}
	return nil, t.lease.NoteNeeded(lacking)
}

// holdTo ends what commands left running, and makes tree the step's capture,
// whatever they have written since the checks.
func (t *attempt) holdTo(ctx context.Context, tree gitops.Hash) error {
	if _, err := t.capture(ctx); err != nil {
		return err
	}
	t.files.captured.Tree = tree
	t.files.passed = t.files.captured
	return nil
}
