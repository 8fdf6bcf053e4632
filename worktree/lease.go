package worktree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"sync"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

var errEnded = errors.New("the worktree's lease has ended")

// Lease is one step's hold on a worktree. It ends with Release or Leave.
type Lease struct {
	slot      *slot
	owner     string
	inherited bool // from a process that is gone

	before record // the slot's, until this lease

	prepare  func() error
	decided  sync.Once // whether to prepare
	prepared chan struct{}
	// These are set before prepared closes.
	err    error // of the checkout
	unused bool  // the lease ended before anything needed its files

	mu       sync.Mutex
	captured bool // since the files were last laid out
	isolated bool // the private git directory is written for those files
	ended    bool
}

// Dir is the worktree's root.
func (l *Lease) Dir() string { return l.slot.git.Dir }

// Git is the worktree as a checkout.
func (l *Lease) Git() *gitops.Checkout { return l.slot.git }

// Index is the worktree's index that no command can write.
func (l *Lease) Index() *gitops.Index { return l.slot.index() }

// Owner is the Want's.
func (l *Lease) Owner() string { return l.owner }

// begin starts the checkout, unless it has been started or forgone.
func (l *Lease) begin() {
	l.decided.Do(func() {
		go func() {
			defer close(l.prepared)
			l.err = l.prepare()
		}()
	})
}

// forgo keeps a checkout that has not been started from ever starting.
func (l *Lease) forgo() {
	l.decided.Do(func() {
		l.err, l.unused = errEnded, !l.inherited
		close(l.prepared)
	})
}

// Ready checks the worktree out if need be, and waits until it holds its whole tree.
func (l *Lease) Ready(ctx context.Context) error {
	l.begin()
	select {
	case <-l.prepared:
		return l.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// locked runs f alone, once the checkout has ended one way or the other.
func (l *Lease) locked(f func(*slot) error) error {
	l.begin()
	<-l.prepared
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return errEnded
	}
	return f(l.slot)
}

// Capture stores the worktree's files as a tree, whatever has become of its
// HEAD and .git file; its index counts only for ignored files. It leaves the
// files there and may be repeated. A worktree that never became ready gives the
// tree it was to hold.
func (l *Lease) Capture(ctx context.Context) (captured Captured, err error) {
	err = l.locked(func(s *slot) error {
		captured.Tree = s.tree()
		if s.Claim.Ready.IsZero() {
			return nil
		}
		if !disk.IsDir(s.git.Dir) || !disk.Exists(s.index().File) {
			if !l.inherited {
				return fmt.Errorf("the worktree %s was deleted while in use; resume the run to do the step again", s.git.Dir)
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
	return l.locked(func(s *slot) error {
		if l.err != nil || (tree == s.tree() && !s.Claim.Ready.IsZero()) {
			return l.err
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
	l.forgo()
	return l.locked(func(s *slot) error {
		l.ended = true
		if !done.Untouched && !l.captured {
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
	if !l.unused {
		if err := s.vacate(ctx); err != nil {
			return err
		}
	}
	// Where the branch could not be made, as when its name is taken, deleting it fails too.
	at, err := s.pool.repo.ReadRef(s.Claim.Branch)
	if err == nil && at != keepAt {
		err = s.pool.repo.MoveRef(s.Claim.Branch, at, keepAt)
	}
	if err != nil {
		return err
	}
	s.Claim, s.Used = nil, time.Now()
	if l.unused {
		s.record = l.before
	}
	return s.save()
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
	l.forgo()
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
