package gitops_test

import (
	"errors"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func TestResolveAgreesWithGit(t *testing.T) {
	g := gittest.New(t, nil)
	g.Commit("Second", map[string]string{"a": "1"})
	g.Commit("Third", map[string]string{"a": "2"})
	g.Git("tag", "-am", "A tag", "v1")
	repo := g.Open()
	for _, revision := range []string{"HEAD", "HEAD~", "HEAD~0", "HEAD~2", "HEAD~~", "HEAD~1^", "main~", "refs/heads/main~1", "refs/tags/v1", "refs/tags/v1~1"} {
		if got, err := repo.Resolve(revision); err != nil || got != g.Hash(revision+"^{commit}") {
			t.Errorf("%s: %s, %v", revision, got, err)
		}
	}
	for _, revision := range []string{"HEAD~3", "HEAD~-1", "HEAD~+1", "~1", "refs/heads/none~"} {
		if got, err := repo.Resolve(revision); !errors.Is(err, gitops.ErrNotFound) {
			t.Errorf("%s: %s, %v", revision, got, err)
		}
	}
}
