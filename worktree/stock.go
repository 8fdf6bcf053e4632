package worktree

import (
	"context"
	"errors"
	"slices"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Stock checks want out in further worktrees, one after another, until n of the
// pool's have files, so that steps to come find them. want needs no branch.
// It gives way to any step that is waiting for a checkout of its own.
func (p *Pool) Stock(ctx context.Context, want Want, n int) error {
	if !p.stocking.TryLock() {
		return nil
	}
	defer p.stocking.Unlock()
	want.Unlisted = true
	for ctx.Err() == nil && p.checkouts.Load() == 0 {
		slots, err := p.slots()
		stocked := slices.DeleteFunc(slots, func(s *slot) bool { return !disk.Exists(s.index().File) })
		if err != nil || len(stocked) >= min(n, maxIdle) {
			return err
		}
		l, err := p.lease(ctx, want, p.takeEmpty)
		if err != nil {
			return err
		}
		if err := errors.Join(l.Ready(ctx), l.Release(ctx, Done{Untouched: true})); err != nil {
			return err
		}
	}
	return nil
}

// takeEmpty locks a slot that has no files.
func (p *Pool) takeEmpty(gitops.Hash) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	slots, err := p.slots()
	if err != nil {
		return nil, err
	}
	return p.takeAny(slots, func(s *slot) bool { return !disk.Exists(s.index().File) })
}
