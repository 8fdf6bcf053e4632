package worktree

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/gitops/disk"
	"gitbaton/gitops/ignore"
	"gitbaton/worktree/deps"
)

// This file is about the folders that a package manager has filled and that no
// rule ignores yet. They are dependencies all the same, and never committed.

// installedAmong returns the installed folders that hold any of the new files.
// Only the wholly untracked folders are searched.
func installedAmong(root string, files, untracked []string) []string {
	holders := disk.Parents(files)
	var searched []string
	for _, name := range untracked {
		if dir := strings.TrimSuffix(name, "/"); holders[dir] {
			searched = append(searched, dir)
		}
	}
	return deps.InstalledIn(root, searched)
}

// outside drops the files that lie in one of dirs.
func outside(files, dirs []string) []string {
	return slices.DeleteFunc(files, func(name string) bool { return disk.Within(name, dirs...) })
}

// isHandMade reports a folder that only looks installed, as a test's fixture
// does: the step made it, and wrote a file in it or added one with `git add -f`.
func (s *slot) isHandMade(dir string, staged []string) bool {
	inside := func(name string) bool { return disk.Within(name, dir) }
	forced := slices.Contains(hiddenFromStatus, path.Base(dir)+"/") && slices.ContainsFunc(staged, inside)
	written := slices.ContainsFunc(s.Claim.Written, inside) &&
		!slices.ContainsFunc(installerFiles, func(name string) bool { return disk.Exists(s.path(path.Join(dir, name))) })
	return !slices.Contains(s.Claim.Given, dir) && (forced || written)
}

// installerFiles show that a package manager has filled a folder, whatever an
// agent has edited there since.
var installerFiles = []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bin", "bin/python", ".rustc_info.json"}

// hiddenFromStatus are the usual names of installed folders that a step makes.
var hiddenFromStatus = []string{"node_modules/", ".venv/"}

const excludeFile = "info/exclude"

// excludePattern returns the line of excludeFile that matches one path. Git anchors it with a bare slash.
func excludePattern(name string) string { return strings.TrimPrefix(ignore.Literal(name), ".") }

// excludeInPrivateGit has the step's own git commands ignore more patterns.
func (s *slot) excludeInPrivateGit(patterns []string) error {
	if len(patterns) == 0 || !disk.Exists(s.privateDir()) {
		return nil
	}
	// Commands may have written there, so no link is followed out of it.
	root, err := os.OpenRoot(s.privateDir())
	if err != nil {
		return err
	}
	defer root.Close()
	var rules []byte
	if info, err := root.Lstat(excludeFile); err == nil && info.Mode().IsRegular() {
		if rules, err = root.ReadFile(excludeFile); err != nil {
			return err
		}
	}
	rules = append(rules, "\n"+strings.Join(patterns, "\n")+"\n"...)
	return errors.Join(root.MkdirAll(path.Dir(excludeFile), 0o777), root.RemoveAll(excludeFile), root.WriteFile(excludeFile, rules, 0o666))
}
