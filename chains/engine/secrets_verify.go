package engine

import (
	"gitbaton/chains/list"

	"context"
	"fmt"
)

// asCommitted runs a step's checks on what will be committed: with the user's
// secrets back in their places, and new ones masked.
func (t *attempt) asCommitted(ctx context.Context, checks func(context.Context) (failure, err error)) (failure, err error) {
	captured, err := t.capture(ctx)
	if err != nil || captured.Unrestored != nil || len(t.step.Verify) == 0 {
		return captured.Unrestored, err
	}
	if err := captured.WriteBack(t.Repo, t.lease.Dir()); err != nil {
		return nil, fmt.Errorf("mask secrets in the worktree: %w", err)
	}
	var note struct{ Masked, Withheld string }
	if len(captured.Masked) > 0 {
		note.Masked = list.Brief(captured.Masked)
		t.board.warn("%s: its checks run with a secret masked in %s", t.id(), note.Masked)
	}
	if len(captured.Withheld) > 0 {
		note.Withheld = list.Brief(captured.Withheld)
		t.board.warn("%s: its checks run without %s, whose secrets are not committed", t.id(), note.Withheld)
	}
	failure, err = checks(ctx)
	if failure != nil && note.Masked+note.Withheld != "" {
		failure = fmt.Errorf("%w\n%s", failure, prompt("masked.md", note))
	}
	return failure, err
}
