package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/gitops"
)

// Snapshot stores the user's files as a tree: staged, unstaged and untracked
// work, but not ignored files or installed packages. It works on a copy of their
// index and changes nothing of theirs. A clean checkout gives the tree of head.
func Snapshot(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold ...func(string) string) (Captured, error) { // TRANSITIONAL
	if len(withhold) > 0 && withhold[0] != nil {
		return SnapshotWithout(ctx, repo, head, withhold[0])
	}
	return SnapshotWithout(ctx, repo, head, func(string) string { return "" })
}

// SnapshotWithout is Snapshot without the untracked files for which withhold
// gives a reason. Their content never reaches git's objects, which commands can read.
func SnapshotWithout(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold func(name string) (why string)) (Captured, error) {
	captured, err := despitePruning(repo, head, func() (Captured, error) { return snapshot(ctx, repo, head, withhold) })
	if err != nil {
		return Captured{}, fmt.Errorf("cannot take a snapshot of the uncommitted changes: %w", err)
	}
	return captured, nil
}

func snapshot(ctx context.Context, repo *gitops.Repo, head gitops.Hash, withhold func(string) string) (Captured, error) {
	scratch, err := os.MkdirTemp("", "git-baton-")
	if err != nil {
		return Captured{}, err
	}
	defer os.RemoveAll(scratch)
	index := repo.IndexCopy(filepath.Join(scratch, "index"))
	err = copyIndex(repo.IndexFile(), index.File)
	if errors.Is(err, fs.ErrNotExist) {
		// Nothing was ever checked out, as after `git clone --no-checkout`.
		commit, err := repo.ReadCommit(head)
		if err != nil {
			return Captured{}, err
		}
		return Captured{Tree: commit.Tree}, nil
	}
	if err != nil {
		return Captured{}, err
	}

	survey, err := index.Uncommitted(ctx)
	if err != nil {
		return Captured{}, err
	}
	if len(survey.Untracked) > 0 {
		folders, err := index.UntrackedFolders(ctx)
		if err != nil {
			return Captured{}, err
		}
		survey.Untracked = outside(survey.Untracked, installedAmong(repo.Dir, survey.Untracked, folders))
	}
	c := &changes{root: repo.Dir, survey: survey}
	var untracked []string
	for _, name := range survey.Untracked {
		if why := withhold(name); why != "" {
			c.left = append(c.left, Left{name, why})
		} else {
			untracked = append(untracked, name)
		}
	}
	if err := errors.Join(c.tracked(nil), c.untracked(untracked)); err != nil {
		return Captured{}, err
	}
	for _, entry := range survey.Submodules {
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
	slices.Sort(c.add)
	tree, err := c.write(ctx, index)
	return Captured{Tree: tree, Left: c.left}, err
}
