package trail

import (
	"path"
	"strings"

	"gitbaton/agents"
	"gitbaton/gitops"
)

// ChangesIn compares what two trees hold under dir. Paths are from the root.
func ChangesIn(repo *gitops.Repo, dir string, before, after gitops.Hash) ([]gitops.Change, error) {
	from, err := repo.Lookup(before, dir)
	if err != nil {
		return nil, err
	}
	to, err := repo.Lookup(after, dir)
	if err != nil {
		return nil, err
	}
	changes, err := repo.Changes(from.Subtree(), to.Subtree())
	for i := range changes {
		changes[i].Path = path.Join(dir, changes[i].Path)
	}
	return changes, err
}

// Transplant returns tree with what donor holds at each of paths.
func Transplant(repo *gitops.Repo, tree, donor gitops.Hash, paths ...string) (gitops.Hash, error) {
	edits := gitops.Edits{}
	for _, name := range paths {
		entry, err := repo.Lookup(donor, name)
		if err != nil {
			return gitops.Hash{}, err
		}
		edits[name] = entry
	}
	return repo.EditTree(tree, edits)
}

// IsCode reports whether a file is neither in a run's folder nor memory.
func IsCode(name string) bool {
	return !strings.HasPrefix(name, RunsDir+"/") && !strings.HasPrefix(name, agents.MemoryDir+"/")
}
