package agents

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// CheckHandoff fails unless name can be a file in the run's folder.
func CheckHandoff(name string) error {
	if !committable(name) || strings.HasSuffix(name, "/") {
		return fmt.Errorf("%q must be a file in the run's folder, such as plan.md: no absolute path, \"..\" or \".git\"", name)
	}
	if IsRunRecord(name) {
		return fmt.Errorf("%q is where the run keeps its own record; choose another name", name)
	}
	return nil
}

// IsRunRecord tells whether a path in the run's folder is one that git-baton itself writes.
func IsRunRecord(name string) bool {
	first, _, _ := strings.Cut(strings.ToLower(path.Clean(name)), "/")
	return first == "run.json" || first == "steps"
}

// committable tells whether name is a path under a folder that git can commit.
func committable(name string) bool {
	if !filepath.IsLocal(name) || path.Clean(name) == "." || strings.HasPrefix(name, "~/") || strings.ContainsAny(name, "\x00\n\r") {
		return false
	}
	parts := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return r == '/' || r == '\\' })
	return !slices.Contains(parts, "..") && !slices.Contains(parts, ".git")
}
