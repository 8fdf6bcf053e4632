package engine

import (
	"gitbaton/chains/redact"

	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

const progressFile = "progress.md"

// files is what an attempt knows of its worktree.
type files struct {
	// start is the tree that the worktree was leased with.
	start gitops.Hash

	once sync.Once
	err  error
	// handoff is the step's output file as it was checked out, if it was.
	handoff fs.FileInfo
	// loaded says that something other than the agent's tools has written.
	loaded bool
	// setUp is what the setup command changed.
	setUp []gitops.Change
	// strays are the files out of scope that an earlier attempt changed.
	strays []string
	// captured holds until the next tool call or command.
	captured *redact.Files
	// passed is the capture that the step's checks passed on.
	passed *redact.Files
	// told is the left-out paths that the agent has heard of.
	told map[string]bool
}

// ready waits for the checkout.
func (t *attempt) ready(ctx context.Context) error {
	t.files.once.Do(func() {
		if err := t.lease.Ready(ctx); err != nil {
			t.files.err = tools.Halt{Err: fmt.Errorf("its worktree could not be checked out: %w", err)}
		}
		t.files.handoff = t.statHandoff()
	})
	return t.files.err
}

func (t *attempt) statHandoff() fs.FileInfo {
	info, err := os.Lstat(filepath.Join(t.lease.Dir(), t.Trail.ID.Dir(), t.handoffOf(t.step)))
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	return info
}

// touched reports whether anything may have written in the worktree.
func (t *attempt) touched() bool {
	return t.files.loaded || t.extensions() || t.workspace != nil && t.workspace.Touched()
}

// capture returns the worktree's files. A step that only read costs no scan.
func (t *attempt) capture(ctx context.Context) (redact.Files, error) {
	if !t.touched() {
		return redact.Files{Captured: worktree.Captured{Tree: t.files.start}}, nil
	}
	if !t.current() {
		if t.workspace != nil {
			t.workspace.Quiesce()
		}
		captured, err := t.glance(ctx)
		if err != nil {
			return redact.Files{}, err
		}
		t.files.captured = &captured
	}
	return *t.files.captured, nil
}

// finalCapture stores the step's dependencies and returns the files to commit:
// those that its checks passed on, if nothing has run since.
func (t *attempt) finalCapture(ctx context.Context) (redact.Files, error) {
	before := t.files.captured
	if err := t.sealDependencies(ctx); err != nil {
		return redact.Files{}, err
	}
	if before != nil && before == t.files.passed {
		return *before, nil
	}
	return t.capture(ctx)
}

// current reports whether the last capture still holds. Pi's extensions can
// write at any time, but nothing counts that comes after the checks.
func (t *attempt) current() bool {
	return t.files.captured != nil && (!t.extensions() || t.files.captured == t.files.passed)
}

// glance returns the worktree's files as they are now, and lets processes in the
// background go on.
func (t *attempt) glance(ctx context.Context) (redact.Files, error) {
	if t.current() {
		return *t.files.captured, nil
	}
	t.Repo.AwaitPruning()
	captured, err := t.lease.Capture(ctx)
	if err == nil {
		captured.Tree, err = t.withoutSetUp(t.files.setUp, captured.Tree)
	}
	if err != nil {
		return redact.Files{}, err
	}
	return redact.Worktree(t.Repo, t.Models.Secrets(), t.Trail.ID, t.lease.Dir(), t.given(), captured)
}

// writtenHandoff returns the step's output file, if the step wrote it.
func (t *attempt) writtenHandoff(ctx context.Context) (text string, wrote bool, err error) {
	name := t.handoffOf(t.step)
	if name == "" {
		return "", false, nil
	}
	captured, err := t.capture(ctx)
	if err != nil {
		return "", false, err
	}
	name = path.Join(t.Trail.ID.Dir(), name)
	now, err := t.Repo.Lookup(captured.Tree, name)
	if err != nil || !now.IsFile() {
		return "", false, err
	}
	before, err := t.Repo.Lookup(t.given(), name)
	if err != nil {
		return "", false, err
	}
	if now == before {
		// In a loop, a step may write the same text as in the round before.
		if !t.touched() {
			return "", false, nil
		}
		if err := t.ready(ctx); err != nil {
			return "", false, err
		}
		if info := t.statHandoff(); info == nil || t.files.handoff == nil || info.ModTime().Equal(t.files.handoff.ModTime()) {
			return "", false, nil
		}
	}
	content, err := t.Repo.ReadBlob(now.Hash)
	return source.Decode(content), err == nil, err
}

func (t *attempt) extensions() bool { return t.role.Runtime != nil && t.role.Runtime.HostsExtensions() }
