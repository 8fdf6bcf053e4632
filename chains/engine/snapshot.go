package engine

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

	"gitbaton/agents/secrets"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

const whyCredentials = "a file of credentials"

// snapshot stores the user's uncommitted work, without credentials and without
// the changes to files that gained a secret. Those are left out and not masked,
// since a masked file could land in the place of the real one.
func (e *Engine) snapshot(ctx context.Context, head gitops.Commit) (worktree.Captured, error) {
	work, err := worktree.SnapshotWithout(ctx, e.Repo, head.Hash, func(name string) string {
		if secrets.IsCredentialFile(name, func() string { return startOf(filepath.Join(e.Repo.Dir, name)) }) {
			return whyCredentials
		}
		return ""
	})
	if err != nil {
		return work, err
	}
	changes, err := e.Repo.Changes(head.Tree, work.Tree)
	if err != nil {
		return work, err
	}
	edits, old := gitops.Edits{}, map[string]gitops.Entry{}
	leaveOut := func(name, why string) {
		edits[name] = old[name]
		work.Left = append(work.Left, worktree.Left{Path: e.Models.Mask(name), Why: why})
	}
	baseline, removed := e.Models.Secrets().Baseline(e.Repo, changes), removedOf(changes)
	var additions []secrets.Addition
	for _, change := range changes {
		old[change.Path] = change.Old
		blob, err := secrets.ReadBlob(e.Repo, change.Path, change.New)
		if err != nil {
			return work, err
		}
		if removed.addsCredentials(change, blob) { // a staged one
			leaveOut(change.Path, whyCredentials)
			continue
		}
		added, err := baseline.Added(blob.File)
		if err != nil {
			return work, err
		}
		if len(added) > 0 {
			additions = append(additions, secrets.Addition{Blob: blob, Secrets: added})
		}
	}
	if additions, err = secrets.AbsentFrom(ctx, e.Repo, head.Tree, additions); err != nil {
		return work, err
	}
	for _, a := range additions {
		why := fmt.Sprintf("line %d holds a secret (%s); if it is made up, put gitleaks:allow in a comment on that line", secrets.Lines(a.Text, a.Secrets)[0], a.Secrets[0].Rule)
		if old[a.Path].Exists() {
			why = "they get it as it was committed, since " + why
		}
		leaveOut(a.Path, why)
	}
	work.Tree, err = e.Repo.EditTree(work.Tree, edits)
	return work, err
}

// learnCopiedCredentials makes known keys of the credentials in the files that
// worktree.copy gives to commands, so that models are not shown those either.
func (e *Engine) learnCopiedCredentials() {
	for _, pattern := range e.Settings.Worktree.Copy {
		pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		for _, files := range []string{pattern, pattern + "/**"} {
			// Copying reports a bad pattern.
			names, _ := doublestar.Glob(os.DirFS(e.Repo.Dir), files, doublestar.WithNoFollow(), doublestar.WithFilesOnly())
			for _, name := range names {
				e.learnCredentials(name)
			}
		}
	}
}

func (e *Engine) learnCredentials(name string) {
	content := sync.OnceValue(func() string { return startOf(filepath.Join(e.Repo.Dir, name)) })
	if !secrets.IsCredentialFile(name, content) {
		return
	}
	for setting, value := range secrets.Settings(content()) {
		e.Models.Learn(setting, value)
		if secrets.InValue(setting, value) {
			e.Models.Secrets().AddKey(value)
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
