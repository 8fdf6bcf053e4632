package app

import (
	"context"
	"fmt"

	"gitbaton/chains/redact"
	"gitbaton/gitops"
	"gitbaton/hooks"
	"gitbaton/hooks/review/ranges"
)

// ReviewTarget is what a user names to be reviewed.
type ReviewTarget struct {
	// Range is read by [ranges.Parse], unless Staged or Uncommitted is set.
	Range               string
	Staged, Uncommitted bool
	// Paths, if any, select files as in [gitops.Selects].
	Paths []string
}

// SetTarget sets the request's range, and the hook whose policy it is reviewed under.
func (a *App) SetTarget(ctx context.Context, request *ReviewRequest, target ReviewTarget) error {
	if request.PolicyFrom == "" {
		a.readDefinitionsAhead(request)
	}
	repo, err := a.Repo()
	if err != nil {
		return err
	}
	var r ranges.Range
	request.Hook = hooks.PreCommit
	switch {
	case target.Staged:
		r, err = ranges.Staged(ctx, repo)
	case target.Uncommitted:
		r, err = uncommitted(ctx, repo)
	default:
		request.Hook = hooks.PrePush
		r, err = ranges.Parse(ctx, repo, target.Range)
	}
	if err == nil && len(target.Paths) > 0 {
		request.Options.Paths = target.Paths
		r, err = r.Only(repo, target.Paths)
	}
	request.Ranges = []ranges.Range{r}
	return err
}

func uncommitted(ctx context.Context, repo *gitops.Repo) (ranges.Range, error) {
	head, err := ranges.Resolve(repo, "")
	if err != nil {
		return ranges.Range{}, err
	}
	// A file with a secret stays in, so that the gate's scan blocks it as it would a commit.
	work, err := redact.WithoutCredentials(ctx, repo, head.Hash)
	if err != nil {
		return ranges.Range{}, fmt.Errorf("read the uncommitted changes: %w", err)
	}
	return ranges.Uncommitted(ctx, repo, work)
}
