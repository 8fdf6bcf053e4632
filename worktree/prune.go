package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gitbaton/gitops/disk"
)

// keepOrphanedWork is how long the pool of a repository that is gone keeps
// uncommitted work: the repository may have moved, or lie on an unmounted disk.
const keepOrphanedWork = 30 * 24 * time.Hour

// OrphanOptions say what PruneOrphans removes besides idle worktrees.
type OrphanOptions struct {
	// Before, unless zero, takes the place of the 30 days that work is kept for.
	Before time.Time
	// DryRun removes nothing.
	DryRun bool
}

// PruneOrphans removes the pools of other repositories that are no longer where
// they were, and returns how many worktrees that came to.
func (p *Pool) PruneOrphans(options OrphanOptions) (removed int, err error) {
	if _, err := p.existingSlots(); err != nil { // takes over this repository's former pool
		return 0, err
	}
	if options.Before.IsZero() {
		options.Before = time.Now().Add(-keepOrphanedWork)
	}
	root := filepath.Dir(p.dir)
	entries, err := os.ReadDir(root)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	var errs []error
	for _, entry := range entries {
		other := &Pool{repo: p.repo, dir: filepath.Join(root, entry.Name())}
		if !other.orphaned() {
			continue
		}
		count, err := other.pruneOrphaned(options)
		if err != nil {
			errs = append(errs, fmt.Errorf("remove the pool %s: %w", other.dir, err))
		}
		removed += count
	}
	return removed, errors.Join(errs...)
}

func (p *Pool) orphaned() bool {
	origin, err := os.ReadFile(filepath.Join(p.dir, originFile))
	if err != nil || len(origin) == 0 { // it is being made
		return false
	}
	_, err = os.Stat(string(origin))
	return errors.Is(err, fs.ErrNotExist)
}

func (p *Pool) pruneOrphaned(options OrphanOptions) (removed int, err error) {
	slots, err := p.slots()
	if err != nil {
		return 0, err
	}
	expired := func(s *slot) bool { return s.Claim == nil || s.Used.Before(options.Before) }
	removed, err = removeSlots(slots, expired, func(s *slot) error {
		if options.DryRun {
			return nil
		}
		return disk.RemoveAll(s.dir)
	})
	if err != nil || options.DryRun || removed < len(slots) {
		return removed, err
	}
	left, err := os.Stat(filepath.Join(p.dir, leftDir))
	if err != nil || left.ModTime().Before(options.Before) {
		return removed, disk.RemoveAll(p.dir)
	}
	entries, err := os.ReadDir(p.dir)
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != leftDir {
			err = errors.Join(err, disk.RemoveAll(filepath.Join(p.dir, entry.Name())))
		}
	}
	return removed, err
}

// Prune removes the idle worktrees beyond the keepIdle most recently used, and
// first those that have no files.
func (p *Pool) Prune(ctx context.Context, keepIdle int) (removed int, err error) {
	if err := p.unlockHeld(); err != nil {
		return 0, err
	}
	slots, err := p.existingSlots()
	if err != nil {
		return 0, err
	}
	idle := slices.DeleteFunc(slots, func(s *slot) bool { return !s.idle() })
	empty := slices.DeleteFunc(slices.Clone(idle), (*slot).hasFiles)
	idle = append(slices.DeleteFunc(idle, (*slot).empty), empty...)
	surplus := idle[min(max(keepIdle, 0), len(idle)):]
	return removeSlots(surplus, (*slot).idle, func(s *slot) error { return s.remove(ctx) })
}

// removeSlots calls remove, under its lock, for each slot that is free and suits.
func removeSlots(slots []*slot, suits func(*slot) bool, remove func(*slot) error) (removed int, err error) {
	for _, s := range slots {
		ok, err := s.acquire(suits)
		if err != nil {
			return removed, err
		}
		if !ok {
			continue
		}
		if err := errors.Join(remove(s), s.lock.Unlock()); err != nil {
			return removed, err
		}
		removed++
	}
	return removed, nil
}
