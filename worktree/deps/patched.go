package deps

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Patched returns the files of installed packages that owner's commands have so
// far edited in place, as paths from the worktree's root. Unlike an installation,
// such an edit is in no manifest, so nobody who takes the work can repeat it.
func (s *Store) Patched(owner, root string) (patched []string, err error) {
	r, err := s.record(owner)
	if err != nil || r.Open == "" {
		return nil, err
	}
	l, err := s.load(r.Open, openFile)
	if err != nil {
		return nil, err
	}
	for n, f := range l.Folders {
		if len(f.Packages) == 0 {
			continue
		}
		dir, written, err := l.written(root, n)
		if errors.Is(err, fs.ErrNotExist) { // a kill came just as the layer had been sealed
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("look for edits in %s: %w", f.Path, err)
		}
		for _, name := range written.byHand(f.Path) {
			if differs(f.Packages, dir, name) {
				patched = append(patched, path.Join(f.Path, name))
			}
		}
	}
	slices.Sort(patched)
	return patched, nil
}

func (k kind) holdsPackages() bool { return k >= python && k <= nodeWithState }

// written lists what has been written in the nth folder, and says where those files lie.
func (l *layer) written(root string, n int) (dir string, files inventory, err error) {
	if !l.Folders[n].Copy {
		files, err = takeInventory(l.changes(n))
		return l.changes(n), files, err
	}
	var before inventory
	if err := readJSON(l.scratch("inventory", n), &before); err != nil {
		return "", nil, err
	}
	files, err = takeInventory(l.target(root, n))
	maps.DeleteFunc(files, func(name string, now state) bool { return now == before[name] })
	return l.target(root, n), files, err
}

// installRecords are the files that npm, pnpm, Yarn, pip, uv, conda, Go, Composer and
// Cargo write once they have put packages in place.
var installRecords = []string{
	".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml",
	"RECORD", "history", "modules.txt", "installed.json", ".cargo-checksum.json",
}

// byHand returns those of a folder's written files that no installer answers for.
func (written inventory) byHand(folder string) (names []string) {
	var installed int64
	for name, now := range written {
		if slices.Contains(installRecords, path.Base(name)) {
			installed = max(installed, now.Changed)
		}
	}
	for name, now := range written {
		if now.Mode.IsRegular() && now.Changed > installed && !isDerived(path.Join(path.Base(folder), name)) && !written.hasManifestOf(name) {
			names = append(names, name)
		}
	}
	return names
}

// isDerived reports a cache or generated code, such as node_modules/.prisma, which tools make again.
func isDerived(name string) bool {
	if at := strings.LastIndex(name, "node_modules/"); at >= 0 {
		return strings.HasPrefix(name[at:], "node_modules/.")
	}
	return strings.Contains(name, "/__pycache__/")
}

// hasManifestOf reports whether a file's npm package came anew, as Bun and install scripts leave it.
func (written inventory) hasManifestOf(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if _, found := written[dir+"/package.json"]; found {
			return true
		}
	}
	return false
}

// differs reports whether given has the file too, with other content than in dir.
func differs(given stack, dir, name string) bool {
	for _, lower := range given {
		file := filepath.Join(lower, name)
		info, err := os.Lstat(file)
		if err != nil {
			continue
		}
		if !info.Mode().IsRegular() {
			return false
		}
		// A file that cannot be read is taken as empty.
		was, _ := os.ReadFile(file)
		now, _ := os.ReadFile(filepath.Join(dir, name))
		return !bytes.Equal(was, now)
	}
	return false
}
