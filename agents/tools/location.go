package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gitbaton/agents"
	"gitbaton/gitops/disk"
)

type access bool

const (
	forReading access = false
	forWriting access = true
)

// location is a path that a file tool may use. Links are resolved to check it;
// going through root then keeps a link swapped in since from leading out.
type location struct {
	root     *os.Root
	files    Files  // what root holds
	dir      string // root, by the name that commands have for it
	rel      string // below root
	worktree bool   // root is the worktree
	source   bool   // root holds dependencies or a toolchain
	mounted  bool   // root is seen through the sandbox
	name     string // as the model gave it
}

// locate checks a path from the model. The caller closes the location's root.
func (w *Workspace) locate(ctx context.Context, name string, use access) (location, error) {
	path, err := w.absolute(ctx, name)
	if err == nil {
		path, err = w.resolve(ctx, path)
	}
	if err != nil {
		return location{}, err
	}
	for i, dir := range w.reachableDirs(use) {
		rel, inside := disk.Below(dir, path)
		if !inside {
			continue
		}
		p := location{files: w.checkedOut(), dir: dir, rel: rel, worktree: i == 0, name: name}
		if err := w.checkAccess(p, path, use); err != nil {
			return location{}, err
		}
		if use == forWriting && !p.worktree {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return location{}, fmt.Errorf("make the folder for %s: %w", name, err)
			}
		}
		if p.worktree {
			visit(ctx, rel)
			if dir, err = w.worktreeView(ctx, &p); err != nil {
				return location{}, err
			}
		}
		p.root, err = w.openRoot(dir)
		return p, err
	}
	if use == forReading && w.config.Sandbox != nil {
		return w.locateSource(name, path)
	}
	return location{}, outside(name)
}

func outside(name string) error {
	return fmt.Errorf(`%s is outside your worktree, or links out of it. Use a relative path: "." is your working folder`, name)
}

// locateSource checks a path outside the step's folders, which may be read if it
// belongs to a dependency or a toolchain.
func (w *Workspace) locateSource(name, path string) (p location, err error) {
	p = location{files: w.checkedOut(), dir: w.config.Sandbox.SourceDir(path), source: true, name: name}
	opened := p.dir
	// What a command has downloaded lies only in the sandbox's own copy of a cache.
	if box := w.sandbox(); box != nil && box.Substitutes(path) && !disk.Exists(path) {
		p.dir, p.source, p.mounted, opened = "/", false, true, box.Commands.View("/")
	}
	if p.dir == "" {
		err = outside(name)
		if dirs := w.config.Sandbox.SourceHints(); len(dirs) > 0 {
			err = fmt.Errorf("%w. Of the rest, only dependencies and toolchains can be read (%s)", err, strings.Join(dirs, ", "))
		}
		return p, err
	}
	p.rel, _ = disk.Below(p.dir, path)
	if err := w.checkAccess(p, path, forReading); err != nil {
		return p, err
	}
	p.root, err = os.OpenRoot(opened)
	return p, p.explain(err)
}

// worktreeView returns the folder through which to use a location in the worktree.
func (w *Workspace) worktreeView(ctx context.Context, p *location) (string, error) {
	p.files = w.files(ctx)
	if isDraft(p.files) && w.config.Provide != nil && w.onlyInCheckout(p.files.Dir(), p.rel) {
		return "", Halt{fmt.Errorf("%w: %s may be a dependency", errors.ErrUnsupported, p.name)}
	}
	if isDraft(p.files) {
		return p.files.Dir(), nil
	}
	view, err := w.view(ctx, p.rel)
	p.mounted = view != ""
	return cmp.Or(view, p.dir), err
}

// resolve follows the links in an absolute path, bringing each part of it that lies in the worktree.
func (w *Workspace) resolve(ctx context.Context, path string) (_ string, err error) {
	files, root, resolver := w.files(ctx), disk.Resolve(w.config.Root), disk.NewResolver()
	resolver.Readlink = func(link string) (string, error) {
		if rel, inside := disk.Below(root, link); inside {
			err = cmp.Or(err, files.Bring(ctx, rel))
			link = filepath.Join(files.Dir(), rel)
		}
		return os.Readlink(link)
	}
	path = resolver.Resolve(path)
	return path, halting(err)
}

// reachableDirs lists the folders that file tools may use, the worktree first.
func (w *Workspace) reachableDirs(use access) []string {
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
		tracked, err := w.files(ctx).Tracks(ctx, filepath.Join(c.Cwd, bare))
		if err != nil || !tracked {
			return filepath.Join(c.Root, c.RunDir, bare), halting(err)
		}
	}
	return filepath.Join(c.Root, c.Cwd, name), nil
}

// checkAccess applies the rules that hold inside the folders within reach. Names
// are compared without case, as macOS compares them.
func (w *Workspace) checkAccess(p location, path string, use access) error {
	c := w.config
	if slices.ContainsFunc(strings.Split(p.rel, "/"), isGitDir) {
		return fmt.Errorf("%s is git's own; file tools stay out of .git", p.name)
	}
	if !p.worktree {
		if disk.Within(path, disk.ResolveAll(c.Credentials)...) || p.source && !c.Sandbox.IsSource(path) {
			return fmt.Errorf("%s holds credentials, which agents cannot use", p.name)
		}
		return nil
	}
	if use == forReading {
		return nil
	}
	if rel, inside := disk.Below(c.RunDir, p.rel); inside && c.RunDir != "" {
		if agents.IsRunRecord(rel) {
			return fmt.Errorf("%s is the run's own record and cannot be changed", p.name)
		}
		return nil
	}
	if !disk.Within(p.rel, agents.MemoryDir) && c.InScope != nil && !c.InScope(p.rel) {
		return fmt.Errorf("%s is outside this run's scope; leave it as it is, and say in your answer what it needs", p.name)
	}
	return nil
}

func isGitDir(name string) bool { return strings.EqualFold(name, ".git") }

// open opens a regular file, without waiting on a named pipe.
func (p location) open(flag int) (*os.File, error) {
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

// head returns a regular file's first bytes.
func (p location) head(limit int64) (string, error) {
	file, err := p.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	return string(data), p.explain(err)
}

// explain words a failure with the model's own name for the file.
func (p location) explain(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", p.name, failed.Err)
	}
	return err
}

// display is how the model should name rel, a path below p's root.
func (w *Workspace) display(p location, rel string) string {
	if p.worktree {
		if short, err := filepath.Rel(filepath.Clean(w.config.Cwd), rel); err == nil {
			return short
		}
	}
	return filepath.Join(p.dir, rel)
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
