package trail

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents"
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
	// admitted is what a hook has changed in the commit.
	admitted []gitops.Change

	// index is private, and holds have alone.
	index *gitops.Index
	tree  gitops.Hash
}

// inspect looks at the changed paths in the checkout. Close the result.
func (t *Trail) inspect(ctx context.Context, changed []gitops.Change) (*checkoutMove, error) {
	scratch, err := os.MkdirTemp("", "git-baton-")
	if err != nil {
		return nil, err
	}
	m := &checkoutMove{
		repo: t.Repo, files: userFiles(t.Repo.Dir), have: gitops.Edits{}, want: gitops.Edits{}, stage: map[string]gitops.Staged{},
		index: t.Repo.PrivateIndex(filepath.Join(scratch, "index"), false),
	}
	for _, change := range changed {
		m.have[change.Path] = gitops.Entry{}
	}
	if err := m.read(ctx); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *checkoutMove) close() {
	if m != nil {
		_ = os.RemoveAll(filepath.Dir(m.index.File))
	}
}

func (m *checkoutMove) read(ctx context.Context) (err error) {
	paths := slices.Sorted(maps.Keys(m.have))
	if bad := slices.IndexFunc(paths, func(name string) bool { return !filepath.IsLocal(name) || !gitops.Trackable(name) }); bad >= 0 {
		return &Refusal{Reason: "the run holds a path that git does not allow:", Paths: paths[bad : bad+1], Remedy: "Nothing was changed."}
	}
	if twins := m.files.caseTwins(paths); len(twins) > 0 {
		return &Refusal{
			Reason: "these names differ only in case, and are one file here:", Paths: twins,
			Remedy: "Nothing was changed. Land the run on a new branch with --branch, and `git merge` that.",
		}
	}
	if m.staged, err = m.repo.OwnIndex().Staged(ctx, paths); err != nil {
		return err
	}
	var present, unmerged []string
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
			present, seed[name] = append(present, name), gitops.Staged{Entry: staged.Entry}
		}
	}
	if len(unmerged) > 0 {
		slices.Sort(unmerged)
		return &Refusal{Reason: "this checkout has unresolved conflicts:", Paths: unmerged, Remedy: "Resolve them, and try again."}
	}
	if err = m.index.Stage(ctx, seed); err == nil {
		err = m.index.Update(ctx, present, nil)
	}
	if err == nil {
		m.tree, err = m.index.WriteTree(ctx)
	}
	if err != nil {
		return err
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
// other paths stay; those to memory go through remember, unless it is nil.
func (t *Trail) planMove(ctx context.Context, from, to gitops.Hash, remember func(gitops.Change, gitops.Entry) (gitops.Entry, error)) (*checkoutMove, error) {
	changed, err := t.Repo.Changes(from, to)
	if err != nil {
		return nil, err
	}
	m, err := t.inspect(ctx, changed)
	if err != nil {
		return nil, err
	}
	var blocked []string
	for _, change := range changed {
		advance := func(local gitops.Entry) gitops.Entry {
			if local == change.Old || local == change.New {
				return change.New
			}
			if remember == nil || !strings.HasPrefix(change.Path, agents.MemoryDir+"/") {
				blocked = append(blocked, change.Path)
				return local
			}
			merged, mergeErr := remember(change, local)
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
	if err == nil {
		err = m.checkRoom(append(blocked, displacedEntries(m.staged, m.stage)...))
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// replacesSubmodule reports whether a file is to stand where a submodule's folder does.
func replacesSubmodule(staged gitops.Staged, want gitops.Entry) bool {
	return staged.Mode == gitops.ModeSubmodule && !staged.Skipped && want.Exists() && want.Mode != gitops.ModeSubmodule
}

// displacedEntries lists the other entries of an index that setting stage would drop.
func displacedEntries(staged, stage map[string]gitops.Staged) (names []string) {
	nests := gitops.Nesting(slices.DeleteFunc(slices.Collect(maps.Keys(stage)), func(name string) bool { return !stage[name].Exists() }))
	for name, entry := range staged {
		if _, set := stage[name]; !set && entry.Exists() && nests(name) {
			names = append(names, name)
		}
	}
	return names
}

// checkIndex refuses if the user has staged something at the move's paths since
// it was planned.
func (m *checkoutMove) checkIndex(ctx context.Context) error {
	now, err := m.repo.OwnIndex().Staged(ctx, slices.Collect(maps.Keys(m.stage)))
	if err != nil {
		return err
	}
	blocked := displacedEntries(now, m.stage)
	for name, stage := range m.stage {
		if entry := now[name].Entry; entry != m.staged[name].Entry && entry != stage.Entry {
			blocked = append(blocked, name)
		}
	}
	if len(blocked) > 0 {
		return inTheWay(blocked)
	}
	return nil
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
	if len(blocked) == 0 {
		return nil
	}
	return inTheWay(blocked)
}

func inTheWay(paths []string) error {
	slices.Sort(paths)
	return &Refusal{
		Reason: "your changes to these files, or your untracked or ignored files, are in the way:", Paths: slices.Compact(paths),
		Remedy: "Nothing was changed. Commit, stash or move them, and try again.",
	}
}

// admit returns planned with what a hook staged at the landing's own paths, as
// a formatter does. Anything else could be the user's uncommitted work.
func (m *checkoutMove) admit(planned, staged gitops.Hash) (gitops.Hash, error) {
	changed, err := m.repo.Changes(planned, staged)
	if err != nil {
		return planned, err
	}
	edits := gitops.Edits{}
	for _, change := range changed {
		if want, written := m.want[change.Path]; written && want == change.Old {
			edits[change.Path], m.stage[change.Path] = change.New, m.stage[change.Path].With(change.New)
			m.admitted = append(m.admitted, change)
		}
	}
	return m.repo.EditTree(planned, edits)
}
