package tools

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/trace"
)

// Files is the worktree as file tools see it: checked out, or a draft that gets
// each file when it is asked for. Paths are relative to the worktree's root.
//
// A draft fails with [errors.ErrUnsupported] at what only a checkout can do.
type Files interface {
	// Dir is the folder that the files are read and written in.
	Dir() string
	// Bring puts in Dir what the worktree has at a path, unless it is there.
	Bring(ctx context.Context, rel string) error
	// Unbrought returns the names in a folder that Dir may lack, and for each
	// whether it is a folder. The caller may change the map.
	Unbrought(ctx context.Context, dir string) (map[string]bool, error)
	// Writing is told of a file before it is written.
	Writing(ctx context.Context, rel string) error
	// Tracks reports whether a file is there and tracked.
	Tracks(ctx context.Context, rel string) (bool, error)
	// Files and Grep are those of [gitops.Checkout]. Grep brings the files that
	// it finds, and may pass over those that wants refuses.
	Files(ctx context.Context, rel string) ([]string, error)
	Grep(ctx context.Context, g gitops.Grep, wants func(rel string) bool, each func(gitops.GrepLine) bool) error
}

type draftKey struct{}

// onFiles has a file tool work on the draft, if there is one and it will do, and
// else on the checkout. A draft refuses a call before that has changed anything.
func (w *Workspace) onFiles(tool Tool) Tool {
	call := tool.Call
	tool.Call = func(ctx context.Context, args json.RawMessage) (string, error) {
		if draft, release := w.config.Draft(); draft != nil {
			text, err := call(context.WithValue(ctx, draftKey{}, draft), args)
			release()
			if !errors.Is(err, errors.ErrUnsupported) {
				return text, err
			}
			trace.Printf("pool", "%s needs the checkout: %v", tool.Name, err)
			exchangeOf(ctx).Images = nil
		}
		if err := w.ready(ctx); err != nil {
			return "", err
		}
		return call(ctx, args)
	}
	return tool
}

// files returns what the call in ctx works on.
func (w *Workspace) files(ctx context.Context) Files {
	if draft, ok := ctx.Value(draftKey{}).(Files); ok {
		return draft
	}
	return w.checkedOut()
}

func isDraft(files Files) bool {
	_, whole := files.(checkedOut)
	return !whole
}

// halting keeps a draft's refusal from being taken for a fault of one path among several.
func halting(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return Halt{err}
	}
	return err
}

// checkedOut is files that are all on disk.
type checkedOut struct{ config *Config }

func (w *Workspace) checkedOut() Files { return checkedOut{&w.config} }

func (c checkedOut) Dir() string { return c.config.Root }

func (checkedOut) Bring(context.Context, string) error { return nil }

func (checkedOut) Unbrought(context.Context, string) (map[string]bool, error) {
	return map[string]bool{}, nil
}

func (c checkedOut) Writing(_ context.Context, rel string) error {
	if c.config.Writing == nil {
		return nil
	}
	return c.config.Writing(rel)
}

func (c checkedOut) Tracks(ctx context.Context, rel string) (bool, error) {
	// Nearly always there is no such file, and git need not be asked.
	if present := disk.Exists(filepath.Join(c.config.Root, rel)); !present || c.config.Git == nil {
		return present, nil
	}
	return c.config.Git.Tracks(ctx, rel)
}

func (c checkedOut) Files(ctx context.Context, rel string) ([]string, error) {
	return c.config.Git.Files(ctx, rel)
}

func (c checkedOut) Grep(ctx context.Context, g gitops.Grep, _ func(string) bool, each func(gitops.GrepLine) bool) error {
	return c.config.Git.Grep(ctx, g, each)
}
