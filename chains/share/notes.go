package share

import (
	"context"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// mergeNotes merges another clone's notes into ours, and returns where our ref
// was and is. None of git's own strategies will do: they drop one side, repeat
// lines or sort them.
func mergeNotes(ctx context.Context, repo *gitops.Repo, theirs gitops.Hash) (before, after gitops.Hash, err error) {
	ours, err := repo.ReadRef(trail.NotesRef)
	if err != nil || theirs.IsZero() {
		return ours, ours, err
	}
	var base gitops.Hash
	if !ours.IsZero() {
		if base, err = repo.MergeBase(ctx, ours, theirs); err != nil || base == theirs {
			return ours, ours, err
		}
	}
	after = theirs
	if base != ours {
		if after, err = commitMergedNotes(repo, base, ours, theirs); err != nil {
			return ours, ours, err
		}
	}
	return ours, after, repo.MoveRef(trail.NotesRef, ours, after)
}

// commitMergedNotes writes the merge commit of two notes commits. Base may be zero.
func commitMergedNotes(repo *gitops.Repo, base, ours, theirs gitops.Hash) (gitops.Hash, error) {
	var tree gitops.Hash
	notes := map[gitops.Hash]map[string]gitops.Change{base: {}, ours: {}, theirs: {}}
	for hash, byCommit := range notes {
		if hash.IsZero() {
			continue
		}
		commit, err := repo.ReadCommit(hash)
		if err != nil {
			return tree, err
		}
		if hash == ours {
			tree = commit.Tree
		}
		files, err := repo.Changes(gitops.Hash{}, commit.Tree)
		if err != nil {
			return tree, err
		}
		// Git splits a note's name into folders as their number grows.
		for _, file := range files {
			byCommit[strings.ReplaceAll(file.Path, "/", "")] = file
		}
	}
	edits := gitops.Edits{}
	for name, their := range notes[theirs] {
		switch our, old := notes[ours][name], notes[base][name].New; {
		case their.New == old || their.New == our.New:
		case !our.New.Exists():
			edits[their.Path] = their.New
		case our.New == old:
			edits[our.Path] = their.New
		default:
			if err := joinNote(repo, edits, our, their); err != nil {
				return tree, err
			}
		}
	}
	tree, err := repo.EditTree(tree, edits)
	if err != nil {
		return tree, err
	}
	return repo.WriteCommit(gitops.Commit{Tree: tree, Parents: []gitops.Hash{ours, theirs}, Message: "Merge notes\n"})
}

// joinNote adds to our note the lines that only theirs has.
func joinNote(repo *gitops.Repo, edits gitops.Edits, our, their gitops.Change) error {
	ours, err := repo.ReadBlob(our.New.Hash)
	if err != nil {
		return err
	}
	theirs, err := repo.ReadBlob(their.New.Hash)
	if err != nil {
		return err
	}
	lines, known := strings.Split(strings.TrimSuffix(string(ours), "\n"), "\n"), map[string]bool{"": true}
	for _, line := range lines {
		known[line] = true
	}
	for line := range strings.SplitSeq(string(theirs), "\n") {
		if !known[line] {
			lines = append(lines, line)
		}
	}
	return repo.Put(edits, our.Path, []byte(strings.Join(lines, "\n")+"\n"))
}
