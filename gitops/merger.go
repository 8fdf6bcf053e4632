package gitops

import (
	"context"
	"path"
)

// Merger merges many changes of one base, one after another. It gives what
// MergeTrees would, but runs git and writes a tree only for a change that meets
// an earlier one, so changes that keep apart cost no more than their own size.
type Merger struct {
	repo *Repo
	base Hash
	// The result so far is tree with pending made.
	tree    Hash
	pending Edits
	ours    footprint
}

// NewMerger returns a Merger whose result so far is base.
func (r *Repo) NewMerger(base Hash) *Merger {
	return &Merger{repo: r, base: base, tree: base, pending: Edits{}, ours: footprintOf(nil)}
}

// Add merges changes of the base into the result. If they conflict, the result
// stays as it was until Reset is given a resolution. The Tree of a clean merge
// may be zero: ask the Merger for it.
func (m *Merger) Add(ctx context.Context, changes []Change) (Merged, error) {
	apart, err := m.keepsApart(footprintOf(changes))
	if err != nil {
		return Merged{}, err
	}
	if apart {
		for _, change := range changes {
			m.pending[change.Path] = change.New
			m.ours.add(change)
		}
		return Merged{}, nil
	}
	ours, err := m.Tree()
	if err != nil {
		return Merged{}, err
	}
	theirs, err := m.repo.EditTree(m.base, EditsOf(changes))
	if err != nil {
		return Merged{}, err
	}
	merged, err := m.repo.MergeTrees(ctx, m.base, ours, theirs)
	if err != nil || !merged.Clean() {
		return merged, err
	}
	return merged, m.Reset(merged.Tree)
}

// Tree returns the result so far.
func (m *Merger) Tree() (Hash, error) {
	tree, err := m.repo.EditTree(m.tree, m.pending)
	if err != nil {
		return Hash{}, err
	}
	m.tree, m.pending = tree, Edits{}
	return tree, nil
}

// Reset makes tree the result so far.
func (m *Merger) Reset(tree Hash) error {
	before, err := m.Tree()
	if err != nil {
		return err
	}
	changes, err := m.repo.Changes(before, tree)
	if err != nil {
		return err
	}
	for _, change := range changes {
		m.ours.add(change)
	}
	m.tree = tree
	return nil
}

// keepsApart reports whether git would just take the changes of both sides. It
// does more where they differ on a path, where one has a file in the place of the
// other's folder, and where one adds to a folder that the other may have moved.
func (m *Merger) keepsApart(theirs footprint) (bool, error) {
	for name, change := range theirs.files {
		ours, shared := m.ours.files[name]
		// Two removals of one file may be two renames.
		if shared && (ours != change || !change.New.Exists()) || m.ours.folders[name].changed > 0 {
			return false, nil
		}
	}
	for name, their := range theirs.folders {
		if _, isFile := m.ours.files[name]; isFile {
			return false, nil
		}
		our := m.ours.folders[name]
		if (our.added > 0) == (their.added > 0) {
			continue
		}
		removed := our.removed
		if our.added > 0 {
			removed = their.removed
		}
		if emptied, err := m.mayEmpty(name, removed); emptied || err != nil {
			return false, err
		}
	}
	return true, nil
}

// mayEmpty reports whether removing that many files could leave nothing of a folder of the base.
func (m *Merger) mayEmpty(folder string, removed int) (bool, error) {
	if removed == 0 {
		return false, nil
	}
	entry, err := m.repo.Lookup(m.base, folder)
	if err != nil {
		return false, err
	}
	entries, err := m.repo.cachedTree(entry.Subtree())
	return removed >= len(entries), err
}

// EditsOf returns the edits that make changes.
func EditsOf(changes []Change) Edits {
	edits := make(Edits, len(changes))
	for _, change := range changes {
		edits[change.Path] = change.New
	}
	return edits
}

// footprint is where one side of a merge differs from the base.
type footprint struct {
	files map[string]Change
	// folders leaves out the top one, which cannot move.
	folders map[string]fileCounts
}

// fileCounts counts the files in a folder, at any depth.
type fileCounts struct{ changed, added, removed int }

func footprintOf(changes []Change) footprint {
	f := footprint{files: map[string]Change{}, folders: map[string]fileCounts{}}
	for _, change := range changes {
		f.add(change)
	}
	return f
}

// add notes a change, which may follow another of the same file.
func (f footprint) add(change Change) {
	if earlier, found := f.files[change.Path]; found {
		f.count(earlier, -1)
		change.Old = earlier.Old
	}
	f.files[change.Path] = change
	f.count(change, 1)
}

func (f footprint) count(change Change, by int) {
	for folder := path.Dir(change.Path); folder != "." && folder != "/"; folder = path.Dir(folder) {
		counts := f.folders[folder]
		counts.changed += by
		if change.New.Exists() && !change.Old.Exists() {
			counts.added += by
		} else if change.Old.Exists() && !change.New.Exists() {
			counts.removed += by
		}
		f.folders[folder] = counts
	}
}
