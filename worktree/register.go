package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"gitbaton/gitops/disk"
)

const (
	adminPrefix = "baton-"
	// originFile, in a pool, names the repository's git directory.
	originFile = "repository"
)

var errMoved = errors.New("it was moved out of the pool")

func workDir(pool string, n int) string { return filepath.Join(pool, strconv.Itoa(n), "work") }

// adminDir is git's folder for a slot. Its name follows from the slot, so it is
// known before git makes it and is never learnt from a .git file.
func (p *Pool) adminDir(pool string, n int) string {
	return filepath.Join(p.repo.CommonDir, "worktrees", fmt.Sprintf("%s%s-%d", adminPrefix, filepath.Base(pool), n))
}

// movedByUser reports that the user has made the slot's worktree their own, with
// `git worktree move`.
func (s *slot) movedByUser() bool {
	dir, err := s.git.RegisteredDir()
	return err == nil && !disk.Within(dir, s.dir) && disk.Exists(dir)
}

// exclusively runs a change to the repository's list of worktrees. Git dies on
// meeting an entry that another git is half-way through making.
func (p *Pool) exclusively(ctx context.Context, change func() error) error {
	dir := filepath.Join(p.repo.CommonDir, "baton")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "worktrees.lock"))
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return fmt.Errorf("lock the list of worktrees: %w", err)
	}
	return errors.Join(change(), lock.Unlock())
}

// register makes the slot's folder a worktree that git knows, and leaves the
// files in it alone.
func (s *slot) register(ctx context.Context) error {
	if s.movedByUser() {
		return errMoved
	}
	if err := realDir(s.git.Dir); err != nil {
		return err
	}
	if s.git.Registered() {
		return s.git.Relink()
	}
	return s.pool.exclusively(ctx, func() error {
		if err := s.forget(); err != nil {
			return err
		}
		return s.pool.repo.AddWorktree(ctx, s.git, s.commit(), s.dir)
	})
}

func (s *slot) forget() error { return s.pool.repo.ForgetWorktree(s.git) }

// remove deletes the slot and git's entry for it. `git worktree prune` would
// also drop the user's worktrees that lie on an unmounted disk.
func (s *slot) remove(ctx context.Context) error {
	if err := s.pool.exclusively(ctx, s.forget); err != nil {
		return err
	}
	return disk.RemoveAll(s.dir)
}

// createDir creates the pool's folder, out of the former one if the repository
// has moved, so that the work of killed steps moves with it.
func (p *Pool) createDir() error {
	origin := filepath.Join(p.dir, originFile)
	if disk.Exists(origin) {
		return nil
	}
	return p.exclusively(context.Background(), func() error {
		if former := p.former(); former != "" && !disk.Exists(p.dir) {
			if err := p.adopt(former); err != nil {
				return fmt.Errorf("move the pool from %s: %w", former, err)
			}
		}
		if err := os.MkdirAll(p.dir, 0o700); err != nil {
			return err
		}
		return os.WriteFile(origin, []byte(p.repo.CommonDir), 0o600)
	})
}

// former finds the pool that the repository had before it moved. A copy of a
// repository has the same entries, but its original is still in place.
func (p *Pool) former() string {
	entries, _ := os.ReadDir(filepath.Join(p.repo.CommonDir, "worktrees"))
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), adminPrefix)
		key, _, _ := strings.Cut(rest, "-")
		pool := filepath.Join(filepath.Dir(p.dir), key)
		if origin, err := os.ReadFile(filepath.Join(pool, originFile)); ours && err == nil && !disk.Exists(string(origin)) {
			return pool
		}
	}
	return ""
}

func (p *Pool) adopt(former string) error {
	if err := os.Rename(former, p.dir); err != nil {
		return err
	}
	slots, err := p.slots()
	if err != nil {
		return err
	}
	for _, s := range slots {
		old := p.repo.Linked(workDir(former, s.number), p.adminDir(former, s.number))
		if dir, err := old.RegisteredDir(); err != nil || dir != old.Dir {
			continue
		}
		if err := errors.Join(os.Rename(old.GitDir, s.git.GitDir), realDir(s.git.Dir), s.git.Relink()); err != nil {
			return err
		}
	}
	return nil
}
