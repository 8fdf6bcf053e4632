package worktree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"gitbaton/gitops"
)

const (
	// fewFiles are quicker to bring than to choose among.
	fewFiles = 64
	// maxUnknown bounds the files that a search brings without knowing that they
	// match. Beyond it a checkout, which later steps reuse, is the better buy.
	maxUnknown = 2000
	// maxFetched takes its place in a partial clone, where a checkout fetches all
	// that it lacks at once and a draft would fetch file by file.
	maxFetched = 8
)

// Files is [gitops.Checkout.Files] of the worktree. It brings the submodules that it names.
func (d *Draft) Files(ctx context.Context, name string) (files []string, err error) {
	err = d.locked(ctx, func() error {
		tracked, err := d.list(ctx, name)
		if err != nil {
			return err
		}
		if err := d.bring(ctx, append(submodules(tracked), name), true); err != nil {
			return err
		}
		index, err := d.index()
		if err != nil {
			return err
		}
		if files, err = index.Files(ctx, name); err != nil {
			return err
		}
		// The index holds rules that lie outside the sparse set.
		files = slices.DeleteFunc(files, func(name string) bool { return d.indexed[name].Exists() })
		for _, entry := range tracked {
			if entry.Mode != gitops.ModeSubmodule {
				files = append(files, entry.Path)
			}
		}
		return nil
	})
	return files, err
}

// list returns the files, links and submodules that a checkout has at or below name.
func (d *Draft) list(ctx context.Context, name string) ([]gitops.IndexEntry, error) {
	entry, err := d.at(name)
	if err != nil || !entry.Exists() {
		return nil, err
	}
	if entry.Mode != gitops.ModeDir {
		return []gitops.IndexEntry{entry}, nil
	}
	entries, err := d.slot.pool.repo.ListTree(ctx, entry.Hash, name)
	return slices.DeleteFunc(entries, func(entry gitops.IndexEntry) bool {
		// Git reads these from its index, even outside the sparse set.
		if path.Base(entry.Path) == attributesFile {
			d.indexed[entry.Path] = entry.Entry
		}
		return !d.selection.Has(entry.Path)
	}), err
}

func submodules(entries []gitops.IndexEntry) (names []string) {
	for _, entry := range entries {
		if entry.Mode == gitops.ModeSubmodule {
			names = append(names, entry.Path)
		}
	}
	return names
}

// Grep is [gitops.Checkout.Grep] of the worktree, with Dir as its root. It may
// pass over the files that wants refuses.
//
// It brings the files that may match and searches Dir, in rounds of growing
// size, since the caller seldom wants all of many matches.
func (d *Draft) Grep(ctx context.Context, g gitops.Grep, wants func(string) bool, each func(gitops.GrepLine) bool) error {
	var pending []string
	err := d.locked(ctx, func() (err error) {
		pending, err = d.mayMatch(ctx, g, wants)
		return err
	})
	if err != nil {
		return err
	}
	from, enough := "", false
	for size := fewFiles; !enough; size *= 4 {
		round := pending[:min(size, len(pending))]
		pending = pending[len(round):]
		if err := d.locked(ctx, func() error { return d.bring(ctx, round, true) }); err != nil {
			return err
		}
		err := d.slot.git.Grep(ctx, g, func(line gitops.GrepLine) bool {
			if len(pending) > 0 && line.Path >= pending[0] {
				return false
			}
			enough = line.Path >= from && !each(line)
			return !enough
		})
		if err != nil || len(pending) == 0 {
			return err
		}
		from = pending[0]
	}
	return nil
}

// mayMatch returns, sorted, all the tracked files that a search could find, and
// brings the submodules that it enters.
func (d *Draft) mayMatch(ctx context.Context, g gitops.Grep, wants func(string) bool) ([]string, error) {
	tracked, err := d.list(ctx, g.Path)
	if err != nil {
		return nil, err
	}
	links := d.slot.pool.repo.WritesLinks()
	var files []gitops.IndexEntry
	var names []string
	for _, entry := range tracked {
		if (entry.IsFile() || entry.Mode == gitops.ModeSymlink && !links) && wants(entry.Path) {
			files = append(files, entry)
		}
	}
	modules := submodules(tracked)
	if d.warm && (len(files) > fewFiles || len(modules) > 0) {
		return nil, errors.New("the worktree has most of these files")
	}
	if len(files) > fewFiles || d.slot.pool.repo.IsPartial() {
		names, err = d.narrow(ctx, g, tracked, files)
	} else {
		for _, file := range files {
			names = append(names, file.Path)
		}
	}
	if err != nil {
		return nil, err
	}
	return names, d.bring(ctx, append(modules, g.Path), true)
}

// twinCache holds the twins of the folder that was searched last. Its lock also
// keeps searches apart, each of which uses every core and holds a list of all files.
type twinCache struct {
	mu    sync.Mutex
	tree  gitops.Hash
	dir   string
	twins *gitops.Twins
}

// narrow drops those of files whose twins in the user's checkout do not match.
// tracked is all that lies at g's path.
func (d *Draft) narrow(ctx context.Context, g gitops.Grep, tracked, files []gitops.IndexEntry) ([]string, error) {
	repo, cache := d.slot.pool.repo, &d.slot.pool.twins
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.tree != d.slot.tree() || cache.dir != g.Path {
		cache.tree, cache.dir, cache.twins = d.slot.tree(), g.Path, repo.Twins(tracked)
	}
	index, err := d.index()
	if err != nil {
		return nil, err
	}
	matching, unknown, err := cache.twins.Search(ctx, g, files, index)
	if err != nil && d.slot.git.Grep(ctx, g, func(gitops.GrepLine) bool { return false }) != nil {
		return nil, nil //nolint:nilerr // the pattern is at fault, as the search proper will say
	}
	limit := maxUnknown
	if repo.IsPartial() {
		limit = maxFetched
	}
	if err == nil && len(unknown) > limit {
		err = fmt.Errorf("%d files differ from the user's", len(unknown))
	}
	return slices.Sorted(slices.Values(append(matching, unknown...))), err
}
