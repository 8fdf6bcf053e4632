package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"gitbaton/gitops"
)

// maxNewFile is the size above which a new file is not committed: hosts refuse
// a history that holds one.
const maxNewFile = 100 << 20

// Why a path is not in a captured tree.
const (
	whyLarge      = "a new file over 100 MB"
	whyRepository = "a nested git repository"
	whySubmodule  = "an edit inside a submodule"
	whyName       = "a name that git refuses"
)

// Captured is a folder's files as a tree.
type Captured struct {
	Tree gitops.Hash
	Left []Left
}

// Left is a path that belongs to the work and is not in the tree.
type Left struct {
	Path string
	Why  string
}

// keptAt follows the reason in a Why, with the place that the path is moved to.
const keptAt = "; kept at "

// Reason is Why without where the path is kept.
func (l Left) Reason() string {
	reason, _, _ := strings.Cut(l.Why, keptAt)
	return reason
}

// changes sorts out how a folder differs from its index.
type changes struct {
	root        string
	status      gitops.Status
	add, remove []string
	left        []Left
	opened      []string // tracked files that have become folders
}

// lstat gives nil for a path that is gone, or lies beyond a link.
func (c *changes) lstat(name string) (fs.FileInfo, error) {
	if dir := path.Dir(name); dir != "." {
		if info, err := c.lstat(dir); info == nil || !info.IsDir() {
			return nil, err
		}
	}
	info, err := os.Lstat(filepath.Join(c.root, name))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return info, err
}

func storable(info fs.FileInfo) bool {
	return info != nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0)
}

// tracked adds or removes the tracked paths that differ. It skips the files for
// which unchanged, if it is not nil, is true.
func (c *changes) tracked(unchanged func(gitops.IndexEntry, fs.FileInfo) bool) error {
	for _, entry := range c.status.Modified {
		info, err := c.lstat(entry.Path)
		switch {
		case err != nil:
			return err
		case !storable(info):
			c.remove = append(c.remove, entry.Path)
			if info != nil && info.IsDir() {
				c.opened = append(c.opened, entry.Path)
			}
		case unchanged == nil || !unchanged(entry, info):
			c.add = append(c.add, entry.Path)
		}
	}
	for _, module := range c.status.Submodules {
		info, err := c.lstat(module.Path)
		switch {
		case err != nil:
			return err
		case storable(info):
			c.add = append(c.add, module.Path)
		case info == nil:
			c.remove = append(c.remove, module.Path)
		}
	}
	return nil
}

// untracked adds new files. A name that ends in a slash is a repository.
func (c *changes) untracked(names []string) error {
	for _, name := range names {
		name, repository := strings.CutSuffix(name, "/")
		info, err := c.lstat(name)
		switch {
		case err != nil:
			return err
		case repository:
			c.left = append(c.left, Left{name, whyRepository})
		case !storable(info):
		case info.Size() > maxNewFile:
			c.left = append(c.left, Left{name, whyLarge})
		case !gitops.Trackable(name) || !info.Mode().IsRegular() && strings.EqualFold(path.Base(name), ".gitmodules"):
			c.left = append(c.left, Left{name, whyName})
		default:
			c.add = append(c.add, name)
		}
	}
	return nil
}

func (c *changes) empty() bool { return len(c.add)+len(c.remove) == 0 }

func (c *changes) write(ctx context.Context, index *gitops.Index) (gitops.Hash, error) {
	if err := index.Update(ctx, c.add, c.remove); err != nil {
		return gitops.Hash{}, err
	}
	return index.WriteTree(ctx)
}
