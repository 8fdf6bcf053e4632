package deps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Seal ends the open layer of owner, if it has one, and adds it to its layers.
// The commands must have ended and the overlays be unmounted. After a kill at
// any moment, another process may call it for the same worktree.
//
// It takes back the edits that [Store.Patched] finds.
//
// It takes the dependency folders out of the worktree. Of one that git no longer
// ignores, it leaves what the step wrote, and reports that the files changed.
func (s *Store) Seal(ctx context.Context, owner string, worktree *gitops.Index) (changed bool, err error) {
	r, err := s.record(owner)
	if err != nil || r.Open == "" && len(r.Spans) == 0 {
		return false, err
	}
	if r.Open == "" { // only file tools have written
		return false, s.update(owner, func(r *record) { r.Spans = nil })
	}
	var sealed []string
	if disk.IsDir(worktree.Root()) {
		sealed, changed, err = s.seal(ctx, owner, r, worktree)
	}
	// A layer that cannot be sealed is given up: the next attempt has another worktree.
	err = errors.Join(err, s.update(owner, func(r *record) { *r = record{Layers: append(r.Layers, sealed...)} }))
	if err == nil && len(sealed) == 0 {
		err = disk.RemoveAll(filepath.Join(s.dir, r.Open))
	}
	if err != nil {
		return changed, fmt.Errorf("store the changes to the dependency folders: %w", err)
	}
	return changed, nil
}

// seal returns the layer's name, unless there is nothing in it.
func (s *Store) seal(ctx context.Context, owner string, r record, worktree *gitops.Index) (sealed []string, changed bool, err error) {
	if len(r.Spans) > 0 {
		// Collecting changes the times by which edits are known, so they are recorded first.
		if r.Patched, err = s.Patched(ctx, owner, worktree); err != nil {
			return nil, false, err
		}
		if err := s.update(owner, func(saved *record) { saved.Spans, saved.Patched = nil, r.Patched }); err != nil {
			return nil, false, err
		}
	}
	name := r.Open
	l, err := s.load(name, sealedFile)
	if errors.Is(err, fs.ErrNotExist) {
		l, err = s.collect(ctx, name, worktree)
	}
	if err != nil {
		return nil, false, err
	}
	changed, err = l.clear(ctx, worktree)
	if err == nil {
		err = l.takeBack(r.Patched)
	}
	if err != nil || l.empty() {
		return nil, changed, err
	}
	return []string{name}, changed, disk.RemoveAll(filepath.Join(l.dir, "scratch"))
}

// collect finds the step's changes, and seals its layer.
func (s *Store) collect(ctx context.Context, name string, worktree *gitops.Index) (*layer, error) {
	l, err := s.load(name, openFile)
	if err != nil {
		return nil, err
	}
	made, err := s.newFolders(ctx, l, worktree)
	if err != nil {
		return nil, err
	}
	for _, f := range made {
		l.Folders = append(l.Folders, f)
		if err := l.fillIfMoved(ctx, filepath.Join(worktree.Root(), f.Path)); err != nil {
			return nil, err
		}
	}
	for n, f := range l.Folders {
		if err := l.collectFolder(worktree.Root(), n); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return l, l.save(sealedFile)
}

// newFolders returns the dependency folders that the step made itself.
func (s *Store) newFolders(ctx context.Context, l *layer, worktree *gitops.Index) (made []folder, err error) {
	ignored, err := uncommitted(ctx, worktree)
	if err != nil {
		return nil, err
	}
	found, err := s.pick(worktree.Root(), ignored, l.Named)
	for _, path := range found {
		overlaps := func(f folder) bool { return disk.Within(path, f.Path) || disk.Within(f.Path, path) }
		if isDirBelow(worktree.Root(), path) && !slices.ContainsFunc(l.Folders, overlaps) && !slices.ContainsFunc(made, overlaps) {
			made = append(made, folder{Path: path, NeverCommitted: IsInstalled(filepath.Join(worktree.Root(), path))})
		}
	}
	return made, err
}

// fillIfMoved puts the files of an overlay in dir, if that is its mount point
// under a new name. Renaming a package takes its node_modules along.
func (l *layer) fillIfMoved(ctx context.Context, dir string) error {
	now, err := stateOf(dir, fs.ModeDir)
	if err != nil {
		return err
	}
	n := slices.IndexFunc(l.Folders, func(f folder) bool { return f.MountPoint == now })
	if n < 0 {
		return nil
	}
	return append(stack{l.changes(n)}, l.Folders[n].Lower...).copyTo(ctx, dir)
}

// collectFolder leaves the step's own files as they are, so it can be repeated.
func (l *layer) collectFolder(root string, n int) error {
	f, target, changes := &l.Folders[n], l.target(root, n), l.changes(n)
	present := disk.IsDir(target)
	if !f.outside() {
		present = isDirBelow(root, f.Path)
	}
	switch {
	case !f.Copy && (f.outside() || present && isEmpty(target)):
		// The overlay was there to the end, and has recorded the changes.
		if isEmpty(changes) {
			return os.RemoveAll(changes)
		}
		return nil
	case !present:
		f.Replaced = true
		return disk.RemoveAll(changes)
	}
	if err := disk.RemoveAll(changes); err != nil {
		return err
	}
	if !f.Copy {
		f.Replaced, f.Whole = true, true
		return nil
	}
	var before inventory
	if err := readJSON(l.scratch("inventory", n), &before); err != nil {
		return err
	}
	return before.recordChanges(target, changes)
}

// clear takes the layer's folders out of the worktree.
func (l *layer) clear(ctx context.Context, worktree *gitops.Index) (changed bool, err error) {
	present := slices.DeleteFunc(slices.Clone(l.Folders), func(f folder) bool { return f.outside() || !isDirBelow(worktree.Root(), f.Path) })
	notIgnored, err := unignored(ctx, worktree, present)
	if err != nil {
		return false, err
	}
	for n, f := range l.Folders {
		if f.outside() || !isDirBelow(worktree.Root(), f.Path) {
			continue
		}
		target, changes := l.target(worktree.Root(), n), l.changes(n)
		if f.Whole && !disk.IsDir(changes) {
			err = os.Rename(target, changes)
		} else {
			err = disk.RemoveAll(target)
		}
		if err == nil && notIgnored[f.Path] && disk.IsDir(changes) {
			err = stack{changes}.copyTo(ctx, target)
		}
		if err != nil {
			return false, err
		}
	}
	return len(notIgnored) > 0, nil
}

func (l *layer) empty() bool {
	for n, f := range l.Folders {
		if f.Replaced || disk.IsDir(l.changes(n)) {
			return false
		}
	}
	return true
}

func isEmpty(dir string) bool {
	entries, _ := os.ReadDir(dir) // nothing can be had from one that is gone or closed
	return len(entries) == 0
}
