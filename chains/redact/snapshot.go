package redact

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"gitbaton/agents/models"
	"gitbaton/agents/secrets"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Snapshot stores the user's uncommitted work, without credentials and without
// the changes to files that gained a secret. Those are left out and not masked,
// since a masked file could land in the place of the real one.
func Snapshot(ctx context.Context, repo *gitops.Repo, masker *secrets.Masker, head gitops.Commit) (worktree.Captured, error) {
	work, err := WithoutCredentials(ctx, repo, head.Hash)
	if err != nil {
		return work, err
	}
	r, changes, err := newRedaction(repo, masker, head.Tree, work.Tree)
	if err != nil {
		return work, err
	}
	if err := r.withholdSecrets(ctx, head.Tree, changes); err != nil {
		return work, fmt.Errorf("look for secrets in the uncommitted files: %w", err)
	}
	work.Left = append(work.Left, r.result.Left...)
	work.Tree, err = repo.EditTree(work.Tree, r.edits)
	return work, err
}

// WithoutCredentials stores the user's uncommitted work without the untracked files
// of credentials. The caller must scan the other files before a model sees them.
func WithoutCredentials(ctx context.Context, repo *gitops.Repo, head gitops.Hash) (worktree.Captured, error) {
	return worktree.Snapshot(ctx, repo, head, func(name string) string {
		if secrets.IsCredentialFile(name, func() string { return startOf(filepath.Join(repo.Dir, name)) }) {
			return whyCredentials
		}
		return ""
	})
}

func (r *redaction) withholdSecrets(ctx context.Context, committed gitops.Hash, changes []gitops.Change) error {
	for _, change := range changes {
		blob, err := secrets.ReadBlob(r.repo, change.Path, change.New)
		if err != nil {
			return err
		}
		if r.removed.addsCredentials(change, blob) { // a staged one
			r.withhold(change.Path, whyCredentials)
		} else if err := r.findAdditions(blob); err != nil {
			return err
		}
	}
	additions, err := secrets.AbsentFrom(ctx, r.repo, committed, r.additions)
	for _, a := range additions {
		why := fmt.Sprintf("line %d holds a secret (%s); if it is made up, put gitleaks:allow in a comment on that line",
			secrets.Lines(a.Text, a.Secrets)[0], a.Secrets[0].Rule)
		if r.changes[a.Path].Old.Exists() {
			why = "they get it as it was committed, since " + why
		}
		r.withhold(a.Path, why)
	}
	return err
}

// LearnCopied makes known keys of the credentials in the files of dir that the
// patterns of worktree.copy give to commands, so that models are not shown those either.
func LearnCopied(registry *models.Registry, dir string, patterns []string) {
	for _, pattern := range patterns {
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		for _, files := range []string{pattern, pattern + "/**"} {
			// Copying reports a bad pattern.
			names, _ := doublestar.Glob(os.DirFS(dir), files, doublestar.WithNoFollow(), doublestar.WithFilesOnly())
			for _, name := range names {
				learnCredentials(registry, dir, name)
			}
		}
	}
}

func learnCredentials(registry *models.Registry, dir, name string) {
	content := sync.OnceValue(func() string { return startOf(filepath.Join(dir, name)) })
	if !secrets.IsCredentialFile(name, content) {
		return
	}
	for setting, value := range secrets.Settings(content()) {
		registry.Learn(setting, value)
		if secrets.InValue(setting, value) {
			registry.Secrets().AddKey(value)
		}
	}
}

// startOf returns the first part of a file. One that cannot be read gives
// nothing here, and an error when git stores it.
func startOf(name string) string {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 1<<20))
	return secrets.Decode(string(start))
}
