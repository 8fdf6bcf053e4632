package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Writing records that a file is about to be written in Dir.
func (d *Draft) Writing(ctx context.Context, name string) error {
	return d.locked(ctx, func() error {
		way, err := d.way(name)
		if err != nil {
			return err
		}
		// New attributes must not apply to the files that are brought later.
		ordinary := len(way) > 0 && way[len(way)-1].Mode != gitops.ModeSubmodule && d.selection.Has(name) &&
			!strings.EqualFold(path.Base(name), attributesFile) && !d.slot.pool.keeps(path.Dir(name))
		if !ordinary {
			return fmt.Errorf("%s is no ordinary file", name)
		}
		if err := d.bring(ctx, []string{name}, true); err != nil {
			return err
		}
		d.captured = false
		return d.slot.noteWritten(name)
	})
}

// wrote reports whether Writing was told of name.
func (d *Draft) wrote(name string) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Contains(d.slot.Claim.Written, name)
}

// written returns the files that were written and are there.
func (d *Draft) written() (names []string, err error) {
	if len(d.slot.Claim.Written) > 0 && !disk.IsDir(d.Dir()) {
		return nil, errDeleted(d.Dir())
	}
	c := changes{root: d.Dir()}
	for _, name := range d.slot.Claim.Written {
		info, err := c.lstat(name)
		if err != nil {
			return nil, err
		}
		if storable(info) {
			names = append(names, name)
		}
	}
	return names, nil
}

// capture returns the tree with the written files. If it cannot take them all,
// it is not whole, and it is for a worktree to keep and name the rest.
func (d *Draft) capture(ctx context.Context) (tree gitops.Hash, whole bool, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	tree = d.slot.tree()
	written, err := d.written()
	if err != nil || len(written) == 0 {
		d.captured = err == nil
		return tree, true, err
	}
	c, index, err := d.changes(ctx, written)
	if err != nil {
		return tree, false, err
	}
	if err := index.Update(ctx, c.add, nil); err != nil {
		return tree, false, err
	}
	stored, err := index.Entries()
	if err != nil {
		return tree, false, err
	}
	edits := gitops.Edits{}
	for _, name := range c.add {
		if stored[name].Exists() {
			edits[name] = stored[name]
		}
	}
	tree, err = d.slot.pool.repo.EditTree(tree, edits)
	d.captured = err == nil && len(edits) == len(written)
	return tree, d.captured, err
}

// changes sorts out which of the written files belong in the tree, as a capture
// of the worktree would, and returns the index that they are to be added to.
func (d *Draft) changes(ctx context.Context, written []string) (*changes, *gitops.Index, error) {
	c := &changes{root: d.Dir()}
	if d.selection == nil { // a draft that was found after a kill has not read it
		if err := d.readSelection(); err != nil {
			return nil, nil, err
		}
	}
	untracked := map[string]bool{}
	for _, name := range written {
		way, err := d.way(name)
		if err != nil || len(way) == 0 {
			return nil, nil, errors.Join(err, fmt.Errorf("look for %s in the tree", name))
		}
		last := way[len(way)-1].Path
		if last == name {
			c.add = append(c.add, name)
			continue
		}
		// A scan names the outermost folder that is new.
		outermost, _, _ := strings.Cut(strings.TrimPrefix(name, last+"/"), "/")
		c.status.Untracked = append(c.status.Untracked, path.Join(last, outermost))
		untracked[name] = true
	}
	index, err := d.index()
	if err != nil {
		return nil, nil, err
	}
	fresh, err := d.slot.newFiles(ctx, c, nil, nil)
	if err != nil {
		return nil, nil, err
	}
	return c, index, c.untracked(slices.DeleteFunc(fresh, func(name string) bool { return !untracked[name] }))
}

// handOver copies the written files into the worktree of s, which has just been
// checked out. The draft keeps them until the slot's record says that it is ready.
func (d *Draft) handOver(s *slot) error {
	written, err := d.written()
	if err != nil || len(written) == 0 {
		return err
	}
	s.scanned, s.Claim.Written = time.Time{}, written
	root, err := os.OpenRoot(s.git.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range written {
		content, err := os.ReadFile(d.slot.path(name))
		if err == nil {
			err = errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.WriteFile(name, content, 0o666))
		}
		if err != nil {
			return fmt.Errorf("carry the edit of %s over: %w", name, err)
		}
	}
	return nil
}
