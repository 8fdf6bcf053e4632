package step

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops/trace"
	"gitbaton/worktree"
)

// idleAfter is how long a request must be with the model before checkouts that
// may never be needed are begun. Until then they would compete with work that is.
const idleAfter = 100 * time.Millisecond

// workAhead prepares worktrees while the step is with the model, until stop is
// called: the step's own if it may come to need one, and then those of later
// steps. If the step's own fails, it tells fail, and stop returns the error.
func (t *attempt) workAhead(ctx context.Context, fail func(error)) (stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	t.idle = time.NewTimer(idleAfter)
	t.idle.Stop() // until a request is made
	var failure error
	var working sync.WaitGroup
	working.Go(func() {
		if err := t.prepareAhead(ctx); err != nil && ctx.Err() == nil {
			failure = err
			fail(err)
		}
	})
	return func() error {
		cancel()
		working.Wait()
		return failure
	}
}

func (t *attempt) prepareAhead(ctx context.Context) error {
	r, own := t.runner, t.runner.needsCheckout(t.spec.Step)
	// A reviewer's message holds the change, so it often calls no tool at all.
	if r.Options.Review && !own {
		return nil
	}
	if err := t.files.lease.Enter(); err != nil {
		return notCheckedOut(err)
	}
	select {
	case <-ctx.Done():
		return nil
	case <-t.idle.C:
	}
	// Only a checkout's index keeps `git gc` off a tree that no commit has.
	if start := t.files.start; own || start != t.spec.Base.Tree && start != t.prior.Commit.Tree {
		if err := t.files.lease.ReadyAhead(ctx); err != nil {
			return notCheckedOut(err)
		}
	}
	if r.Options.Review {
		return nil // whether its later steps run depends on what is found
	}
	who := owner{Run: r.Run.ID, Shard: r.Run.Trail.Shard, Step: t.id, Scratch: true}
	want := worktree.Want{Commit: t.spec.Base.Hash, Owner: who.String()}
	if err := r.Worktrees.Pool.Stock(ctx, want, r.checkoutsAfter(t.id.Position())); err != nil {
		trace.Printf("pool", "no worktree for later steps: %v", err) // they will try for themselves
	}
	return nil
}

// needsCheckout is false for a step that can only read.
func (r *Runner) needsCheckout(step *chains.Step) bool {
	if step.Sh != "" || len(step.Verify) > 0 {
		return true
	}
	agent, err := r.agentOf(step)
	return err == nil && agent.CanWrite()
}

// checkoutsAfter returns the most checkouts that the chain will use at once
// after the entry that holds position.
func (r *Runner) checkoutsAfter(position chains.Position) int {
	entries := r.Run.Chain.Entries
	done := min(trail.EntryOf(position), len(entries))
	return min(r.mostAtOnce(entries[done:]), r.Settings.Run.Concurrency)
}

// mostAtOnce leaves aside the entries that may be skipped.
func (r *Runner) mostAtOnce(entries []chains.Entry) (most int) {
	for position, entry := range chains.Walk("", entries) {
		n := len(slices.DeleteFunc(entry.Slots(position), func(slot chains.Slot) bool { return !r.needsCheckout(slot.Step) }))
		switch {
		case entry.When != nil:
			continue
		case entry.Loop != nil:
			n = r.mostAtOnce(entry.Loop.Entries)
		case entry.Group != nil:
			n = min(n, cmp.Or(entry.Group.Concurrency, n))
		case entry.FanOut != nil:
			n *= max(entry.FanOut.Concurrency, 1)
		}
		most = max(most, n)
	}
	return most
}
