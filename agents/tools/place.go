package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gitbaton/gitops/disk"
)

// memoryDir holds project memory, which every scope includes.
const memoryDir = ".pi/agent-memory"

type access bool

const (
	forReading access = false
	forWriting access = true
)

// place is a path that a file tool may use. Links are resolved to judge it;
// going through root then keeps a link swapped in since from leading out.
type place struct {
	root     *os.Root
	rel      string // below root
	worktree bool   // root is the worktree
	mounted  bool   // and is seen through the sandbox
	name     string // as the model gave it
}

// locate judges a path from the model. The caller closes the place's root.
func (w *Workspace) locate(ctx context.Context, name string, use access) (place, error) {
	if err := w.ready(ctx); err != nil {
		return place{}, err
	}
	path, err := w.absolute(ctx, name)
	if err != nil {
		return place{}, err
	}
	path = disk.Resolve(path)
	for i, dir := range w.reach(use) {
		rel, inside := disk.Below(dir, path)
		if !inside {
			continue
		}
		p := place{rel: rel, worktree: i == 0, name: name}
		if err := w.permit(p, path, use); err != nil {
			return place{}, err
		}
		if use == forWriting {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return place{}, err
			}
		}
		if p.worktree {
			if dir, err = w.enter(ctx, &p, dir, use); err != nil {
				return place{}, err
			}
		}
		p.root, err = w.openRoot(dir)
		return p, err
	}
	return place{}, fmt.Errorf("%s is outside your worktree, or links out of it; use a path relative to your working folder", name)
}

// enter returns the folder through which to use a place in the worktree.
func (w *Workspace) enter(ctx context.Context, p *place, root string, use access) (string, error) {
	view, err := w.view(ctx, p.rel)
	if err == nil && use == forWriting && w.config.Writing != nil {
		err = w.config.Writing(p.rel)
	}
	p.mounted = view != ""
	return cmp.Or(view, root), err
}

// reach lists the folders that file tools may use, the worktree first.
func (w *Workspace) reach(use access) []string {
	dirs := append([]string{w.config.Root}, w.config.Writable...)
	if use == forReading {
		dirs = append(dirs, w.config.Readable...)
	}
	dirs = disk.ResolveAll(dirs)
	if temp := w.temp(); temp != nil {
		dirs = append(dirs, temp.Name())
	}
	return dirs
}

func (w *Workspace) openRoot(dir string) (*os.Root, error) {
	// A command can put a link in place of its temporary folder, so that one
	// is never opened by name again.
	if temp := w.temp(); temp != nil && dir == temp.Name() {
		return temp.OpenRoot(".")
	}
	return os.OpenRoot(dir)
}

// absolute applies the rule for bare handoff names and the working folder.
func (w *Workspace) absolute(ctx context.Context, name string) (string, error) {
	c := w.config
	if name = expandHome(name); filepath.IsAbs(name) {
		return name, nil
	}
	bare := filepath.Clean(name)
	if c.RunDir != "" && (bare == "progress.md" || slices.Contains(c.Handoffs, bare)) {
		tracked, err := w.tracked(ctx, filepath.Join(c.Cwd, bare))
		if err != nil || !tracked {
			return filepath.Join(c.Root, c.RunDir, bare), err
		}
	}
	return filepath.Join(c.Root, c.Cwd, name), nil
}

func (w *Workspace) tracked(ctx context.Context, rel string) (bool, error) {
	// Nearly always there is no such file, and git need not be asked.
	_, err := os.Lstat(filepath.Join(w.config.Root, rel))
	if present := err == nil; !present || w.config.Git == nil {
		return present, nil
	}
	return w.config.Git.Tracks(ctx, rel)
}

// permit applies the rules that hold inside the folders within reach. Names
// are compared without case, as macOS compares them.
func (w *Workspace) permit(p place, path string, use access) error {
	c := w.config
	if slices.ContainsFunc(strings.Split(p.rel, "/"), isGitDir) {
		return fmt.Errorf("%s is git's own; file tools stay out of .git", p.name)
	}
	if !p.worktree {
		if disk.Within(path, disk.ResolveAll(c.Credentials)...) {
			return fmt.Errorf("%s holds credentials, which agents cannot use", p.name)
		}
		return nil
	}
	if use == forReading {
		return nil
	}
	if rel, inside := disk.Below(c.RunDir, p.rel); inside && c.RunDir != "" {
		if first, _, _ := strings.Cut(strings.ToLower(rel), "/"); first == "run.json" || first == "steps" {
			return fmt.Errorf("%s is the run's own record and cannot be changed", p.name)
		}
		return nil
	}
	if _, memory := disk.Below(memoryDir, p.rel); !memory && c.InScope != nil && !c.InScope(p.rel) {
		return fmt.Errorf("%s is outside this run's scope; leave it as it is, and say in your answer what it needs", p.name)
	}
	return nil
}

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// open opens a regular file, without waiting on a named pipe.
func (p place) open(flag int) (*os.File, error) {
	file, err := p.root.OpenFile(p.rel, flag|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, p.explain(err)
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = fmt.Errorf("%s is a folder; list it with ls", p.name)
	case !info.Mode().IsRegular():
		err = fmt.Errorf("%s is not a regular file", p.name)
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}

// explain words a failure with the model's own name for the file.
func (p place) explain(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", p.name, failed.Err)
	}
	return err
}

// display is how the model should name rel, a path below p's root.
func (w *Workspace) display(p place, rel string) string {
	if p.worktree {
		if short, err := filepath.Rel(filepath.Clean(w.config.Cwd), rel); err == nil {
			return short
		}
	}
	return filepath.Join(p.root.Name(), rel)
}
