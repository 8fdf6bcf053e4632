// Package worktree keeps a pool of linked worktrees for a repository: it leases
// one to a step, drafts it or makes it hold exactly a tree, captures what the
// step left in it as a new tree, and takes it back.
package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/ignore"

	"golang.org/x/sync/semaphore"
)

const (
	// maxIdle bounds the worktrees that Close leaves for later runs.
	maxIdle = 16

	// holdTime is how long a released worktree stays locked by this process, and
	// how long a scan of it is trusted. Steps that follow each other quickly
	// need no scan; after a slow one, the scan runs while the model is asked.
	holdTime = time.Second
)

// Options say where a pool lives and what its worktrees hold beyond their tree.
type Options struct {
	State string   // git-baton's state folder
	Keep  []string // the folders of dependencies, as patterns of .gitignore
	Copy  []string // globs of ignored files to copy from the user's checkout
}

// Pool is a repository's worktrees. Goroutines and processes may share it.
type Pool struct {
	repo    *gitops.Repo
	options Options
	dir     string
	keep    ignore.Matcher
	keepErr error
	create  func() error
	sparse  func() (gitops.Sparse, error)
	// privateTemplate is read once, so all steps of a run see the same refs.
	privateTemplate func() (*gitops.PrivateTemplate, error)
	twins           twinCache
	ahead           *semaphore.Weighted // see [Lease.ReadyAhead]
	checkouts       atomic.Int32        // under way

	mu     sync.Mutex
	held   []*slot // released lately and still locked, oldest first
	grown  bool    // this process has added a worktree
	closed bool
}

// Open returns the repository's pool. It writes nothing.
func Open(repo *gitops.Repo, options Options) *Pool {
	p := &Pool{repo: repo, options: options, ahead: semaphore.NewWeighted(1)}
	p.dir = poolDir(options.State, repo.CommonDir)
	p.keep, p.keepErr = ignore.Compile(options.Keep)
	p.create = sync.OnceValue(p.createDir)
	p.sparse = sync.OnceValues(repo.Sparse)
	p.privateTemplate = sync.OnceValues(func() (*gitops.PrivateTemplate, error) {
		return repo.PrivateTemplate(context.Background())
	})
	return p
}

// poolDir is keyed by the state folder too, because the key also names the
// worktrees inside the repository, where two users' pools must not meet.
func poolDir(state, commonDir string) string {
	if abs, err := filepath.Abs(state); err == nil {
		state = disk.Resolve(abs)
	}
	key := sha256.Sum256([]byte(state + "\x00" + commonDir))
	return filepath.Join(state, "worktrees", fmt.Sprintf("%x", key[:6]))
}

// Dir is the folder that holds all of the pool's worktrees.
func (p *Pool) Dir() string { return p.dir }

// keeps reports whether dir is a folder of dependencies, or lies in one.
func (p *Pool) keeps(dir string) bool { return p.keep.Match(dir, true) }

// Want describes the worktree that a step needs.
type Want struct {
	Commit gitops.Hash // the branch starts here
	Tree   gitops.Hash // the files to hold; zero means the commit's
	Branch gitops.Ref
	// Unlisted makes the branch only in the private git directory, so that the
	// user's `git push --all` cannot publish it.
	Unlisted bool
	Owner    string   // opaque; survives a crash, see [Pool.Abandoned]
	Always   []string // folders present and captured even if ignored or outside the sparse set
}

// Lease reserves a worktree and returns at once. ctx is that of [Lease.Enter].
func (p *Pool) Lease(ctx context.Context, want Want) (*Lease, error) {
	return p.lease(ctx, want, p.take)
}

func (p *Pool) lease(ctx context.Context, want Want, take func(tree gitops.Hash) (*slot, error)) (*Lease, error) {
	if p.keepErr != nil {
		return nil, fmt.Errorf("keep, under [worktree] in baton.toml: %w", p.keepErr)
	}
	for _, dir := range want.Always {
		if !filepath.IsLocal(dir) {
			return nil, fmt.Errorf("the folder %q lies outside the worktree", dir)
		}
	}
	if err := p.create(); err != nil {
		return nil, fmt.Errorf("cannot make the worktree pool: %w; set XDG_STATE_HOME to a folder you can write to", err)
	}
	if want.Tree.IsZero() {
		commit, err := p.repo.ReadCommit(want.Commit)
		if err != nil {
			return nil, err
		}
		want.Tree = commit.Tree
	}
	s, err := take(want.Tree)
	if err != nil {
		return nil, fmt.Errorf("reserve a worktree: %w", err)
	}
	held := s.Tree
	s.Claim = &claim{Owner: want.Owner, Branch: want.Branch, Unlisted: want.Unlisted, Commit: want.Commit.String()}
	for _, dir := range want.Always {
		s.Claim.Always = append(s.Claim.Always, filepath.ToSlash(filepath.Clean(dir)))
	}
	s.Tree, s.Used = want.Tree.String(), time.Now()
	if err := errors.Join(disk.RemoveAll(s.draftDir()), s.save()); err != nil {
		return nil, errors.Join(fmt.Errorf("record the lease of %s: %w", s.git.Dir, err), s.lock.Unlock())
	}
	l := newLease(ctx, s)
	l.held, l.draft = held, s.newDraft()
	l.draft.warm = s.hasFiles()
	return l, nil
}

// take locks the idle slot that is cheapest to bring to tree, or a new one.
func (p *Pool) take(tree gitops.Hash) (*slot, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	sameTree := func(s *slot) bool { return s.Tree == tree.String() && s.hasFiles() }
	if s := p.takeHeld(sameTree, (*slot).hasFiles); s != nil {
		return s, nil
	}
	slots, err := p.slots()
	if err != nil {
		return nil, err
	}
	if s, err := takeIdle(slots, sameTree, (*slot).hasFiles); s != nil || err != nil {
		return s, err
	}
	return p.takeAny(slots, func(*slot) bool { return true })
}

// takeAny locks a slot that suits, from those that exist or else a new one.
func (p *Pool) takeAny(slots []*slot, suits func(*slot) bool) (*slot, error) {
	if s := p.takeHeld(suits); s != nil {
		return s, nil
	}
	if s, err := takeIdle(slots, suits); s != nil || err != nil {
		return s, err
	}
	return p.grow(slots)
}

// takeHeld takes the held slot that was released last, of those that the earliest of suits accepts.
func (p *Pool) takeHeld(suits ...func(*slot) bool) *slot {
	for _, suit := range suits {
		for i, s := range slices.Backward(p.held) {
			if suit(s) {
				s.expiry.Stop()
				p.held = slices.Delete(p.held, i, i+1)
				return s
			}
		}
	}
	return nil
}

// takeIdle locks the first idle slot, of those that the earliest of suits accepts.
func takeIdle(slots []*slot, suits ...func(*slot) bool) (*slot, error) {
	for _, suit := range suits {
		for _, s := range slots {
			if s.Claim != nil || !suit(s) {
				continue
			}
			if ok, err := s.acquire((*slot).idle); ok || err != nil {
				return s, err
			}
		}
	}
	return nil, nil
}

// grow locks a slot that is not among those that exist.
func (p *Pool) grow(existing []*slot) (*slot, error) {
	p.grown = true
	for n := 1; ; n++ {
		if slices.ContainsFunc(existing, func(s *slot) bool { return s.number == n }) {
			continue
		}
		s := p.slot(n)
		if ok, err := s.acquire((*slot).idle); ok || err != nil {
			return s, err
		}
	}
}

// slots reads the pool without locking it, the most recently used first.
func (p *Pool) slots() ([]*slot, error) {
	entries, err := os.ReadDir(p.dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var slots []*slot
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil && entry.IsDir() {
			s := p.slot(n)
			s.load()
			slots = append(slots, s)
		}
	}
	slices.SortFunc(slots, func(a, b *slot) int { return b.Used.Compare(a.Used) })
	return slots, nil
}

// hold keeps a released slot locked for a moment, for this process's next step.
func (p *Pool) hold(s *slot) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return s.lock.Unlock()
	}
	p.held = append(p.held, s)
	s.expiry = time.AfterFunc(holdTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.held, s); i >= 0 {
			p.held = slices.Delete(p.held, i, i+1)
			_ = s.lock.Unlock() // at worst the lock lasts until this process ends
		}
	})
	return nil
}

// unlockHeld unlocks the slots that hold keeps.
func (p *Pool) unlockHeld() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var errs []error
	for _, s := range p.held {
		s.expiry.Stop()
		errs = append(errs, s.lock.Unlock())
	}
	p.held = nil
	return errors.Join(errs...)
}

// Close hands the idle worktrees back to other processes, and removes those
// beyond the pool's bound. Call it before closing the repository.
func (p *Pool) Close() error {
	p.mu.Lock()
	p.closed = true
	grown := p.grown
	p.mu.Unlock()
	if !grown {
		return p.unlockHeld()
	}
	_, err := p.Prune(context.Background(), maxIdle)
	// A pool that grows is a good moment to free the disk, and a rare one.
	_, orphansErr := p.PruneOrphans(OrphanOptions{})
	return errors.Join(err, orphansErr)
}
