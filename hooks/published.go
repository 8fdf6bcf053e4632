package hooks

import (
	"context"
	"slices"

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
	var there []string
	for _, branch := range branches {
		there = append(there, branch.Hash.String())
	}
	for _, u := range p.updates {
		if !isAbsent(u.remote) && u.reviewed() {
			there = append(there, u.remote)
		}
	}
	return resolveAny(repo, there...)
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
