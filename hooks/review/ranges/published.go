package ranges

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// unpublished returns what the tips reach, and neither the remote nor any of known does.
func (p Push) unpublished(ctx context.Context, repo *gitops.Repo, tips []gitops.Hash, known ...gitops.Hash) (history, error) {
	published, err := p.published(ctx, repo)
	if err != nil {
		return history{}, err
	}
	return readHistory(ctx, repo, tips, append(published, known...))
}

// published returns the commits that need no review, since the branches of the
// repository that is pushed to already hold them. Other remotes do not count.
func (p Push) published(ctx context.Context, repo *gitops.Repo) ([]gitops.Hash, error) {
	tracking, err := repo.Tracking(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the remotes and their branches: %w", err)
	}
	remotes := tracking.Remotes
	address := p.destination(remotes)
	branches := tracking.Branches(address)
	if len(branches) == 0 && address != "" && !p.hypothetical {
		remote, err := repo.Remote(ctx, address)
		if err != nil {
			return nil, err
		}
		// If it does not answer, more is reviewed, and never less.
		branches, _ = remote.Refs(ctx, "refs/heads/*")
	}
	if branches, err = p.settled(repo, remotes, branches); err != nil {
		return nil, err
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
		if !isZero(u.Remote) && u.isCode() {
			there = append(there, u.Remote)
		}
	}
	return resolveExisting(repo, there...)
}

// outdated returns the remote-tracking refs for which git has given the hook a newer
// value: the remote may have dropped a branch, or been reset, since the last fetch.
func (p Push) outdated(repo *gitops.Repo) (map[gitops.Ref]bool, error) {
	tracking := func(branch string) gitops.Ref { return gitops.Ref("refs/remotes/" + p.Remote + "/" + branch) }
	refs := map[gitops.Ref]bool{tracking("HEAD"): true} // it only repeats another
	for _, u := range p.updates {
		branch, isBranch := strings.CutPrefix(u.RemoteRef, "refs/heads/")
		if !isBranch {
			continue
		}
		if isZero(u.Remote) {
			refs[tracking(branch)] = true
			continue
		}
		inClone, err := resolveExisting(repo, u.Remote)
		if err != nil {
			return nil, err
		}
		refs[tracking(branch)] = len(inClone) > 0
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
	case p.hypothetical || len(remotes[i].PushAddresses) == 0:
		return remotes[i].FetchAddress
	}
	return remotes[i].PushAddresses[0]
}
