package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unicode"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Draft stands in for a worktree that is not checked out. It is a folder that
// gets each file when a tool first asks for it. Git writes those files and takes
// them back, through an index that holds little else, so they are exactly a checkout's.
//
// Whatever a draft cannot do, or fails at, is an [errors.ErrUnsupported]: the
// caller then has the worktree checked out, and asks that.
type Draft struct {
	// slot lies inside the worktree's own, and is laid out like it. Its record
	// lists the files that were written, for whoever finds them after a kill.
	slot *slot
	// warm says that the worktree has files, which makes its checkout quick.
	warm bool

	mu        sync.Mutex
	opened    bool
	selection *gitops.Selection
	// folds says that names which differ may be one file.
	folds bool
	// indexed are the tree's entries that git is shown: those that were asked
	// for, and the .gitattributes and .gitignore above them.
	indexed map[string]gitops.Entry
	brought map[string]bool
	// captured says that nothing was written since a capture.
	captured bool
}

const attributesFile, ignoreFile = ".gitattributes", ".gitignore"

func (s *slot) draftDir() string { return filepath.Join(s.dir, "draft") }

// newDraft returns the draft of the slot's claim, with nothing in it.
func (s *slot) newDraft() *Draft {
	inner := &slot{pool: s.pool, dir: s.draftDir(), git: s.pool.repo.Untrusted(filepath.Join(s.draftDir(), "work"), s.git.GitDir)}
	inner.record = record{Tree: s.Tree, Claim: &claim{Always: s.Claim.Always}}
	return &Draft{slot: inner, indexed: map[string]gitops.Entry{}, brought: map[string]bool{}}
}

// writtenDraft returns the draft that another process has written in, or nil.
func (s *slot) writtenDraft() *Draft {
	if !s.Claim.Ready.IsZero() {
		return nil
	}
	d := s.newDraft()
	if d.slot.load(); d.slot.Claim == nil {
		return nil
	}
	d.opened = true
	return d
}

// forgetDraft removes the draft's record, after which its files count for nothing.
func (s *slot) forgetDraft() error {
	file := filepath.Join(s.draftDir(), recordFile)
	return errors.Join(os.RemoveAll(file+".new"), os.RemoveAll(file))
}

// removeDraft starts with the record: after a kill, that would name files which are gone.
func (s *slot) removeDraft() error {
	if err := s.forgetDraft(); err != nil {
		return err
	}
	return disk.RemoveAll(s.draftDir())
}

// unsupported marks an error as one that a checkout would not have, or would explain.
func unsupported(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w in a draft: %w", errors.ErrUnsupported, err)
}

// locked runs f alone, in a draft that has what every worktree starts with.
func (d *Draft) locked(ctx context.Context, f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.opened {
		if err := d.open(ctx); err != nil {
			return unsupported(err)
		}
	}
	if !disk.IsDir(d.Dir()) {
		return unsupported(errDeleted(d.Dir()))
	}
	return unsupported(f())
}

func (d *Draft) open(ctx context.Context) error {
	s, repo := d.slot, d.slot.pool.repo
	if err := d.readSelection(); err != nil {
		return err
	}
	if err := os.MkdirAll(d.Dir(), 0o777); err != nil {
		return err
	}
	ignoreCase, err := repo.ConfigBool("core.ignorecase")
	if err != nil {
		return err
	}
	d.folds = ignoreCase || disk.Exists(filepath.Join(s.dir, "WORK"))
	if err := d.bring(ctx, s.Claim.Always, false); err != nil {
		return err
	}
	err = s.addUntracked(func(name string) error {
		way, err := d.way(name)
		if n := len(way); n > 0 && way[n-1].Mode == gitops.ModeSymlink && way[n-1].Path != name {
			return fmt.Errorf("%s lies beyond a link", name)
		}
		return errors.Join(err, d.bring(ctx, []string{name}, true))
	})
	d.opened = err == nil
	return err
}

func (d *Draft) readSelection() error {
	sparse, err := d.slot.pool.sparse()
	if err == nil {
		d.selection, err = d.slot.pool.repo.Selection(sparse, d.slot.Claim.Always)
	}
	return err
}

// Dir is the folder that holds the files which were brought or written.
func (d *Draft) Dir() string { return d.slot.git.Dir }

// Bring puts in Dir what the worktree has at name and on the way there, as far
// as the first link. A folder comes empty, and a submodule whole.
func (d *Draft) Bring(ctx context.Context, name string) error {
	return d.locked(ctx, func() error { return d.bring(ctx, []string{name}, false) })
}

// bring is Bring for many names. With rules, the .gitignore of each folder comes too.
func (d *Draft) bring(ctx context.Context, names []string, rules bool) error {
	var files []string
	for _, name := range names {
		way, err := d.way(name)
		if err != nil {
			return err
		}
		for _, entry := range way {
			if rules && entry.Mode == gitops.ModeDir {
				files = append(files, path.Join(entry.Path, ignoreFile))
			}
			if entry.Mode != gitops.ModeDir && entry.Mode != gitops.ModeSubmodule {
				files = append(files, entry.Path)
			} else if err := d.bringFolder(ctx, entry); err != nil {
				return err
			}
		}
	}
	return d.checkOut(ctx, files)
}

func (d *Draft) bringFolder(ctx context.Context, entry gitops.IndexEntry) error {
	if d.brought[entry.Path] {
		return nil
	}
	err := os.MkdirAll(d.slot.path(entry.Path), 0o777)
	if err == nil && entry.Mode == gitops.ModeSubmodule {
		err = d.slot.layOutModules(ctx, "", []gitops.IndexEntry{entry}, false)
	}
	d.brought[entry.Path] = err == nil
	return err
}

// checkOut writes those of files that are indexed, selected and not there yet.
func (d *Draft) checkOut(ctx context.Context, files []string) error {
	slices.Sort(files)
	files = slices.DeleteFunc(slices.Compact(files), func(name string) bool {
		return d.brought[name] || !d.indexed[name].Exists() || !d.selection.Has(name)
	})
	if len(files) == 0 {
		return nil
	}
	index, err := d.index()
	if err != nil {
		return err
	}
	if err := index.CheckOut(ctx, files); err != nil {
		return err
	}
	for _, name := range files {
		d.brought[name] = true
	}
	return nil
}

// index writes the draft's index anew.
func (d *Draft) index() (*gitops.Index, error) {
	index := d.slot.index()
	return index, index.Write(sortedEntries(d.indexed), d.selection)
}

func sortedEntries(byPath map[string]gitops.Entry) []gitops.IndexEntry {
	entries := make([]gitops.IndexEntry, 0, len(byPath))
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		entries = append(entries, gitops.IndexEntry{Entry: byPath[name], Path: name})
	}
	return entries
}

// way returns the root, and then all that a checkout has on the way to name and
// at it. It follows no link and enters no submodule. What it passes is indexed.
func (d *Draft) way(name string) ([]gitops.IndexEntry, error) {
	if !gitops.Trackable(name) {
		return nil, nil
	}
	if err := d.indexRules(name); err != nil {
		return nil, err
	}
	at := gitops.IndexEntry{Entry: gitops.Entry{Mode: gitops.ModeDir, Hash: d.slot.tree()}, Path: "."}
	way := []gitops.IndexEntry{at}
	for at.Mode == gitops.ModeDir {
		if at.Path == name {
			return way, nil
		}
		part, _, _ := strings.Cut(strings.TrimPrefix(name, at.Path+"/"), "/")
		next, err := d.child(at, part)
		if err != nil || !next.Exists() {
			return way, err
		}
		at, way = next, append(way, next)
	}
	d.indexed[at.Path] = at.Entry
	return way, nil
}

// indexRules indexes the rules of the tree's folders at and above name. Git
// follows them for a new file even where a sparse checkout lacks their folder.
func (d *Draft) indexRules(name string) error {
	dir := "."
	for part := range strings.SplitSeq("./"+name, "/") {
		dir = path.Join(dir, part)
		for _, file := range []string{path.Join(dir, attributesFile), path.Join(dir, ignoreFile)} {
			entry, err := d.slot.pool.repo.Lookup(d.slot.tree(), file)
			if err != nil {
				return err
			}
			if entry.IsFile() || entry.Mode == gitops.ModeSymlink {
				d.indexed[file] = entry
			}
		}
	}
	return nil
}

// child returns what a checkout has of the tree's entry called name in dir, if anything.
func (d *Draft) child(dir gitops.IndexEntry, name string) (gitops.IndexEntry, error) {
	entry, err := d.slot.pool.repo.Lookup(dir.Hash, name)
	if err == nil && d.folds {
		err = d.checkSpelling(dir, name, entry.Exists())
	}
	if err != nil {
		return gitops.IndexEntry{}, err
	}
	child := gitops.IndexEntry{Entry: entry, Path: path.Join(dir.Path, name)}
	if present, err := d.present(child); err != nil || !present {
		return gitops.IndexEntry{}, err
	}
	return child, nil
}

// checkSpelling refuses a name that the file system might take for another of the tree's.
func (d *Draft) checkSpelling(dir gitops.IndexEntry, name string, exists bool) error {
	siblings, err := d.slot.pool.repo.ReadTree(dir.Hash)
	accented := strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
	for other := range siblings {
		if other != name && (strings.EqualFold(other, name) || accented && !exists) {
			return fmt.Errorf("%s may be another spelling of %s", name, other)
		}
	}
	return err
}

// present reports whether a checkout has an entry. It has a folder only for a file in it.
func (d *Draft) present(entry gitops.IndexEntry) (bool, error) {
	switch {
	case entry.Mode != gitops.ModeDir:
		return entry.Exists() && d.selection.Has(entry.Path), nil
	case d.selection == nil || d.brought[entry.Path]:
		return entry.Hash != gitops.EmptyTree(), nil
	case !d.selection.MayHaveIn(entry.Path):
		return false, nil
	}
	children, err := d.slot.pool.repo.ReadTree(entry.Hash)
	for name, child := range children {
		if present, err := d.present(gitops.IndexEntry{Entry: child, Path: path.Join(entry.Path, name)}); present || err != nil {
			return present, err
		}
	}
	return false, err
}

// at returns the tree's entry at name, if a checkout has it.
func (d *Draft) at(name string) (gitops.IndexEntry, error) {
	way, err := d.way(name)
	if n := len(way); err == nil && n > 0 && way[n-1].Path == name {
		return way[n-1], nil
	}
	return gitops.IndexEntry{}, err
}

// Tracks reports whether name is a file of the tree.
func (d *Draft) Tracks(ctx context.Context, name string) (tracked bool, err error) {
	err = d.locked(ctx, func() error {
		entry, err := d.at(name)
		tracked = entry.Exists() && entry.Mode != gitops.ModeDir
		return err
	})
	return tracked, err
}

// Unbrought returns what a folder of the worktree holds and Dir may lack, and
// for each name whether it is a folder.
func (d *Draft) Unbrought(ctx context.Context, dir string) (map[string]bool, error) {
	names := map[string]bool{}
	return names, d.locked(ctx, func() error {
		folder, err := d.at(dir)
		if err != nil {
			return err
		}
		children, err := d.slot.pool.repo.ReadTree(folder.Subtree())
		for name, child := range children {
			present, err := d.present(gitops.IndexEntry{Entry: child, Path: path.Join(dir, name)})
			if err != nil {
				return err
			}
			if present {
				names[name] = child.Mode == gitops.ModeDir || child.Mode == gitops.ModeSubmodule
			}
		}
		return err
	})
}
