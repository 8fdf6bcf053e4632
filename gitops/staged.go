package gitops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
)

// Staged is what an index holds at a path.
type Staged struct {
	Entry
	// Skipped is set where git ignores the file, as outside a sparse checkout.
	Skipped bool
	// Assumed is the assume-unchanged bit.
	Assumed bool
	// Intended is set for the empty entry that `git add --intent-to-add` makes.
	Intended bool
	Unmerged bool
}

// With returns entry with the bits that the user has set on its path.
func (s Staged) With(entry Entry) Staged {
	if !entry.Exists() {
		return Staged{}
	}
	return Staged{Entry: entry, Skipped: s.Skipped, Assumed: s.Assumed}
}

// OwnIndex returns the checkout's own index. A sparse one is expanded until the
// user's next command, since git 2.39's update-index would add a path twice.
func (c *Checkout) OwnIndex() *Index {
	return &Index{File: c.IndexFile(), checkout: c, config: []string{"index.sparse=false"}}
}

// Staged returns the entries at paths, those above or below one of them, and
// every unmerged one.
func (x *Index) Staged(ctx context.Context, paths []string) (map[string]Staged, error) {
	out, err := x.git(ctx, call{args: []string{"ls-files", "-z", "-v", "--stage"}})
	if err != nil {
		return nil, err
	}
	staged := make(map[string]Staged, len(paths))
	for _, name := range paths {
		staged[name] = Staged{}
	}
	nests := Nesting(paths)
	for _, line := range splitZ(out) {
		// "H 100644 <hash> 0\t<path>", with the tag in lower case for assume-unchanged
		facts, name, _ := strings.Cut(line, "\t")
		unmerged := !strings.HasSuffix(facts, " 0")
		if _, wanted := staged[name]; !wanted && !unmerged && !nests(name) {
			continue
		}
		tag, rest, _ := strings.Cut(line, " ")
		entry, _, err := parseStageLine(rest)
		if err != nil {
			return nil, err
		}
		staged[name] = Staged{Entry: entry.Entry, Skipped: strings.EqualFold(tag, "S"), Assumed: tag != strings.ToUpper(tag), Unmerged: unmerged}
	}
	err = x.noteIntended(ctx, staged)
	return staged, err
}

// noteIntended tells which of the empty entries stand only for an intent to add.
// Git shows that by leaving them out of what would be committed.
func (x *Index) noteIntended(ctx context.Context, staged map[string]Staged) error {
	var empty []string
	emptyBlob := BlobHash(nil)
	for name, entry := range staged {
		if entry.Hash == emptyBlob && !entry.Unmerged {
			empty = append(empty, name)
		}
	}
	if len(empty) == 0 {
		return nil
	}
	out, err := x.git(ctx, call{args: []string{"diff-index", "--cached", "--ita-invisible-in-index", "--name-only", "-z", EmptyTree().String()}})
	if err != nil {
		return err
	}
	committed := splitZ(out)
	slices.Sort(committed)
	for _, name := range empty {
		entry := staged[name]
		_, found := slices.BinarySearch(committed, name)
		entry.Intended = !found
		staged[name] = entry
	}
	return nil
}

// Nesting returns a test for whether a path lies above or below one of paths.
// An index cannot hold both, and git drops the older entry silently.
func Nesting(paths []string) func(string) bool {
	files, folders := map[string]bool{}, disk.Parents(paths)
	for _, name := range paths {
		files[name] = true
	}
	return func(name string) bool {
		for i := range len(name) {
			if name[i] == '/' && files[name[:i]] {
				return true
			}
		}
		return folders[name]
	}
}

// Stage sets entries, all or none, and then their bits. It touches no file. A zero
// entry is removed, and an intended one needs its file to be there.
func (x *Index) Stage(ctx context.Context, entries map[string]Staged) error {
	if len(entries) == 0 {
		return nil
	}
	var lines, intended []string
	bits := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry := entries[name]
		if entry.Intended {
			intended, entry = append(intended, name), Staged{}
		}
		lines = append(lines, fmt.Sprintf("%o %s\t%s", uint32(entry.Mode), entry.Hash, name))
		if entry.Skipped && entry.Exists() {
			bits["--skip-worktree"] = append(bits["--skip-worktree"], name)
		}
		if entry.Assumed && entry.Exists() {
			bits["--assume-unchanged"] = append(bits["--assume-unchanged"], name)
		}
	}
	err := x.run(ctx, call{args: []string{"update-index", "-z", "--index-info"}, stdin: joinZ(lines)})
	if err == nil && len(intended) > 0 {
		add := []string{"add", "--intent-to-add", "--force", "--sparse", "--pathspec-file-nul", "--pathspec-from-file=-"}
		err = x.run(ctx, call{args: add, stdin: joinZ(intended)})
	}
	for bit, names := range bits {
		if err == nil {
			err = x.run(ctx, call{args: []string{"update-index", bit, "-z", "--stdin"}, stdin: joinZ(names)})
		}
	}
	return err
}

// Refresh notes which files match their entries, so that they look unchanged
// to scripts that only compare times. It is never needed for correctness.
func (x *Index) Refresh(ctx context.Context) {
	_ = x.run(ctx, call{args: []string{"update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"}})
}
