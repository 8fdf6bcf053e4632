package worktree

import (
	"context"
	"errors"
	"slices"

	"gitbaton/gitops"
)

// Checkouts that nobody waits for yet are made one at a time. Each uses every
// core, and of many at once none might be finished when it is needed.

// ReadyAhead is Ready for a step that does not need its files yet.
func (l *Lease) ReadyAhead(ctx context.Context) error {
	return l.slot.pool.inTurn(ctx, func() error { return l.Ready(ctx) })
}

func (p *Pool) inTurn(ctx context.Context, checkOut func() error) error {
	if p.ahead.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer p.ahead.Release(1)
	return checkOut()
}

// Stock checks want out in further worktrees until n of the pool's have files,
// so that steps to come find them. want needs no branch. It ends early if a step
// is waiting for a checkout of its own.
func (p *Pool) Stock(ctx context.Context, want Want, n int) (err error) {
	want.Unlisted = true
	for added := n > 0; added && err == nil; {
		err = p.inTurn(ctx, func() (err error) {
			added, err = p.stockOne(ctx, want, min(n, maxIdle))
			return err
		})
	}
	return err
}

func (p *Pool) stockOne(ctx context.Context, want Want, n int) (added bool, err error) {
	slots, err := p.slots()
	if err != nil || p.checkouts.Load() > 0 || len(slices.DeleteFunc(slots, (*slot).empty)) >= n {
		return false, err
	}
	l, err := p.lease(ctx, want, p.takeEmpty)
	if err != nil {
		return false, err
	}
	return true, errors.Join(l.Ready(ctx), l.Release(ctx, Done{Untouched: true}))
}

// takeEmpty locks a slot that has no files.
func (p *Pool) takeEmpty(gitops.Hash) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	slots, err := p.slots()
	if err != nil {
		return nil, err
	}
	return p.takeAny(slots, (*slot).empty)
}
