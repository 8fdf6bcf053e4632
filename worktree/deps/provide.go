package deps

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Sandbox is what the place where a step's commands run can do, and asks for.
type Sandbox struct {
	// Overlays says that it can mount them. Otherwise folders are copied.
	Overlays bool
	// Caches are absolute folders that get an overlay each, if there are overlays.
	Caches []string
	// Moved maps folders of the user's to where the commands have them instead.
	Moved map[string]string
	// Env is the commands' environment, with the user's paths in it.
	Env []string
}

// Overlay is an overlayfs to be mounted with the option userxattr.
type Overlay struct {
	Target      string
	Lower       []string // topmost first
	Upper, Work string
}

// View is what the sandbox must do for commands to find their dependencies.
type View struct {
	// Overlays are in the order in which to mount them.
	Overlays []Overlay
	// Env is the Sandbox's, naming the step's files in place of the user's.
	Env []string
	// Folders are those in the worktree, as paths from its root.
	Folders []string
	// Writable are the step's copies of folders from outside the checkout.
	Writable []string
	// BuildOutput says that a folder holds output from other sources than the
	// step's, which must be given a later time for tools to build them anew.
	BuildOutput bool
}

// Provide gives the worktree the checkout's dependency folders with the layers,
// oldest first, on top. It opens a layer for owner, which [Store.Seal] ends.
func (s *Store) Provide(ctx context.Context, owner string, worktree *gitops.Index, layers []string, sandbox Sandbox) (View, error) {
	name := strings.ToLower(rand.Text()[:10])
	p := &provision{store: s, worktree: worktree, sandbox: sandbox, open: &layer{Name: name, dir: filepath.Join(s.dir, name)}}
	view, err := p.provide(ctx, layers)
	if err == nil {
		err = s.update(owner, func(r *record) { r.Open = name })
	}
	if err != nil {
		return View{}, errors.Join(fmt.Errorf("provide the dependency folders: %w", err), p.undo())
	}
	return view, nil
}

// provision is one call of Provide.
type provision struct {
	store    *Store
	worktree *gitops.Index
	sandbox  Sandbox
	earlier  []*layer
	open     *layer
	sources  map[string]source // by the folder's path
	created  []string          // in the worktree
}

// source is what a folder is provided from.
type source struct {
	dirs stack
	kind kind
}

func (p *provision) provide(ctx context.Context, layers []string) (View, error) {
	for _, name := range layers {
		l, err := p.store.load(name, sealedFile)
		if err != nil {
			return View{}, err
		}
		p.earlier = append(p.earlier, l)
	}
	p.sources = map[string]source{}
	p.open.Places = map[string]string{}
	for _, alias := range aliases(p.store.checkout.Dir) {
		p.open.Places[alias] = p.worktree.Root()
	}
	env := environment(slices.Clone(p.sandbox.Env)).withPoetry(p.store.checkout.Dir)
	if err := p.chooseInside(ctx, env); err != nil {
		return View{}, err
	}
	if err := p.chooseOutside(env); err != nil {
		return View{}, err
	}

	// The sandbox has its own variables for what it moves. ~/.cargo/bin stays on PATH.
	view := View{Env: env.relocated(movesOf(p.open, nil), p.store.checkout.Dir)}
	maps.Copy(p.open.Places, p.sandbox.Moved)
	moves := movesOf(p.open, p.earlier)
	for n, f := range p.open.Folders {
		if err := p.layOut(ctx, n, moves, &view); err != nil {
			return View{}, fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return view, p.open.save(openFile)
}

// chooseInside adds the folders, of the checkout or of a layer, that the step's
// commit has a place for and ignores.
func (p *provision) chooseInside(ctx context.Context, env environment) error {
	checkout := p.store.checkout.Dir
	ignored, err := p.store.ignored()
	if err != nil {
		return err
	}
	p.open.Named = env.foldersIn(checkout)
	users, err := p.store.pick(checkout, ignored, p.open.Named)
	if err != nil {
		return err
	}
	paths := slices.Clone(users)
	for _, l := range p.earlier {
		for _, f := range l.Folders {
			if !f.outside() {
				paths = append(paths, f.Path)
			}
		}
	}
	for _, path := range outermost(paths) {
		if !p.hasPlaceFor(path) {
			continue
		}
		own := ""
		if slices.Contains(users, path) {
			own = resolveDir(filepath.Join(checkout, path))
		}
		if own != "" && !disk.Within(own, checkout) {
			p.open.Places[own] = filepath.Join(p.worktree.Root(), path)
		}
		f, dirs := compose(path, p.earlier, own)
		if len(dirs) == 0 {
			continue
		}
		ignoresItself, err := dirs.ignoresItself()
		if err != nil {
			return err
		}
		f.NeverCommitted = ignoresItself || dirs.isInstalled(filepath.Base(path))
		p.add(f, source{dirs, kindOf(p.worktree.Root(), path, dirs)})
	}
	notIgnored, err := unignored(ctx, p.worktree, p.open.Folders)
	p.open.Folders = slices.DeleteFunc(p.open.Folders, func(f folder) bool { return notIgnored[f.Path] })
	return err
}

// hasPlaceFor reports whether the worktree has the parent of path, but not path.
// A folder that a variable names may lie deep within an ignored one.
func (p *provision) hasPlaceFor(path string) bool {
	root, parent := p.worktree.Root(), filepath.Dir(path)
	for slices.Contains(p.open.Named, path) && parent != "." && !disk.Exists(filepath.Join(root, parent)) {
		parent = filepath.Dir(parent)
	}
	return isDirBelow(root, parent) && !disk.Exists(filepath.Join(root, path))
}

// chooseOutside adds the caches, and the Python environments outside the
// checkout that would import from it.
func (p *provision) chooseOutside(env environment) error {
	pythons, err := env.pythonsImporting(p.store.checkout.Dir)
	if err != nil {
		return err
	}
	paths := slices.Clone(pythons)
	if p.sandbox.Overlays {
		paths = append(paths, p.sandbox.Caches...)
	}
	slices.Sort(paths) // a folder is mounted before those within it
	for _, path := range slices.Compact(paths) {
		f, dirs := compose(path, p.earlier, resolveDir(path))
		if !slices.Contains(pythons, path) {
			p.add(f, source{dirs, cache})
			continue
		}
		p.add(f, source{dirs, python})
		p.open.Places[path] = p.open.target(p.worktree.Root(), len(p.open.Folders)-1)
	}
	return nil
}

func (p *provision) add(f folder, from source) {
	f.Copy = f.Copy || !p.sandbox.Overlays || from.kind.needsCopy()
	if f.outside() || from.kind.holdsPackages() {
		f.Packages = from.dirs
	}
	p.open.Folders = append(p.open.Folders, f)
	p.sources[f.Path] = from
}

// layOut copies the nth folder, or adds its overlay to the view.
func (p *provision) layOut(ctx context.Context, n int, moves moves, view *View) error {
	f, target := p.open.Folders[n], p.open.target(p.worktree.Root(), n)
	from := p.sources[f.Path]
	// What is changed for this step lies in a layer of its own. Among the
	// step's changes, it would undo those of a parallel step.
	adapted := p.open.scratch("adapted", n)
	if err := os.MkdirAll(adapted, 0o777); err != nil {
		return err
	}
	adapt := adapter{dirs: from.dirs, kind: from.kind, folder: f, to: adapted, moves: moves}
	if err := adapt.apply(ctx); err != nil {
		return err
	}
	view.BuildOutput = view.BuildOutput || from.kind.isBuildOutput()
	if !f.outside() {
		p.created = append(p.created, target)
		view.Folders = append(view.Folders, f.Path)
		if err := os.MkdirAll(target, 0o777); err != nil {
			return err
		}
	}
	if f.Copy {
		if f.outside() {
			view.Writable = append(view.Writable, target)
		}
		return p.copy(ctx, n, append(stack{adapted}, from.dirs...))
	}
	dirs, err := p.store.squashOlder(f, from.dirs)
	if err != nil {
		return err
	}
	overlay := Overlay{Target: target, Lower: append([]string{adapted}, dirs...), Upper: p.open.changes(n), Work: p.open.scratch("work", n)}
	view.Overlays = append(view.Overlays, overlay)
	if !f.outside() {
		p.open.Folders[n].Lower = overlay.Lower
		p.open.Folders[n].MountPoint, err = stateOf(target, fs.ModeDir)
	}
	return errors.Join(err, os.Mkdir(overlay.Upper, 0o777), os.Mkdir(overlay.Work, 0o700))
}

func (p *provision) copy(ctx context.Context, n int, dirs stack) error {
	target := p.open.target(p.worktree.Root(), n)
	if err := dirs.copyTo(ctx, target); err != nil {
		return err
	}
	copied, err := takeInventory(target)
	if err != nil {
		return err
	}
	return writeJSON(p.open.scratch("inventory", n), copied)
}

// undo removes what a failed provision made, so that it can be tried again.
func (p *provision) undo() error {
	var errs []error
	for _, dir := range append(p.created, p.open.dir) {
		errs = append(errs, disk.RemoveAll(dir))
	}
	return errors.Join(errs...)
}
