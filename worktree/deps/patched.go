package deps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Patched returns the files of installed packages that owner has edited by hand in
// its open layer, as paths from the worktree's root or absolute ones. Nobody who takes
// the work can repeat such an edit, so [Store.Seal] takes it back.
func (s *Store) Patched(ctx context.Context, owner string, worktree *gitops.Index) (patched []string, err error) {
	r, err := s.record(owner)
	root := worktree.Root()
	writers := r.Spans.in(root)
	if err != nil || r.Open == "" || !slices.ContainsFunc(writers, func(s span) bool { return s.ByHand }) {
		return nil, err
	}
	l, err := s.load(r.Open, openFile)
	if err != nil {
		return nil, err
	}
	made, err := s.newFolders(ctx, l, worktree)
	if err != nil {
		return nil, err
	}
	l.Folders = append(l.Folders, made...)
	for n, f := range l.Folders {
		holdsPackages := len(f.Packages) > 0 || !f.outside() && kindOf(root, f.Path, stack{l.target(root, n)}).holdsPackages()
		if !holdsPackages || path.Ext(f.Path) == ".egg-info" {
			continue
		}
		changes, err := l.written(root, n)
		if err != nil {
			return nil, fmt.Errorf("look for edits in %s: %w", f.Path, err)
		}
		patched = append(patched, changes.byHand(writers)...)
	}
	slices.Sort(patched)
	return patched, nil
}

// MayHoldPackages reports whether a path, from a worktree's root, may lie in an installed package.
func MayHoldPackages(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "node_modules" || part == "site-packages" || part == "vendor"
	})
}

func (k kind) holdsPackages() bool { return k >= python && k <= nodeWithState }

// writtenFiles is what a step has written in one folder of packages.
type writtenFiles struct {
	folder
	root string
	// dir is where the files lie.
	dir   string
	files inventory
}

func (l *layer) written(root string, n int) (w writtenFiles, err error) {
	w = writtenFiles{folder: l.Folders[n], root: root, dir: l.target(root, n)}
	if !w.Copy && (w.outside() || isEmpty(w.dir)) { // an overlay's mount point
		w.dir = l.changes(n)
	}
	var before inventory
	if err := readJSON(l.scratch("inventory", n), &before); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return w, err
	}
	w.files, err = takeInventory(w.dir)
	maps.DeleteFunc(w.files, func(name string, now state) bool { return now == before[name] || !now.Mode.IsRegular() })
	return w, err
}

// byHand returns the edits that no installer, tool or committed patch answers for.
func (w writtenFiles) byHand(writers spans) (names []string) {
	bySpan := map[int]inventory{}
	for name, now := range w.files {
		if n := writers.at(now); n >= 0 && writers[n].ByHand && w.isPackageFile(name) {
			if bySpan[n] == nil {
				bySpan[n] = inventory{}
			}
			bySpan[n][name] = now
		}
	}
	patches := w.committedPatches()
	for _, together := range bySpan {
		installed := w.installedAmong(together)
		for name := range together {
			if !installed(name) && w.isEdit(name, together, patches) {
				names = append(names, path.Join(w.Path, name))
			}
		}
	}
	return names
}

// installedAmong returns a test for the files that an installer wrote, among those of one command.
func (w writtenFiles) installedAmong(together inventory) func(name string) bool {
	var byNpm bool
	var until int64
	listed := map[string]bool{}
	for name, now := range together {
		switch path.Base(name) {
		case ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml":
			byNpm = true
		case "history", "modules.txt", "installed.json", ".cargo-checksum.json": // conda, Go, Composer, Cargo
			until = max(until, now.Changed)
		case "RECORD": // pip and uv
			for line := range bytes.Lines(w.content(name)) {
				file, _, _ := strings.Cut(string(line), ",")
				listed[path.Join(name, "../..", file)] = true
			}
		}
	}
	return func(name string) bool {
		return listed[name] || together[name].Changed <= until || byNpm && (!strings.Contains(name, "/") || inPackage(name, together.has))
	}
}

func (files inventory) has(name string) bool { return files[name] != state{} }

// inPackage reports whether a folder above a file has a manifest that exists.
func inPackage(name string, exists func(manifest string) bool) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if exists(dir+"/package.json") || exists(dir+"/__init__.py") {
			return true
		}
	}
	return false
}

// isPackageFile tells the files of packages from what tools keep beside them.
func (w writtenFiles) isPackageFile(name string) bool {
	name = path.Join(w.Path, name)
	if w.outside() && !sharedSources().MatchString(name) {
		return false
	}
	return !isDerived(name)
}

// sharedSources matches the packages that Python, Cargo and Go keep outside a checkout.
var sharedSources = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`/site-packages/|/registry/src/|[^/]@v\d[^/]*/`)
})

// isDerived reports a cache or generated code, such as node_modules/.prisma, which tools make again.
func isDerived(name string) bool {
	if at := strings.LastIndex(name, "node_modules/"); at >= 0 {
		return strings.HasPrefix(name[at:], "node_modules/.") && strings.Count(name[at:], "/") > 1
	}
	return strings.Contains(name, "/__pycache__/")
}

// isEdit reports whether a file differs from the one that the step was given, or
// is new in a package that was there before the files written together with it.
func (w writtenFiles) isEdit(name string, together inventory, patches map[string]*gitdiff.File) bool {
	was, given := w.given(name)
	if patch := patches[name]; patch != nil {
		var patched bytes.Buffer
		if gitdiff.Apply(&patched, bytes.NewReader(was), patch) == nil && bytes.Equal(patched.Bytes(), w.content(name)) {
			return false
		}
	}
	if given {
		return !bytes.Equal(was, w.content(name))
	}
	return inPackage(name, func(manifest string) bool {
		_, given := w.given(manifest)
		return given || w.files.has(manifest) && !together.has(manifest)
	})
}

// committedPatches returns the changes that the project's patch-package makes at every install, by file.
func (w writtenFiles) committedPatches() map[string]*gitdiff.File {
	project := filepath.Join(w.root, path.Dir(w.Path))
	if !bytes.Contains(readRegular(filepath.Join(project, "package.json")), []byte("patch-package")) {
		return nil
	}
	patches := map[string]*gitdiff.File{}
	entries, _ := os.ReadDir(filepath.Join(project, "patches")) // there may be none
	for _, entry := range entries {
		text := readRegular(filepath.Join(project, "patches", entry.Name()))
		files, _, _ := gitdiff.Parse(bytes.NewReader(text)) // what is no patch answers for nothing
		for _, file := range files {
			patches[strings.TrimPrefix(file.NewName, "node_modules/")] = file
		}
	}
	return patches
}

func (w writtenFiles) content(name string) []byte { return readRegular(filepath.Join(w.dir, name)) }

// given returns a file as the step was given it.
func (w writtenFiles) given(name string) (content []byte, found bool) {
	for _, lower := range w.Packages {
		if info, err := os.Lstat(filepath.Join(lower, name)); err == nil {
			return readRegular(filepath.Join(lower, name)), info.Mode().IsRegular()
		}
	}
	return nil, false
}

// readRegular takes all but a regular file that can be read as empty.
func readRegular(file string) []byte {
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	content, _ := os.ReadFile(file)
	return content
}

// takeBack removes edited files from a sealed layer, so that those below show again.
func (l *layer) takeBack(patched []string) error {
	for n, f := range l.Folders {
		for _, name := range patched {
			rel, inside := disk.Below(f.Path, name)
			if !inside || !isDirBelow(l.changes(n), path.Dir(rel)) {
				continue
			}
			if err := disk.RemoveAll(filepath.Join(l.changes(n), rel)); err != nil {
				return fmt.Errorf("take back the edit to %s: %w", name, err)
			}
		}
	}
	return nil
}
