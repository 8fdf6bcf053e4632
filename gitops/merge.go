package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"gitbaton/gitops/disk"
)

// Merged is the outcome of a three-way merge.
type Merged struct {
	// Tree holds conflict markers where there are conflicts that have any.
	Tree Hash
	// Labels follow the markers that open and close each of those conflicts.
	Labels []string
	// Unmerged are the index entries of the conflicts.
	Unmerged []UnmergedEntry
	// Conflicts are the unmerged paths. Some have no markers.
	Conflicts []string
	// Messages are git's descriptions of the conflicts.
	Messages []string
	// About holds the paths that each message is about, such as both new names
	// of a file that was renamed twice.
	About [][]string
}

// UnmergedEntry is one side's version of a conflicted path.
type UnmergedEntry struct {
	Entry
	Path  string
	Stage int
}

// The stages of an UnmergedEntry.
const (
	StageBase = iota + 1
	StageOurs
	StageTheirs
)

// Versions returns the unmerged entries by path, and then by stage.
func (m Merged) Versions() map[string]map[int]Entry {
	versions := map[string]map[int]Entry{}
	for _, unmerged := range m.Unmerged {
		if versions[unmerged.Path] == nil {
			versions[unmerged.Path] = map[int]Entry{}
		}
		versions[unmerged.Path][unmerged.Stage] = unmerged.Entry
	}
	return versions
}

// Names returns the conflicted paths, or git's words if it has named none.
func (m Merged) Names() []string {
	if len(m.Conflicts) == 0 {
		return m.Messages
	}
	return m.Conflicts
}

// Labelled reports whether text holds one of the Labels, as does the name that
// git gives to a file that is in a folder's way.
func (m Merged) Labelled(text string) bool {
	return slices.ContainsFunc(m.Labels, func(label string) bool { return strings.Contains(text, label) })
}

// Clean reports whether the merge had no conflict.
func (m Merged) Clean() bool { return len(m.Conflicts) == 0 && len(m.Messages) == 0 }

// MergeTrees merges the change from base to theirs into ours, touching no
// index and no working tree.
func (r *Repo) MergeTrees(ctx context.Context, base, ours, theirs Hash) (Merged, error) {
	switch {
	case base == ours:
		return Merged{Tree: theirs}, nil
	case base == theirs || ours == theirs:
		return Merged{Tree: ours}, nil
	}
	// Git 2.39 merges only commits and finds their base itself, so each tree
	// gets a commit. Fixed dates make the conflict markers' labels repeatable.
	var commits []Hash
	for _, tree := range []Hash{base, ours, theirs} {
		commit, err := r.write(plumbing.CommitObject, syntheticCommit(tree, commits[:min(1, len(commits))]))
		if err != nil {
			return Merged{}, err
		}
		commits = append(commits, commit)
	}
	scratch, err := r.attributesOf(base, ours, theirs)
	if scratch != "" {
		defer os.RemoveAll(scratch)
	}
	if err != nil {
		return Merged{}, fmt.Errorf("read the attributes for a merge: %w", err)
	}
	out, err := r.Linked(scratch, r.GitDir).git(ctx, call{
		args: []string{"merge-tree", "--write-tree", "-z", commits[1].String(), commits[2].String()},
		env:  []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "no-index")},
	})
	if err != nil && (!answeredNo(err) || len(out) == 0) {
		return Merged{}, err
	}
	fields := splitZ(out)
	if err == nil {
		return Merged{Tree: ParseHash(fields[0])}, nil
	}
	merged, err := parseConflicts(fields)
	if err != nil {
		return merged, err
	}
	merged.Labels = []string{commits[1].String(), commits[2].String()}
	err = r.addUnlistedPaths(&merged, ours)
	return merged, err
}

// addUnlistedPaths makes unmerged paths of the files in conflicts that git only
// describes, such as a file added to a folder that the other side split in two.
// They can then be shown and settled like any other.
func (r *Repo) addUnlistedPaths(merged *Merged, ours Hash) error {
	listed := merged.Versions()
	for i, about := range merged.About {
		if slices.ContainsFunc(about, func(name string) bool { return listed[name] != nil }) {
			continue
		}
		for _, name := range about {
			files, err := r.filesAt(merged.Tree, name)
			if err != nil {
				return err
			}
			for _, file := range files {
				merged.About[i] = append(merged.About[i], file.Path)
				if listed[file.Path] != nil {
					continue
				}
				own, err := r.Lookup(ours, file.Path)
				if err != nil {
					return err
				}
				stage := StageTheirs
				if own == file.New {
					stage = StageOurs
				}
				listed[file.Path] = map[int]Entry{stage: file.New}
				merged.Unmerged = append(merged.Unmerged, UnmergedEntry{file.New, file.Path, stage})
			}
		}
	}
	merged.Conflicts = slices.Sorted(maps.Keys(listed))
	return nil
}

// filesAt lists the file that tree has at name, or those below it, as additions.
func (r *Repo) filesAt(tree Hash, name string) ([]Change, error) {
	entry, err := r.Lookup(tree, name)
	if err != nil || !entry.Exists() {
		return nil, err
	}
	if entry.Mode != ModeDir {
		return []Change{{Path: name, New: entry}}, nil
	}
	var files []Change
	err = compare(r.cachedTree, name, Hash{}, entry.Hash, &files)
	return files, err
}

// PreferOurs returns the tree of a merge with each conflict left as ours has
// it. The other changes to a conflicted text file are kept.
func (r *Repo) PreferOurs(ctx context.Context, merged Merged, ours Hash) (Hash, error) {
	edits, versions := Edits{}, merged.Versions()
	for _, name := range slices.Concat(merged.Conflicts, slices.Concat(merged.About...)) {
		if _, seen := edits[name]; seen {
			continue
		}
		var err error
		if sides := versions[name]; len(sides) == 3 && !merged.Labelled(name) {
			edits[name], err = r.mergeFileAsOurs(ctx, sides)
		} else {
			edits[name], err = r.Lookup(ours, name)
		}
		if err != nil {
			return Hash{}, fmt.Errorf("merge %s: %w", name, err)
		}
	}
	return r.EditTree(merged.Tree, edits)
}

// mergeFileAsOurs merges three versions of a file. One that is not text stays ours.
func (r *Repo) mergeFileAsOurs(ctx context.Context, sides map[int]Entry) (Entry, error) {
	scratch, err := os.MkdirTemp("", "git-baton-merge-")
	if err != nil {
		return Entry{}, err
	}
	defer os.RemoveAll(scratch)
	entry, args := sides[StageOurs], []string{"merge-file", "--stdout", "--ours"}
	for _, stage := range []int{StageOurs, StageBase, StageTheirs} {
		if !sides[stage].IsFile() {
			return entry, nil
		}
		content, err := r.ReadBlob(sides[stage].Hash)
		if err != nil || bytes.IndexByte(content, 0) >= 0 {
			return entry, err
		}
		file := filepath.Join(scratch, strconv.Itoa(stage))
		if err := os.WriteFile(file, content, 0o600); err != nil {
			return entry, err
		}
		args = append(args, file)
	}
	content, err := r.git(ctx, call{args: args})
	if err != nil {
		return entry, err
	}
	entry.Hash, err = r.WriteBlob(content)
	return entry, err
}

func syntheticCommit(tree Hash, parents []Hash) []byte {
	text := fmt.Appendf(nil, "tree %s\n", tree)
	for _, parent := range parents {
		text = fmt.Appendf(text, "parent %s\n", parent)
	}
	who := fmt.Sprintf("git-baton <git-baton@localhost> %d +0000", time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).Unix())
	return fmt.Appendf(text, "author %s\ncommitter %s\n\nOne side of a merge\n", who, who)
}

// attributesOf makes a folder that holds the .gitattributes files of ours
// that govern the merge. merge-tree reads attributes from its current folder,
// and the user's checkout may be on another branch by now.
func (r *Repo) attributesOf(base, ours, theirs Hash) (string, error) {
	changes, err := r.Changes(base, theirs)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "git-baton-merge-")
	if err != nil {
		return "", err
	}
	seen := map[string]bool{}
	for _, change := range changes {
		// Attributes matter only where both sides have content.
		if !change.New.Exists() || !filepath.IsLocal(change.Path) {
			continue
		}
		for dir := path.Dir(change.Path); !seen[dir]; dir = path.Dir(dir) {
			seen[dir] = true
			name := path.Join(dir, ".gitattributes")
			attributes, err := r.ReadFile(ours, name)
			if errors.Is(err, ErrNotFound) {
				continue
			}
			if err == nil {
				err = disk.WriteFile(filepath.Join(scratch, name), attributes, 0o600)
			}
			if err != nil {
				return scratch, err
			}
		}
	}
	return scratch, nil
}

// parseConflicts reads the tree, the unmerged entries up to an empty field, and
// then records of a count, that many paths, a type and a message.
func parseConflicts(fields []string) (Merged, error) {
	merged := Merged{Tree: ParseHash(fields[0])}
	for fields = fields[1:]; len(fields) > 0 && fields[0] != ""; fields = fields[1:] {
		entry, stage, err := parseStageLine(fields[0])
		if err != nil {
			return merged, err
		}
		merged.Unmerged = append(merged.Unmerged, UnmergedEntry{entry.Entry, entry.Path, stage})
	}
	for fields = fields[min(1, len(fields)):]; len(fields) > 0; {
		count, err := strconv.Atoi(fields[0])
		if err != nil || count < 0 || count > len(fields)-3 {
			break // advice on submodules follows the records
		}
		if message := fields[count+2]; strings.HasPrefix(fields[count+1], "CONFLICT") {
			merged.Messages = append(merged.Messages, strings.TrimSpace(message))
			merged.About = append(merged.About, slices.Clone(fields[1:count+1]))
		}
		fields = fields[count+3:]
	}
	if len(merged.Messages) == 0 {
		merged.Messages = []string{"git could not merge the two sides"}
	}
	return merged, nil
}

// MarkUnmerged gives a checkout of a merge's tree the index that `git merge`
// would have left, so that status and mergetool show the conflicts.
func (c *Checkout) MarkUnmerged(ctx context.Context, merged Merged) error {
	return c.OwnIndex().Rearrange(ctx, nil, merged)
}

// Rearrange drops the paths in remove, and enters the conflicts of merged as
// unmerged. It touches no file.
func (x *Index) Rearrange(ctx context.Context, remove []string, merged Merged) error {
	if len(remove)+len(merged.Unmerged) == 0 {
		return nil
	}
	var entries []string
	for _, name := range slices.Concat(remove, merged.Conflicts) {
		entries = append(entries, fmt.Sprintf("0 %s\t%s", Hash{}, name)) // removes stage 0
	}
	for _, e := range merged.Unmerged {
		entries = append(entries, fmt.Sprintf("%o %s %d\t%s", uint32(e.Mode), e.Hash, e.Stage, e.Path))
	}
	return x.run(ctx, call{args: []string{"update-index", "-z", "--index-info"}, stdin: joinZ(entries)})
}

// UnmergedPaths lists the conflicts in a checkout's index.
func (c *Checkout) UnmergedPaths(ctx context.Context) ([]string, error) {
	out, err := c.git(ctx, call{args: []string{"diff-files", "--name-only", "--diff-filter=U", "-z"}})
	return splitZ(out), err
}
