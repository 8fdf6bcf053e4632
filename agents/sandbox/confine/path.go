package confine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// Resolve returns an absolute path with its links followed. The path, or the
// target of a link in it, need not exist yet.
func Resolve(path string) string { return resolve(path, func(_, _ string) {}) }

// resolve is Resolve that tells of each link on the way.
func resolve(path string, found func(link, target string)) string {
	links := 0
	var follow func(string) string
	follow = func(path string) string {
		parent := filepath.Dir(path)
		if parent == path {
			return path
		}
		parent = follow(parent)
		path = filepath.Join(parent, filepath.Base(path))
		target, err := os.Readlink(path)
		if err != nil || links == maxLinks {
			return path
		}
		links++
		found(path, target)
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		return follow(filepath.Clean(target))
	}
	return follow(filepath.Clean(path))
}

// ResolveAll resolves each of the paths that is not empty.
func ResolveAll(paths []string) []string {
	var resolved []string
	for _, path := range paths {
		if path != "" {
			resolved = append(resolved, Resolve(path))
		}
	}
	return resolved
}

// Below returns path relative to dir, if it is dir or lies in it. Both are
// taken as they are written.
func Below(dir, path string) (rel string, inside bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && rel != ".." && !strings.HasPrefix(rel, "../")
}

// Within reports whether path is one of dirs or lies in one.
func Within(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, inside := Below(dir, path)
		return inside
	})
}

// RemoveAll removes what commands left, read-only folders too, as Go makes in
// a module cache.
func RemoveAll(dir string) error {
	if err := os.RemoveAll(dir); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // the second try says what is left
		}
		return nil
	})
	return os.RemoveAll(dir)
}
