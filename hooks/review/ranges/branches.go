package ranges

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/gitops"
)

// Listed reports whether a branch matches one of the globs.
func Listed(globs []string, branch gitops.Ref) bool {
	name, isBranch := strings.CutPrefix(string(branch), "refs/heads/")
	return isBranch && slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// ToBranches returns the part of the push that goes to the branches which match
// the globs. What other branches of the remote hold was never reviewed, and so
// counts as new; only the default branch is taken as settled.
func (p Push) ToBranches(globs []string) Push {
	p.branches = globs
	p.updates = slices.DeleteFunc(slices.Clone(p.updates), func(u Update) bool {
		// A hook manager may not say where the commits go.
		return u.RemoteRef != "" && !Listed(globs, gitops.Ref(u.RemoteRef))
	})
	return p
}

// settled drops those of the remote's branches that are not reviewed. They are its own refs, or our copies of them.
func (p Push) settled(repo *gitops.Repo, remotes []gitops.RemoteConfig, branches []gitops.Pointer) ([]gitops.Pointer, error) {
	if len(p.branches) == 0 {
		return branches, nil
	}
	nameOf := func(ref gitops.Ref) gitops.Ref {
		for _, remote := range remotes {
			if name, tracked := strings.CutPrefix(string(ref), "refs/remotes/"+remote.Name+"/"); tracked {
				return gitops.Branch(name)
			}
		}
		return ref
	}
	trunk, err := repo.DefaultBranch()
	return slices.DeleteFunc(branches, func(branch gitops.Pointer) bool {
		return nameOf(branch.Ref) != nameOf(trunk.Ref) && !Listed(p.branches, nameOf(branch.Ref))
	}), err
}
