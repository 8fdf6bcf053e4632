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
func Resolve(path string) string {
	return resolver{links: map[string]string{}, known: map[string]string{}}.resolve(path, 0)
}

// resolver looks at each folder once, however many paths lead through it.
type resolver struct {
	links map[string]string // each link's target, as it is written
	known map[string]string // each path, resolved
}

func (r resolver) resolve(path string, followed int) string {
	path = filepath.Clean(path)
	if resolved, ok := r.known[path]; ok {
		return resolved
	} else if filepath.Dir(path) == path {
		return path
	}
	parent := r.resolve(filepath.Dir(path), followed)
	resolved := filepath.Join(parent, filepath.Base(path))
	if target, err := os.Readlink(resolved); err == nil && followed < maxLinks {
		r.links[resolved] = target
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		resolved = r.resolve(target, followed+1)
	}
	r.known[path] = resolved
	return resolved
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
	dir, path = filepath.Clean(dir), filepath.Clean(path)
	switch dir {
	case path:
		return ".", true
	case ".":
		return path, filepath.IsLocal(path)
	}
	return strings.CutPrefix(path, strings.TrimSuffix(dir, "/")+"/")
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
