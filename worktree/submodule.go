package worktree

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// A submodule is laid out as plain files, straight from the objects of the
// user's copy, through an index of our own. That takes no network and no
// configuration, and leaves no git directory where an agent could edit it.

func (s *slot) modulesDir() string { return filepath.Join(s.dir, "modules") }

func (s *slot) moduleIndexFile(dir string) string {
	return filepath.Join(s.modulesDir(), fmt.Sprintf("%x", sha256.Sum256([]byte(dir))))
}

// moduleIndex is nil unless the user has populated the submodule at dir.
func (s *slot) moduleIndex(ctx context.Context, dir string) *gitops.Index {
	module := s.pool.repo.Submodule(ctx, dir)
	if module == nil {
		return nil
	}
	return module.Untrusted(s.path(dir), module.GitDir).PrivateIndex(s.moduleIndexFile(dir), false)
}

// layOutModules makes each submodule below parent hold exactly its commit, or
// nothing if the user does not have that commit. In a worktree that is in use,
// it skips those with edits.
func (s *slot) layOutModules(ctx context.Context, parent string, modules []gitops.IndexEntry, inUse bool) error {
	for _, module := range modules {
		dir := path.Join(parent, module.Path)
		if inUse && s.edited(dir) {
			continue
		}
		file, index := s.moduleIndexFile(dir), s.moduleIndex(ctx, dir)
		if index == nil || !index.HasCommit(ctx, module.Hash) {
			if err := errors.Join(disk.RemoveAll(file), disk.RemoveAll(s.path(dir)), realDir(s.path(dir))); err != nil {
				return err
			}
			continue
		}
		if err := errors.Join(realDir(s.modulesDir()), realDir(s.path(dir)), disk.RemoveAll(s.path(dir+"/.git")), disk.RemoveAll(file+".lock")); err != nil {
			return err
		}
		if err := index.Reset(ctx, module.Hash); err != nil {
			return fmt.Errorf("submodule %s: %w", dir, err)
		}
		scan, err := index.Scan(ctx)
		if err == nil && !inUse {
			err = removeUntracked(ctx, index, module.Hash, scan)
		}
		if err == nil {
			err = s.layOutModules(ctx, dir, scan.Submodules, inUse)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// edited reports whether the last capture left something in the submodule at dir.
func (s *slot) edited(dir string) bool {
	return slices.ContainsFunc(s.Claim.Aside, func(left string) bool { return disk.Within(left, dir) })
}

// dropModules removes the submodules that tree lacks. Git would leave their
// files behind, and the next capture take them for new ones.
func (s *slot) dropModules(ctx context.Context, tree gitops.Hash) error {
	if !disk.Exists(s.modulesDir()) {
		return nil
	}
	scan, err := s.index().Scan(ctx)
	if err != nil {
		return err
	}
	for _, module := range scan.Submodules {
		entry, err := s.pool.repo.Lookup(tree, module.Path)
		if err == nil && entry.Mode != gitops.ModeSubmodule && !s.edited(module.Path) {
			err = disk.RemoveAll(s.path(module.Path))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// moduleEdits lists what was changed or added in the submodules below parent.
func (s *slot) moduleEdits(ctx context.Context, parent string, modules []gitops.IndexEntry) ([]string, error) {
	var edits []string
	for _, module := range modules {
		dir := path.Join(parent, module.Path)
		if !disk.IsDir(s.path(dir)) {
			continue
		}
		index := s.moduleIndex(ctx, dir)
		if index == nil || !disk.Exists(index.File) {
			if entries, _ := os.ReadDir(s.path(dir)); len(entries) > 0 {
				edits = append(edits, dir)
			}
			continue
		}
		status, err := index.Uncommitted(ctx)
		if err != nil {
			return nil, err
		}
		c := changes{root: index.Root(), status: status}
		if err := c.tracked(s.untouched(ctx, index)); err != nil {
			return nil, err
		}
		for _, name := range slices.Concat(c.add, c.remove, status.Untracked) {
			edits = append(edits, path.Join(dir, strings.TrimSuffix(name, "/")))
		}
		inner, err := s.moduleEdits(ctx, dir, status.Submodules)
		if err != nil {
			return nil, err
		}
		edits = append(edits, inner...)
	}
	return slices.DeleteFunc(edits, func(name string) bool { return slices.Contains(s.Copied, name) }), nil
}
