package ranges

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Only returns the range narrowed to some files, folders or globs, given from the
// repository's root. Its base is made up: it already has all the other changes.
func (r Range) Only(repo *gitops.Repo, paths []string) (Range, error) {
	changes, err := repo.Changes(r.Base.Tree, r.Tip.Tree)
	if err != nil {
		return r, err
	}
	undo := gitops.Edits{}
	for _, pattern := range paths {
		chosen := slices.DeleteFunc(slices.Clone(changes), func(c gitops.Change) bool { return !selects(pattern, c.Path) })
		if len(chosen) == 0 {
			return r, fmt.Errorf("nothing changed in %s in %s; what did: %s", pattern, r.Name, cmp.Or(trail.ShortList(list.Paths(changes)), "nothing"))
		}
		for _, change := range chosen {
			undo[change.Path] = change.Old
		}
	}
	tree, err := repo.EditTree(r.Tip.Tree, undo)
	if err != nil {
		return r, err
	}
	base := gitops.Commit{Tree: tree, Parents: []gitops.Hash{r.Base.Hash}, Message: "The base of a review of some paths\n"}
	r.Base, err = writeCommit(repo, base)
	return r, err
}

// selects follows git, for which a "*" in a path matches slashes too.
func selects(pattern, name string) bool {
	if pattern == "." || strings.HasPrefix(name+"/", pattern+"/") {
		return true
	}
	folder, last := path.Split(pattern)
	if strings.HasPrefix(last, "*") {
		pattern = folder + "**/" + last
	}
	matched, _ := doublestar.Match(pattern, name) // what is not a pattern is a name
	return matched
}
