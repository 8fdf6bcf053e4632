package land

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// checkoutMove is a change to some paths of the user's checkout. `git merge`
// will not do: it overwrites ignored files, cannot merge uncommitted memory,
// and cannot be taken back.
type checkoutMove struct {
	repo  *gitops.Repo
	files userFiles
	// have is the files as git would store them, and want those to write.
	have, want gitops.Edits
	// staged is the index's entries, and stage those to set.
	staged, stage map[string]gitops.Staged
	// adopted is what a hook has changed in the commit.
	adopted []gitops.Change

	// index is a private index that holds only the files of have, which make up tree.
	index *gitops.Index
	tree  gitops.Hash
}

// inspect looks at the changed paths in the checkout, and returns a move that
// changes nothing yet. It can be used until the journal is closed.
func (j *journal) inspect(ctx context.Context, changed []gitops.Change) (*checkoutMove, error) {
	scratch, err := os.MkdirTemp(j.scratch, "")
	if err != nil {
		return nil, err
	}
	m := &checkoutMove{
		repo: j.repo, files: j.files, have: gitops.Edits{}, want: gitops.Edits{}, stage: map[string]gitops.Staged{},
		index: j.repo.PrivateIndex(filepath.Join(scratch, "index"), false),
	}
	for _, change := range changed {
		m.have[change.Path] = gitops.Entry{}
	}
	return m, m.read(ctx)
}

// read fills in what the index and the files hold at the paths of have.
func (m *checkoutMove) read(ctx context.Context) (err error) {
	paths := slices.Sorted(maps.Keys(m.have))
	if bad := slices.IndexFunc(paths, func(name string) bool { return !filepath.IsLocal(name) || !gitops.Trackable(name) }); bad >= 0 {
		return &trail.Refusal{Reason: "the run holds a path that git does not allow:", Paths: paths[bad : bad+1], Remedy: "Nothing was changed."}
	}
	if twins := m.files.caseTwins(paths); len(twins) > 0 {
		return &trail.Refusal{
			Reason: "these names differ only in case, and are one file here:", Paths: twins,
			Remedy: "Nothing was changed. Land the run on a new branch with --branch, and `git merge` that.",
		}
	}
	if m.staged, err = m.repo.OwnIndex().Staged(ctx, paths); err != nil {
		return err
	}
	var unmerged []string
	// Git needs the old entry to read a file: for its mode, and its line ends.
	seed := map[string]gitops.Staged{}
	for name, staged := range m.staged {
		if staged.Unmerged {
			unmerged = append(unmerged, name)
		} else if _, changed := m.have[name]; !changed {
			continue
		} else if m.isVirtual(name) {
			m.have[name] = staged.Entry
		} else if m.files.stat(name) != nil {
			seed[name] = gitops.Staged{Entry: staged.Entry}
		}
	}
	if len(unmerged) > 0 {
		slices.Sort(unmerged)
		return &trail.Refusal{Reason: "this checkout has unresolved conflicts:", Paths: unmerged, Remedy: "Resolve them, and try again."}
	}
	err = m.index.Stage(ctx, seed)
	if err == nil {
		err = m.index.Update(ctx, slices.Collect(maps.Keys(seed)), nil)
	}
	if err == nil {
		m.tree, err = m.index.WriteTree(ctx)
	}
	if err != nil {
		return fmt.Errorf("read your files: %w", err)
	}
	found, err := m.repo.Changes(gitops.Hash{}, m.tree)
	for _, file := range found {
		m.have[file.Path] = file.New
	}
	return err
}

// isVirtual reports whether only the index has a path: it is a submodule, or
// outside a sparse checkout.
func (m *checkoutMove) isVirtual(name string) bool {
	staged := m.staged[name]
	return (staged.Skipped || staged.Mode == gitops.ModeSubmodule) && m.files.stat(name) == nil
}

// planMove plans the checkout's way from one tree to another. Local changes to
// other paths stay; those to memory go through mergeLocal, unless it is nil.
func (j *journal) planMove(ctx context.Context, from, to gitops.Hash, mergeLocal func(gitops.Change, gitops.Entry) (gitops.Entry, error)) (*checkoutMove, error) {
	changed, err := j.repo.Changes(from, to)
	if err != nil {
		return nil, err
	}
	m, err := j.inspect(ctx, changed)
	if err != nil {
		return nil, err
	}
	var blocked []string
	for _, change := range changed {
		advance := func(local gitops.Entry) gitops.Entry {
			if local == change.Old || local == change.New {
				return change.New
			}
			if mergeLocal == nil || !strings.HasPrefix(change.Path, agents.MemoryDir+"/") {
				blocked = append(blocked, change.Path)
				return local
			}
			merged, mergeErr := mergeLocal(change, local)
			err = errors.Join(err, mergeErr)
			return merged
		}
		staged, have := m.staged[change.Path], m.have[change.Path]
		entry := advance(staged.Entry)
		m.stage[change.Path] = staged.With(entry)
		if want := advance(have); want != have && (!m.isVirtual(change.Path) || replacesSubmodule(staged, want)) {
			m.want[change.Path] = want
		}
	}
	if err != nil {
		return nil, err
	}
	return m, m.checkRoom(append(blocked, lostEntries(m.staged, m.staged, m.stage)...))
}

// replacesSubmodule reports whether a file is to stand where a submodule's folder does.
func replacesSubmodule(staged gitops.Staged, want gitops.Entry) bool {
	return staged.Mode == gitops.ModeSubmodule && !staged.Skipped && want.Exists() && want.Mode != gitops.ModeSubmodule
}

// lostEntries lists the user's entries that an index would lose by going from
// one set of entries to another: those that are in neither set, and those above
// or below a new entry, which git drops without a word.
func lostEntries(index, from, to map[string]gitops.Staged) (names []string) {
	var added []string
	for name, entry := range to {
		if entry.Exists() {
			added = append(added, name)
		}
		if now := index[name]; now.Unmerged || now.Entry != from[name].Entry && now.Entry != entry.Entry {
			names = append(names, name)
		}
	}
	nests := gitops.Nesting(added)
	for name, entry := range index {
		if _, set := to[name]; !set && entry.Exists() && nests(name) {
			names = append(names, name)
		}
	}
	return names
}

// checkRoom refuses the move if anything is blocked, or if a file stands where
// it needs a folder, or the reverse.
func (m *checkoutMove) checkRoom(blocked []string) error {
	goes := func(name string) bool { entry, planned := m.want[name]; return planned && !entry.Exists() }
	for name, entry := range m.want {
		if entry.Exists() && entry.Mode != gitops.ModeSubmodule {
			blocked = append(blocked, m.files.obstacles(name, goes)...)
		}
	}
	return inTheWay(blocked...)
}

// inTheWay returns a refusal that names the paths, or nil if there are none.
func inTheWay(paths ...string) error {
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return &trail.Refusal{
		Reason: "your changes to these files, or your untracked or ignored files, are in the way:", Paths: slices.Compact(paths),
		Remedy: "Nothing was changed. Commit, stash or move them, and try again.",
	}
}

// adoptStaged returns planned with what a hook staged at the landing's own paths, as
// a formatter does. Anything else could be the user's uncommitted work.
func (m *checkoutMove) adoptStaged(planned, staged gitops.Hash) (gitops.Hash, error) {
	changed, err := m.repo.Changes(planned, staged)
	if err != nil {
		return planned, err
	}
	edits := gitops.Edits{}
	for _, change := range changed {
		if want, written := m.want[change.Path]; written && want == change.Old {
			edits[change.Path], m.stage[change.Path] = change.New, m.stage[change.Path].With(change.New)
			m.adopted = append(m.adopted, change)
		}
	}
	return m.repo.EditTree(planned, edits)
}
