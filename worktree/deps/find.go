package deps

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/ignore"
)

// defaultPatterns are the dependency folders that need no setting. So is a Python
// environment of any name.
var defaultPatterns = []string{"node_modules", ".venv", "venv", "*.egg-info", "target", "vendor"}

// Patterns returns the gitignore patterns for dependency folders, given those
// that the user adds.
func Patterns(keep []string) []string { return slices.Concat(defaultPatterns, keep) }

// pick returns the dependency folders among the ignored paths of root, and those
// that variables name in or among them. None lies within another.
func (s *Store) pick(root string, ignored, named []string) ([]string, error) {
	var patterns, candidates []string
	for _, name := range ignored {
		name = strings.TrimSuffix(name, "/")
		candidates = append(candidates, name)
		if (stack{filepath.Join(root, name)}).isPythonEnvironment() {
			patterns = append(patterns, ignore.Literal(name))
		}
	}
	for _, name := range named {
		if disk.Within(name, candidates...) {
			candidates = append(candidates, name)
			patterns = append(patterns, ignore.Literal(name))
		}
	}
	matcher, err := ignore.Compile(append(patterns, Patterns(s.keep)...))
	if err != nil {
		return nil, fmt.Errorf("keep, under [worktree] in baton.toml: %w", err)
	}
	return outermost(slices.DeleteFunc(candidates, func(name string) bool {
		return !isDependency(matcher, name) || resolveDir(filepath.Join(root, name)) == ""
	})), nil
}

// isDependency reports whether a pattern names the folder or its parent, as with
// vendor/bundle. What is ignored deeper in a folder that is not, such as the
// caches of an environment that is committed, is no dependency.
func isDependency(matcher ignore.Matcher, dir string) bool {
	grandparent := filepath.Dir(filepath.Dir(dir))
	deep := grandparent != "." && matcher.Match(grandparent, true)
	return matcher.Match(dir, true) && (!deep || matcher.Match(filepath.Base(dir), true))
}

// outermost sorts folders and drops those that lie within another.
func outermost(dirs []string) []string {
	slices.Sort(dirs)
	var outer []string
	for _, dir := range dirs {
		if !disk.Within(dir, outer...) {
			outer = append(outer, dir)
		}
	}
	return outer
}

// unignored returns the folders whose files the worktree's rules would commit.
func unignored(ctx context.Context, worktree *gitops.Index, folders []folder) (map[string]bool, error) {
	// Asking about a file covers a rule for the folder and one for all in it.
	const anyFile = "/any-file"
	notIgnored := map[string]bool{}
	var files []string
	for _, f := range folders {
		if !f.outside() && !f.NeverCommitted {
			notIgnored[f.Path] = true
			files = append(files, f.Path+anyFile)
		}
	}
	ignored, err := worktree.Ignored(ctx, files)
	for _, file := range ignored {
		delete(notIgnored, strings.TrimSuffix(file, anyFile))
	}
	return notIgnored, err
}

// ignoresItself reports a .gitignore of "*", as Python puts in an environment.
func (s stack) ignoresItself() (ignores bool, err error) {
	err = s.find([]string{".gitignore"}, func(_ string, e entry) error {
		if !e.kind.IsRegular() {
			return nil
		}
		text, err := os.ReadFile(e.file)
		ignores = slices.Contains(strings.Split(string(text), "\n"), "*")
		return err
	})
	return ignores, err
}
