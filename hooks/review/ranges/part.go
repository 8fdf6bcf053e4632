package ranges

import (
	"cmp"
	"fmt"
	"slices"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Only returns the range narrowed to the files that paths select, as in [gitops.Selects].
// Its base is made up: it already has all the other changes.
func (r Range) Only(repo *gitops.Repo, paths []string) (Range, error) {
	changes, err := repo.Changes(r.Base.Tree, r.Tip.Tree)
	if err != nil {
		return r, err
	}
	// A path that matches nothing is likely mistyped, and its files would go unread.
	for _, pattern := range paths {
		matches := func(c gitops.Change) bool { return gitops.Selects([]string{pattern}, c.Path) }
		if !slices.ContainsFunc(changes, matches) {
			return r, fmt.Errorf("nothing changed in %s in %s; what did: %s", pattern, r.Name, cmp.Or(trail.ShortList(list.Paths(changes)), "nothing"))
		}
	}
	undo := gitops.Edits{}
	for _, change := range changes {
		if gitops.Selects(paths, change.Path) {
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
