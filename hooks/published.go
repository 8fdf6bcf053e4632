package hooks

import (
	"context"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// published returns the commits that need no review, since the branches of the
// repository that is pushed to already hold them. What any other holds is no evidence.
func (p Push) published(ctx context.Context, repo *gitops.Repo) ([]gitops.Hash, error) {
	remotes, err := repo.Remotes(ctx)
	if err != nil {
		return nil, err
	}
	address := p.destination(remotes)
	branches, err := repo.TrackedBranches(ctx, remotes, address)
	if err != nil {
		return nil, err
	}
	if len(branches) == 0 && address != "" && !p.forecast {
		remote, err := repo.Remote(ctx, address)
		if err != nil {
			return nil, err
		}
		// If it does not answer, more is reviewed, and never less.
		branches, _ = remote.Refs(ctx, "refs/heads/*")
	}
	outdated, err := p.outdated(repo)
	if err != nil {
		return nil, err
	}
	var there []string
	for _, branch := range branches {
		if !outdated[branch.Ref] {
			there = append(there, branch.Hash.String())
		}
	}
	for _, u := range p.updates {
		if !isAbsent(u.remote) && u.reviewed() {
			there = append(there, u.remote)
		}
	}
	return resolveAny(repo, there...)
}

// outdated returns the remote-tracking refs of which git has told the hook better:
// the remote may have dropped a branch, or been reset, since the last fetch.
func (p Push) outdated(repo *gitops.Repo) (map[gitops.Ref]bool, error) {
	tracking := func(branch string) gitops.Ref { return gitops.Ref("refs/remotes/" + p.Remote + "/" + branch) }
	refs := map[gitops.Ref]bool{tracking("HEAD"): true} // it only repeats another
	for _, u := range p.updates {
		branch, isBranch := strings.CutPrefix(u.remoteRef, "refs/heads/")
		if !isBranch {
			continue
		}
		inClone, err := resolveAny(repo, u.remote)
		if err != nil {
			return nil, err
		}
		refs[tracking(branch)] = isAbsent(u.remote) || len(inClone) > 0
	}
	return refs, nil
}

// destination returns the address that is pushed to, which a hook manager may not pass on.
func (p Push) destination(remotes []gitops.RemoteConfig) string {
	i := slices.IndexFunc(remotes, func(remote gitops.RemoteConfig) bool { return remote.Name == p.Remote })
	switch {
	case p.address != "":
		return p.address
	case i < 0:
		return p.Remote
	case p.forecast || len(remotes[i].PushAddresses) == 0:
		return remotes[i].FetchAddress
	}
	return remotes[i].PushAddresses[0]
}
