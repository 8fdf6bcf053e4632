package worktree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"

	"golang.org/x/sync/semaphore"
)

var errEnded = errors.New("the worktree's lease has ended")

func errDeleted(dir string) error {
	return fmt.Errorf("the worktree %s was deleted while in use; resume the run to do the step again", dir)
}

// Lease is one step's hold on a worktree. It ends with Release or Leave.
//
// The worktree gets its branch with Enter and its files with Ready. Until then a
// [Draft] may stand in for them, so a step that needs few files pays for few.
type Lease struct {
	slot      *slot
	owner     string
	inherited bool   // from a process that is gone
	held      string // the slot's tree until this lease

	enter   func() error
	entered atomic.Bool

	// drafting is shared by those who use the draft, and taken to end it.
	drafting sync.RWMutex
	draft    *Draft
	ready    atomic.Bool

	// turn guards the slot and what follows. A checkout holds it for long.
	turn     *semaphore.Weighted
	begun    bool  // a checkout has been started
	failure  error // of the checkout
	captured bool  // since the files were last laid out
	isolated bool  // the private git directory is written for those files
	ended    bool
}

func newLease(ctx context.Context, s *slot) *Lease {
	l := &Lease{slot: s, owner: s.Claim.Owner, turn: semaphore.NewWeighted(1)}
	l.enter = sync.OnceValue(func() error {
		l.entered.Store(true)
		return s.enter(ctx)
	})
	return l
}

// Dir is the worktree's root.
func (l *Lease) Dir() string { return l.slot.git.Dir }

// Git is the worktree as a checkout.
func (l *Lease) Git() *gitops.Checkout { return l.slot.git }

// Index is the worktree's index that no command can write.
func (l *Lease) Index() *gitops.Index { return l.slot.index() }

// Owner is the Want's.
func (l *Lease) Owner() string { return l.owner }

// Enter has git know the worktree, on its branch. It writes none of its files.
func (l *Lease) Enter() error { return l.explain(l.enter()) }

func (l *Lease) explain(err error) error {
	if err != nil {
		return fmt.Errorf("cannot prepare the worktree %s: %w", l.Dir(), err)
	}
	return nil
}

// HoldDraft returns the draft, which lasts until release is called. It is nil if
// the worktree is checked out, or cannot be entered. Its holder must not call Ready.
func (l *Lease) HoldDraft() (draft *Draft, release func()) {
	l.drafting.RLock()
	if l.draft == nil || l.enter() != nil {
		l.drafting.RUnlock()
		return nil, nil
	}
	return l.draft, l.drafting.RUnlock
}

// CheckedOut reports whether the worktree has been given its files.
func (l *Lease) CheckedOut() bool { return l.ready.Load() }

// Ready checks the worktree out, unless it is, with all that was written in its
// draft. If ctx ends that, a later call begins again.
func (l *Lease) Ready(ctx context.Context) error {
	if l.CheckedOut() {
		return nil
	}
	if l.turn.Acquire(ctx, 1) != nil {
		return context.Cause(ctx)
	}
	defer l.turn.Release(1)
	switch {
	case l.ended:
		return errEnded
	case l.CheckedOut() || l.failure != nil || l.inherited && l.draft == nil:
		return l.failure
	}
	err := l.explain(l.checkOut(ctx))
	if ctx.Err() == nil {
		l.failure = err
	}
	return err
}

func (l *Lease) checkOut(ctx context.Context) error {
	s := l.slot
	if err := l.enter(); err != nil {
		return err
	}
	l.begun = true
	s.pool.checkouts.Add(1)
	defer s.pool.checkouts.Add(-1)
	if err := s.prepare(ctx, l.held); err != nil {
		s.scanned = time.Time{}
		return err
	}
	l.drafting.Lock()
	defer l.drafting.Unlock()
	draft := l.draft
	if draft != nil {
		if err := draft.handOver(s); err != nil {
			return err
		}
	}
	if err := s.ready(); err != nil {
		return err
	}
	l.draft = nil
	l.ready.Store(true)
	// The record of a draft must not be taken for work while a Load is under way.
	err := s.forgetDraft()
	if err == nil && draft != nil && draft.captured && len(s.Claim.Written) > 0 {
		_, err = s.capture(context.WithoutCancel(ctx)) // Hide and Load rely on the last capture
	}
	return err
}

// locked runs f alone.
func (l *Lease) locked(f func(*slot) error) error {
	_ = l.turn.Acquire(context.Background(), 1) // that context never ends
	defer l.turn.Release(1)
	if l.ended {
		return errEnded
	}
	return f(l.slot)
}

// Capture stores the worktree's files as a tree, whatever has become of its
// HEAD and .git file; its index counts only for ignored files. It leaves the
// files there and may be repeated. A worktree that never became ready gives the
// tree it was to hold, with what was written in its draft.
func (l *Lease) Capture(ctx context.Context) (Captured, error) {
	tree, drafted, whole := l.captureDraft(ctx)
	if whole {
		return Captured{Tree: tree}, nil
	}
	if drafted {
		if err := l.Ready(ctx); err != nil {
			return Captured{}, err
		}
	}
	return l.captureCheckout(ctx)
}

func (l *Lease) captureDraft(ctx context.Context) (tree gitops.Hash, drafted, whole bool) {
	l.drafting.RLock()
	defer l.drafting.RUnlock()
	if l.draft == nil {
		return tree, false, false
	}
	tree, whole, err := l.draft.capture(ctx)
	return tree, true, whole && err == nil // the worktree's capture will say what is wrong
}

func (l *Lease) captureCheckout(ctx context.Context) (captured Captured, err error) {
	err = l.locked(func(s *slot) error {
		captured.Tree = s.tree()
		if s.Claim.Ready.IsZero() {
			return nil
		}
		if !disk.IsDir(s.git.Dir) || !disk.Exists(s.index().File) {
			if !l.inherited {
				return errDeleted(s.git.Dir)
			}
			captured.Left = []Left{{".", "the worktree was deleted, with any edits under way"}}
			return nil
		}
		captured, err = s.capture(ctx)
		if err != nil && ctx.Err() == nil && grantAccess(s.git.Dir) {
			captured, err = s.capture(ctx)
		}
		if err != nil {
			return fmt.Errorf("cannot capture the worktree %s: %w", s.git.Dir, err)
		}
		l.captured = true
		return nil
	})
	return captured, err
}

// Load, after a Capture, makes the worktree hold tree instead. Ignored files
// and those that the capture left stay, since the step goes on.
func (l *Lease) Load(ctx context.Context, tree gitops.Hash) error {
	if err := l.Ready(ctx); err != nil {
		return err
	}
	return l.locked(func(s *slot) error {
		if tree == s.tree() && !s.Claim.Ready.IsZero() {
			return nil
		}
		l.captured, l.isolated = false, false
		if err := s.reload(ctx, tree); err != nil {
			return fmt.Errorf("cannot update the worktree %s: %w", s.git.Dir, err)
		}
		return nil
	})
}

// Done says how a lease ends.
type Done struct {
	Untouched    bool        // nothing wrote in the worktree
	KeepBranchAt gitops.Hash // where to leave the branch; zero deletes it
}

// Release returns the worktree to the pool, even if ctx has ended. If the lease
// was captured, nothing may have written in it since. After an error the lease
// is left as by Leave.
func (l *Lease) Release(ctx context.Context, done Done) error {
	return l.locked(func(s *slot) error {
		l.ended = true
		if l.begun && !done.Untouched && !l.captured {
			s.scanned = time.Time{}
		}
		if err := l.release(context.WithoutCancel(ctx), done.KeepBranchAt); err != nil {
			return errors.Join(fmt.Errorf("cannot release the worktree %s: %w", s.git.Dir, err), s.lock.Unlock())
		}
		return s.pool.hold(s)
	})
}

func (l *Lease) release(ctx context.Context, keepAt gitops.Hash) error {
	s := l.slot
	if l.inherited || l.entered.Load() {
		if err := s.vacate(ctx); err != nil {
			return err
		}
	}
	if err := errors.Join(s.leaveBranch(keepAt), s.removeDraft()); err != nil {
		return err
	}
	if !l.begun && !l.inherited {
		s.Tree = l.held
	}
	s.Claim, s.Used = nil, time.Now()
	return s.save()
}

// leaveBranch moves the claim's branch to keepAt, or deletes it.
func (s *slot) leaveBranch(keepAt gitops.Hash) error {
	if s.Claim.Branch == "" {
		return nil
	}
	// Where the branch could not be made, as when its name is taken, deleting it fails too.
	at, err := s.pool.repo.ReadRef(s.Claim.Branch)
	if err != nil || at == keepAt {
		return err
	}
	return s.pool.repo.MoveRef(s.Claim.Branch, at, keepAt)
}

// vacate takes the worktree off its branch, and drops what the step left beside its files.
func (s *slot) vacate(ctx context.Context) error {
	if err := errors.Join(s.moveLeft(), s.dropPrivateGit()); err != nil {
		return err
	}
	if s.movedByUser() || !s.git.Registered() {
		return nil
	}
	if err := s.git.ClearState(); err != nil {
		return err
	}
	commit := s.commit()
	if _, err := s.pool.repo.Size(commit); err != nil {
		return nil //nolint:nilerr // a commit that is gone cannot be returned to
	}
	return s.pool.repo.Detach(ctx, s.git, commit)
}

// Leave unlocks the worktree but keeps it as it is, for [Pool.Abandoned]: the
// same state as after the process is killed.
func (l *Lease) Leave() {
	_ = l.locked(func(s *slot) error { // at worst the lock lasts until this process ends
		l.ended = true
		return s.lock.Unlock()
	})
}

// Redate dates every tracked file now, except those in the Always folders, so
// that build output from elsewhere is older than all of them. Edits made so far
// are still captured. Nothing may write in the worktree meanwhile.
func (l *Lease) Redate(ctx context.Context) error {
	if err := l.Ready(ctx); err != nil {
		return err
	}
	return l.locked(func(s *slot) error {
		s.scanned = time.Time{}
		if err := s.redate(ctx, s.index(), "", time.Now()); err != nil {
			return fmt.Errorf("cannot date the files of %s: %w", s.git.Dir, err)
		}
		return s.ready()
	})
}

func (s *slot) redate(ctx context.Context, index *gitops.Index, dir string, to time.Time) error {
	modules, err := index.Redate(ctx, to, func(name string) bool { return dir == "" && disk.Within(name, s.Claim.Always...) })
	if err != nil {
		return err
	}
	for _, module := range modules {
		inner := path.Join(dir, module.Path)
		index := s.moduleIndex(ctx, inner)
		if index == nil || !disk.Exists(index.File) || disk.Resolve(s.path(inner)) != s.path(inner) || !disk.IsDir(s.path(inner)) {
			continue
		}
		if err := s.redate(ctx, index, inner, to); err != nil {
			return err
		}
	}
	return nil
}
