package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
	// Paths, from the current folder, narrow the change.
	Paths []string
}

// Aim sets the request's range, and the hook whose policy it is reviewed under.
func (a *App) Aim(ctx context.Context, request *ReviewRequest, target ReviewTarget) error {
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
		if request.Options.Paths, err = fromRoot(repo, target.Paths); err == nil {
			r, err = r.Only(repo, request.Options.Paths)
		}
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

// fromRoot returns paths of the current folder as the repository names them.
func fromRoot(repo *gitops.Repo, given []string) ([]string, error) {
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		return nil, fmt.Errorf("find the current folder: %w", err)
	}
	var paths []string
	for _, path := range given {
		if path == "" {
			return nil, errors.New("a path is empty; give . for the current folder")
		}
		full := path
		if !filepath.IsAbs(path) {
			full = filepath.Join(here, path)
		}
		name, err := filepath.Rel(repo.Dir, full)
		if err != nil || !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s is outside the repository", path)
		}
		paths = append(paths, filepath.ToSlash(name))
	}
	return paths, nil
}
