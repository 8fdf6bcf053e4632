// Package redact keeps secrets out of commits: those of the user's uncommitted
// work, and those of whatever was written in a step's worktree.
package redact

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/secrets"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

const whyCredentials = "a file of credentials"

// Files is a worktree's files, fit to commit.
type Files struct {
	worktree.Captured
	// Masked names the files in which, or in whose name, a secret was masked.
	Masked []string
	// Withheld are those of Left that were left out for their secrets.
	Withheld []string
	// Unrestored is set if a placeholder has taken the place of the user's text.
	Unrestored error
	// written is the tree as the worktree holds it.
	written gitops.Hash
}

// IsNote reports whether a path is a handoff or memory, rather than code.
func IsNote(run trail.ID, name string) bool {
	return strings.HasPrefix(name, run.Dir()+"/") || strings.HasPrefix(name, agents.MemoryDir+"/")
}

// Relative makes the paths in text relative to dir, so that none names this machine's folders.
func Relative(dir, text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, dir+"/", ""), dir, ".")
}

// Worktree keeps new secrets out of all that was written in the worktree at dir
// since it held before, and puts back the old ones where their placeholders were
// written. In handoffs and memory it also makes the worktree's path relative.
// Every way from a worktree into a commit leads through here.
func Worktree(repo *gitops.Repo, masker *secrets.Masker, run trail.ID, dir string, before gitops.Hash, captured worktree.Captured) (Files, error) {
	r, changes, err := newRedaction(repo, masker, before, captured.Tree)
	if err != nil {
		return Files{}, err
	}
	for _, left := range captured.Left {
		r.result.Left = append(r.result.Left, worktree.Left{Path: masker.Mask(left.Path), Why: masker.Mask(left.Why)})
	}
	for _, change := range changes {
		if IsNote(run, change.Path) {
			err = r.note(change, dir)
		} else {
			err = r.code(change)
		}
		if err != nil {
			return Files{}, fmt.Errorf("look for secrets in %s: %w", masker.Mask(change.Path), err)
		}
	}
	if err := r.maskAdditions(before); err != nil {
		return Files{}, fmt.Errorf("mask new secrets: %w", err)
	}
	r.maskNames(changes)
	r.result.Tree, err = repo.EditTree(captured.Tree, r.edits)
	return r.result, err
}

// redaction is the edits that take the secrets out of one tree.
type redaction struct {
	repo     *gitops.Repo
	masker   *secrets.Masker
	baseline *secrets.Baseline
	removed  removals
	// removedFiles are those of removed that hold secrets, once they are needed.
	removedFiles []secrets.File
	changes      map[string]gitops.Change
	// additions are the files of code with secrets that no changed file had.
	additions []secrets.Addition
	edits     gitops.Edits
	result    Files
}

func newRedaction(repo *gitops.Repo, masker *secrets.Masker, before, after gitops.Hash) (*redaction, []gitops.Change, error) {
	changes, err := repo.Changes(before, after)
	if err != nil {
		return nil, nil, fmt.Errorf("list the changed files: %w", err)
	}
	r := &redaction{
		repo: repo, masker: masker, baseline: masker.Baseline(repo, changes), removed: removedOf(changes),
		changes: map[string]gitops.Change{}, edits: gitops.Edits{}, result: Files{written: after},
	}
	for _, change := range changes {
		r.changes[change.Path] = change
	}
	return r, changes, nil
}

// note masks every secret of a handoff or of memory, even one that the code holds.
func (r *redaction) note(change gitops.Change, dir string) error {
	blob, err := secrets.ReadBlob(r.repo, change.Path, change.New)
	if err != nil || blob.Text == "" {
		return err
	}
	text := r.masker.MaskFile(blob.Path, blob.Text)
	if text != blob.Text {
		r.result.Masked = append(r.result.Masked, r.masker.Mask(change.Path))
	}
	if change.New.IsFile() {
		text = Relative(dir, text)
	}
	if text == blob.Text {
		return nil
	}
	return r.put(change.Path, text)
}

func (r *redaction) code(change gitops.Change) error {
	blob, err := secrets.ReadBlob(r.repo, change.Path, change.New)
	if err != nil {
		return err
	}
	if !secrets.IsFixture(change.Path) && r.removed.addsCredentials(change, blob) {
		r.withhold(change.Path, whyCredentials)
		return nil
	}
	if blob.Editable && secrets.HasPlaceholder(blob.Text) {
		blob.Text, err = r.restore(change, blob.Text)
		if err != nil {
			return err
		}
	}
	return r.findAdditions(blob)
}

func (r *redaction) findAdditions(blob secrets.Blob) error {
	added, err := r.baseline.Added(blob.File)
	if len(added) > 0 {
		r.additions = append(r.additions, secrets.Addition{Blob: blob, Secrets: added})
	}
	return err
}

// restore undoes the masking in text that a command wrote from what a model was shown.
func (r *redaction) restore(change gitops.Change, text string) (string, error) {
	sources, err := r.sourcesOf(change)
	if err != nil {
		return "", err
	}
	restored, unclear := r.masker.Restorer(sources...).Restore(text)
	switch {
	case unclear != nil && len(sources) > 0:
		r.result.Unrestored = fmt.Errorf("%s has a placeholder where a secret was: %w", change.Path, unclear)
		return text, nil
	case unclear != nil:
		r.result.Masked = append(r.result.Masked, r.masker.Mask(change.Path))
		return text, nil //nolint:nilerr // the result names the file
	case restored == text:
		return text, nil
	}
	return restored, r.put(change.Path, restored)
}

// sourcesOf returns the files with secrets or placeholders that a file's text
// may have come from: its old self or, if it is new, those that were removed.
func (r *redaction) sourcesOf(change gitops.Change) (files []secrets.File, err error) {
	if change.Old.Exists() {
		return r.sources([]gitops.Change{change})
	}
	if r.removedFiles == nil {
		r.removedFiles, err = r.sources(r.removed.changes)
	}
	return r.removedFiles, err
}

func (r *redaction) sources(changes []gitops.Change) ([]secrets.File, error) {
	files := []secrets.File{}
	for _, change := range changes {
		old, err := secrets.ReadBlob(r.repo, change.Path, change.Old)
		if err != nil {
			return nil, err
		}
		if secrets.HasPlaceholder(old.Text) || len(r.masker.Find(old.Path, old.Text)) > 0 {
			files = append(files, old.File)
		}
	}
	return files, nil
}

// maskAdditions passes over what the repository already holds: that is the
// user's own, and masking a copy would break what it serves.
func (r *redaction) maskAdditions(before gitops.Hash) error {
	// The work is committed even after Ctrl-C.
	additions, err := secrets.AbsentFrom(context.Background(), r.repo, before, r.additions)
	if err != nil {
		return err
	}
	for _, a := range additions {
		if !a.Editable {
			r.withhold(a.Path, fmt.Sprintf("it holds a secret (%s), and is not text that can be masked", a.Secrets[0].Rule))
			continue
		}
		r.result.Masked = append(r.result.Masked, r.masker.Mask(a.Path))
		if err := r.put(a.Path, r.masker.Replace(a.Text, a.Secrets)); err != nil {
			return err
		}
	}
	return nil
}

// maskNames renames the new files that have a secret in their names.
func (r *redaction) maskNames(changes []gitops.Change) {
	for _, change := range changes {
		name := r.masker.Mask(change.Path)
		if change.Old.Exists() || name == change.Path || r.removed.names[path.Base(change.Path)] {
			continue
		}
		entry, edited := r.edits[change.Path]
		if !edited {
			entry = change.New
		}
		r.edits[change.Path], r.edits[name] = gitops.Entry{}, entry
		r.result.Masked = append(r.result.Masked, name)
	}
}

func (r *redaction) put(name, text string) error {
	hash, err := r.repo.WriteBlob([]byte(text))
	r.edits[name] = gitops.Entry{Mode: r.changes[name].New.Mode, Hash: hash}
	return err
}

func (r *redaction) withhold(name, why string) {
	r.edits[name] = r.changes[name].Old
	r.result.Withheld = append(r.result.Withheld, r.masker.Mask(name))
	r.result.Left = append(r.result.Left, worktree.Left{Path: r.masker.Mask(name), Why: why})
}

// removals are the files that a change removes, which a new file may be a move of.
type removals struct {
	changes []gitops.Change
	blobs   map[gitops.Hash]bool
	names   map[string]bool
}

func removedOf(changes []gitops.Change) removals {
	removed := removals{blobs: map[gitops.Hash]bool{}, names: map[string]bool{}}
	for _, change := range changes {
		if !change.New.Exists() {
			removed.changes = append(removed.changes, change)
			removed.blobs[change.Old.Hash], removed.names[path.Base(change.Path)] = true, true
		}
	}
	return removed
}

// addsCredentials reports whether a change makes a file of credentials, other
// than by moving one that was tracked.
func (r removals) addsCredentials(change gitops.Change, blob secrets.Blob) bool {
	moved := r.blobs[change.New.Hash] || r.names[path.Base(change.Path)]
	isNew := !change.Old.Exists() && change.New.IsFile() && !moved
	return isNew && secrets.IsCredentialFile(change.Path, func() string { return blob.Text })
}

// WriteBack makes in the worktree at dir the edits that were made in its tree.
func (f Files) WriteBack(repo *gitops.Repo, dir string) error {
	if f.written.IsZero() || f.written == f.Tree {
		return nil
	}
	changes, err := repo.Changes(f.written, f.Tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range changes {
		if err := replaceFile(repo, root, change.Path, change.New); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile removes the old file first, since it may be a link to another.
func replaceFile(repo *gitops.Repo, root *os.Root, name string, entry gitops.Entry) error {
	if err := root.RemoveAll(name); err != nil || !entry.Exists() {
		return err
	}
	content, err := repo.ReadBlob(entry.Hash)
	if err := errors.Join(err, root.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return err
	}
	switch entry.Mode {
	case gitops.ModeSymlink:
		return root.Symlink(string(content), name)
	case gitops.ModeExecutable:
		return root.WriteFile(name, content, 0o777)
	}
	return root.WriteFile(name, content, 0o666)
}
