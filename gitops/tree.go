package gitops

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Mode is the kind of a tree's entry.
type Mode = filemode.FileMode

// The modes that git knows.
const (
	ModeFile       = filemode.Regular
	ModeExecutable = filemode.Executable
	ModeSymlink    = filemode.Symlink
	ModeDir        = filemode.Dir
	ModeSubmodule  = filemode.Submodule
)

// Entry is what a tree holds at a path. Its zero value is nothing.
type Entry struct {
	Mode Mode
	Hash Hash
}

// Exists reports whether there is anything.
func (e Entry) Exists() bool { return !e.Hash.IsZero() }

// IsFile reports whether it is a plain file: no link, folder or submodule.
func (e Entry) IsFile() bool { return e.Mode.IsRegular() || e.Mode == ModeExecutable }

// Subtree returns the folder's tree, or zero if it is not a folder.
func (e Entry) Subtree() Hash {
	if e.Mode != ModeDir {
		return Hash{}
	}
	return e.Hash
}

// EmptyTree returns the tree with no entries, which every repository has.
func EmptyTree() Hash { return plumbing.ComputeHash(plumbing.TreeObject, nil) }

// ReadTree returns a tree's entries by name. The zero Hash is an empty tree.
func (r *Repo) ReadTree(tree Hash) (map[string]Entry, error) {
	entries, err := r.cachedTree(tree)
	return maps.Clone(entries), err
}

// cachedTree is ReadTree for callers that do not change the map.
func (r *Repo) cachedTree(tree Hash) (map[string]Entry, error) {
	if entries, found := r.trees.get(tree); found {
		return entries, nil
	}
	return r.storedTree(tree)
}

// storedTree is cachedTree, but fails if the tree is gone.
func (r *Repo) storedTree(tree Hash) (map[string]Entry, error) {
	if entries, found := r.trees.get(tree); found {
		return entries, r.checkStored(tree)
	}
	if tree.IsZero() {
		return map[string]Entry{}, nil
	}
	content, err := r.read(plumbing.TreeObject, tree)
	if err != nil {
		return nil, err
	}
	entries, err := decodeTree(string(content))
	if err != nil {
		return nil, fmt.Errorf("decode the tree %s: %w", tree, err)
	}
	r.keepTree(tree, entries)
	return entries, nil
}

func (r *Repo) keepTree(tree Hash, entries map[string]Entry) {
	// A map takes the room of eight entries at least.
	const entrySize = 64
	r.trees.add(tree, entries, entrySize*max(len(entries), 8))
}

// Lookup returns what tree holds at a slash-separated path, following no link.
func (r *Repo) Lookup(tree Hash, name string) (Entry, error) {
	entry := Entry{Mode: ModeDir, Hash: tree}
	for part := range strings.SplitSeq(name, "/") {
		entries, err := r.cachedTree(entry.Subtree())
		if err != nil {
			return Entry{}, err
		}
		entry = entries[part]
	}
	return entry, nil
}

// ReadFile returns the content of a plain file in tree, as [Repo.ReadBlob] does, or ErrNotFound.
func (r *Repo) ReadFile(tree Hash, name string) ([]byte, error) {
	entry, err := r.Lookup(tree, name)
	if err != nil {
		return nil, err
	}
	if !entry.IsFile() {
		return nil, fmt.Errorf("%s: %w", name, ErrNotFound)
	}
	return r.ReadBlob(entry.Hash)
}

// Edits are new entries by path. A zero Entry removes its path. An edit below
// a folder applies on top of an edit of the folder itself.
type Edits map[string]Entry

// Put stores content and adds it to edits as a plain file.
func (r *Repo) Put(edits Edits, name string, content []byte) error {
	hash, err := r.WriteBlob(content)
	edits[name] = Entry{Mode: ModeFile, Hash: hash}
	return err
}

// EditTree returns tree with edits made. It reads and writes only the folders
// on their paths, so its cost does not grow with the repository.
func (r *Repo) EditTree(tree Hash, edits Edits) (Hash, error) {
	edited, err := r.editTree(tree, edits)
	if err == nil && edited.IsZero() {
		return r.write(plumbing.TreeObject, nil)
	}
	return edited, err
}

func (r *Repo) editTree(tree Hash, edits Edits) (Hash, error) {
	entries, err := r.ReadTree(tree)
	if err != nil {
		return Hash{}, err
	}
	changed := false
	set := func(name string, entry Entry) {
		changed = changed || entries[name] != entry
		entries[name] = entry
	}
	below := map[string]Edits{}
	for name, entry := range edits {
		first, rest, nested := strings.Cut(name, "/")
		if first == "" || first == "." || first == ".." || strings.EqualFold(first, ".git") || strings.ContainsRune(first, 0) {
			return Hash{}, fmt.Errorf("%q cannot be part of a path in git", first)
		}
		if !nested {
			set(name, entry)
			continue
		}
		if below[first] == nil {
			below[first] = Edits{}
		}
		below[first][rest] = entry
	}
	for name, inner := range below {
		subtree, err := r.editTree(entries[name].Subtree(), inner)
		if err != nil {
			return Hash{}, err
		}
		if !subtree.IsZero() {
			set(name, Entry{Mode: ModeDir, Hash: subtree})
		} else if entries[name].Mode == ModeDir {
			set(name, Entry{})
		}
	}
	if !changed {
		return tree, nil
	}
	maps.DeleteFunc(entries, func(_ string, e Entry) bool { return !e.Exists() })
	if len(entries) == 0 {
		return Hash{}, nil
	}
	written, err := r.write(plumbing.TreeObject, encodeTree(entries))
	if err == nil {
		r.keepTree(written, entries)
	}
	return written, err
}

// Change is a path at which two trees differ. Neither side is a folder.
type Change struct {
	Path     string
	Old, New Entry
}

// Changes compares two trees, either of which may be zero, and opens only the
// folders that differ. A rename is a removal and an addition.
func (r *Repo) Changes(from, to Hash) ([]Change, error) {
	return changesBetween(r.cachedTree, from, to)
}

// treeReader returns a tree's entries, which must not be changed.
type treeReader func(Hash) (map[string]Entry, error)

func changesBetween(read treeReader, from, to Hash) ([]Change, error) {
	var changes []Change
	err := compare(read, "", from, to, &changes)
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Path, b.Path) })
	return changes, err
}

func compare(read treeReader, dir string, from, to Hash, changes *[]Change) error {
	if from == to {
		return nil
	}
	before, err := read(from)
	if err != nil {
		return err
	}
	after, err := read(to)
	if err != nil {
		return err
	}
	var differing []string
	for name := range before {
		if !after[name].Exists() {
			differing = append(differing, name)
		}
	}
	for name, entry := range after {
		if entry.Exists() && before[name] != entry {
			differing = append(differing, name)
		}
	}
	for _, name := range differing {
		change := Change{Path: path.Join(dir, name), Old: leaf(before[name]), New: leaf(after[name])}
		if change.Old != change.New {
			*changes = append(*changes, change)
		}
		if err := compare(read, change.Path, before[name].Subtree(), after[name].Subtree(), changes); err != nil {
			return err
		}
	}
	return nil
}

func leaf(e Entry) Entry {
	if e.Mode == ModeDir {
		return Entry{}
	}
	return e
}
