package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Snapshot stores the user's files as a tree: staged, unstaged and untracked
// work, but not ignored files or installed packages. It works on a copy of their
// index and changes nothing of theirs. A clean checkout gives the tree of head.
//
// An untracked file is left out if withhold, which may be nil, gives a reason.
// Its content never reaches git's objects, which commands can read.
func Snapshot(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold func(name string) (why string)) (Captured, error) {
	captured, err := storedSnapshot(ctx, repo, head, withhold)
	if err != nil {
		return Captured{}, fmt.Errorf("cannot take a snapshot of the uncommitted changes: %w", err)
	}
	return captured, nil
}

// storedSnapshot takes the snapshot again if a pruning gc has removed a part of it.
func storedSnapshot(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold func(string) string) (captured Captured, err error) {
	base, err := repo.ReadCommit(head)
	if err != nil {
		return Captured{}, err
	}
	if !disk.Exists(repo.IndexFile()) {
		// Nothing was ever checked out, as after `git clone --no-checkout`.
		return Captured{Tree: base.Tree}, nil
	}
	for range storeTries {
		captured, err = snapshot(ctx, repo, base.Tree, withhold)
		if err != nil {
			break
		}
		repo.AwaitPruning()
		err = repo.CheckStored(base.Tree, captured.Tree)
		if !errors.Is(err, gitops.ErrNotFound) {
			break
		}
	}
	return captured, err
}

func snapshot(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold func(string) string) (Captured, error) {
	scratch, err := os.MkdirTemp("", "git-baton-")
	if err != nil {
		return Captured{}, err
	}
	defer os.RemoveAll(scratch)
	index := repo.IndexCopy(filepath.Join(scratch, "index"))
	if err := copyIndex(repo.IndexFile(), index.File); err != nil {
		return Captured{}, err
	}

	status, err := index.Uncommitted(ctx)
	if err != nil {
		return Captured{}, err
	}
	if len(status.Untracked) > 0 {
		folders, err := index.UntrackedFolders(ctx)
		if err != nil {
			return Captured{}, err
		}
		status.Untracked = outside(status.Untracked, installedAmong(repo.Dir, status.Untracked, folders))
	}
	if withhold == nil {
		withhold = func(string) string { return "" }
	}
	c := &changes{root: repo.Dir, status: status}
	var untracked []string
	for _, name := range status.Untracked {
		if why := withhold(name); why != "" {
			c.left = append(c.left, Left{name, why})
		} else {
			untracked = append(untracked, name)
		}
	}
	if err := errors.Join(c.tracked(nil), c.untracked(untracked)); err != nil {
		return Captured{}, err
	}
	for _, entry := range status.Submodules {
		module := repo.Submodule(ctx, entry.Path)
		if module == nil {
			continue
		}
		c.add = append(c.add, entry.Path) // the commit it is at
		dirty, err := module.HasEdits(ctx)
		if err != nil {
			return Captured{}, err
		}
		if dirty {
			c.left = append(c.left, Left{entry.Path, whySubmodule})
		}
	}
	if c.empty() && index.KnownToHold(head) {
		return Captured{Tree: head, Left: c.left}, nil
	}
	slices.Sort(c.add)
	tree, err := c.write(ctx, index)
	return Captured{Tree: tree, Left: c.left}, err
}
