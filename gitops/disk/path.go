package disk

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Below returns path relative to dir, if it is dir or lies in it. No link is followed.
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

// Within reports whether path is one of dirs or lies in one. No link is followed.
func Within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		_, inside := Below(dir, path)
		return inside
	})
}

// Parents returns the folders above some relative paths, without ".".
func Parents(paths []string) map[string]bool {
	parents := map[string]bool{}
	for _, path := range paths {
		for dir := filepath.Dir(path); dir != "." && !parents[dir]; dir = filepath.Dir(dir) {
			parents[dir] = true
		}
	}
	return parents
}

// Resolve returns an absolute path with its links followed. The path, or the
// target of a link in it, need not exist yet.
func Resolve(path string) string { return NewResolver().Resolve(path) }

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

// Resolver resolves many paths, and looks at each folder only once.
type Resolver struct {
	// Links has each link that was followed, with its target as it is written.
	Links map[string]string
	// Readlink is asked about each path on the way, after the folder above it.
	Readlink func(path string) (string, error)

	resolved map[string]string
}

// NewResolver returns a Resolver that has seen no path.
func NewResolver() Resolver {
	return Resolver{Links: map[string]string{}, Readlink: os.Readlink, resolved: map[string]string{}}
}

// Resolve is as the function [Resolve].
func (r Resolver) Resolve(path string) string { return r.resolve(path, 0) }

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

func (r Resolver) resolve(path string, followed int) string {
	path = filepath.Clean(path)
	if resolved, ok := r.resolved[path]; ok {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	parent := r.resolve(filepath.Dir(path), followed)
	resolved := filepath.Join(parent, filepath.Base(path))
	if target, err := r.Readlink(resolved); err == nil && followed < maxLinks {
		r.Links[resolved] = target
		if !filepath.IsAbs(target) {
			target = filepath.Join(parent, target)
		}
		resolved = r.resolve(target, followed+1)
	}
	r.resolved[path] = resolved
	return resolved
}
