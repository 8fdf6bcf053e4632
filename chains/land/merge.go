package land

import (
	"context"
	"fmt"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// mergeTrees carries the change from base to theirs over to ours. Git merges the
// code, and where it cannot the tree keeps ours; memory never conflicts; the
// folders of the line's runs are those of theirs.
func mergeTrees(ctx context.Context, run *trail.Run, base, ours, theirs gitops.Hash) (gitops.Hash, gitops.Merged, error) {
	if base == ours {
		return theirs, gitops.Merged{}, nil
	}
	code, err := trail.Transplant(run.Repo, theirs, base, append(run.Folders(), agents.MemoryDir)...)
	if err != nil {
		return ours, gitops.Merged{}, err
	}
	merged, err := run.Repo.MergeTrees(ctx, base, ours, code)
	if err != nil {
		return ours, merged, err
	}
	tree, err := run.Repo.PreferOurs(ctx, merged, ours)
	if err == nil {
		tree, err = trail.Transplant(run.Repo, tree, theirs, run.Folders()...)
	}
	if err == nil {
		tree, err = mergeMemories(run.Repo, base, tree, theirs)
	}
	return tree, merged, err
}

// mergeMemories returns ours with what theirs has changed in base's memory.
func mergeMemories(repo *gitops.Repo, base, ours, theirs gitops.Hash) (gitops.Hash, error) {
	changed, err := trail.ChangesIn(repo, agents.MemoryDir, base, theirs)
	if err != nil {
		return ours, err
	}
	edits := gitops.Edits{}
	for _, change := range changed {
		entry, err := repo.Lookup(ours, change.Path)
		if err == nil {
			edits[change.Path], err = mergeMemory(repo, change.Old, entry, change.New)
		}
		if err != nil {
			return ours, err
		}
	}
	return repo.EditTree(ours, edits)
}

// mergeMemory merges one file of memory. What is not text stays as in ours.
func mergeMemory(repo *gitops.Repo, base, ours, theirs gitops.Entry) (gitops.Entry, error) {
	if ours == base || ours == theirs {
		return theirs, nil
	}
	var texts [3]string
	for i, entry := range []gitops.Entry{base, ours, theirs} {
		if !entry.Exists() {
			continue
		}
		if !entry.IsFile() {
			return ours, nil
		}
		text, err := repo.ReadBlob(entry.Hash)
		if err != nil {
			return ours, fmt.Errorf("read memory: %w", err)
		}
		texts[i] = string(text)
	}
	text := agents.MergeMemory(texts[0], texts[1:]...)
	if text == texts[1] {
		return ours, nil
	}
	hash, err := repo.WriteBlob([]byte(text))
	return gitops.Entry{Mode: gitops.ModeFile, Hash: hash}, err
}
