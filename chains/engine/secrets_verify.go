package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"

	"gitbaton/gitops"
)

// asCommitted runs a step's checks on what will be committed: with the user's
// secrets back in their places, and new ones masked.
func (t *attempt) asCommitted(ctx context.Context, checks func(context.Context) (failure, err error)) (failure, err error) {
	captured, err := t.capture(ctx)
	if err != nil || captured.unrestored != nil || len(t.step.Verify) == 0 {
		return captured.unrestored, err
	}
	if err := t.writeBack(captured); err != nil {
		return nil, fmt.Errorf("mask secrets in the worktree: %w", err)
	}
	var note struct{ Masked, Withheld string }
	if len(captured.masked) > 0 {
		note.Masked = listed(captured.masked)
		t.board.warn("%s: its checks run with a secret masked in %s", t.id(), note.Masked)
	}
	if len(captured.withheld) > 0 {
		note.Withheld = listed(captured.withheld)
		t.board.warn("%s: its checks run without %s, whose secrets are not committed", t.id(), note.Withheld)
	}
	failure, err = checks(ctx)
	if failure != nil && note.Masked+note.Withheld != "" {
		failure = fmt.Errorf("%w\n%s", failure, prompt("masked.md", note))
	}
	return failure, err
}

// writeBack makes in the worktree the edits that sift made in its tree.
func (t *attempt) writeBack(captured harvest) error {
	if captured.written.IsZero() || captured.written == captured.Tree {
		return nil
	}
	changes, err := t.Repo.Changes(captured.written, captured.Tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(t.lease.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range changes {
		if err := t.replaceFile(root, change.Path, change.New); err != nil {
			return err
		}
	}
	return nil
}

// replaceFile removes the old file first, since it may be a link to another.
func (t *attempt) replaceFile(root *os.Root, name string, entry gitops.Entry) error {
	if err := root.RemoveAll(name); err != nil || !entry.Exists() {
		return err
	}
	content, err := t.Repo.ReadBlob(entry.Hash)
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
