// Package policy finds what says how changes are reviewed: a hook's settings, and
// a commit's files of settings, chains, agents and instructions.
package policy

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/ranges"
)

// settingsFile holds the project's settings for its hooks.
const settingsFile = ".pi/baton.toml"

// places are the files and folders that a project's policy is read from.
var places = []string{
	settingsFile, ".pi/settings.json", ".pi/mcp.json", ".pi/agents", ".pi/chains", ".pi/skills", ".agents",
	".claude/agents", ".claude/skills", "AGENTS.md", "CLAUDE.md",
}

// Files is a tree's policy files and links, and those that the links lead to, by path.
type Files map[string]gitops.Entry

// Read returns the policy files of a tree.
func Read(repo *gitops.Repo, tree gitops.Hash) (Files, error) {
	files, seen := Files{}, map[string]bool{}
	for queue := append(slices.Clone(places), ".pi"); len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] || !fs.ValidPath(name) || name == "." || name == trail.RunsDir {
			continue
		}
		seen[name] = true
		more, err := files.add(repo, tree, name)
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", name, err)
		}
		queue = append(queue, more...)
	}
	return files, nil
}

// add takes in a file or a link, and returns the paths that name holds or links to.
func (f Files) add(repo *gitops.Repo, tree gitops.Hash, name string) (more []string, err error) {
	entry, err := repo.Lookup(tree, name)
	if err != nil || !entry.Exists() || entry.Mode == gitops.ModeSubmodule {
		return nil, err
	}
	if entry.Mode == gitops.ModeDir {
		children, err := repo.ReadTree(entry.Hash)
		for child := range children {
			more = append(more, path.Join(name, child))
		}
		return more, err
	}
	f[name] = entry
	if entry.Mode != gitops.ModeSymlink {
		return nil, nil
	}
	target, err := repo.ReadBlob(entry.Hash)
	return []string{path.Join(path.Dir(name), string(target))}, err
}

// AffectedBy reports whether changing or adding that file changes how reviews are done.
func (f Files) AffectedBy(name string) bool {
	within := func(place string) bool {
		// Many file systems do not tell .PI from .pi.
		return strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(place)+"/")
	}
	return f[name].Exists() || isRule(name) || name == ".pi" || within(".pi/agent-memory") || slices.ContainsFunc(places, within)
}

// Export writes the policy files of a revision into a temporary folder, which the caller removes even after an error.
func Export(repo *gitops.Repo, revision string) (dir string, err error) {
	commit, err := ranges.Resolve(repo, revision)
	if err != nil {
		return "", err
	}
	files, err := Read(repo, commit.Tree)
	if err != nil {
		return "", err
	}
	dir, err = os.MkdirTemp("", "baton-policy-")
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return dir, err
	}
	defer root.Close()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := export(repo, root, name, files[name]); err != nil {
			return dir, fmt.Errorf("%s: %w", name, err)
		}
	}
	return filepath.EvalSymlinks(dir)
}

func export(repo *gitops.Repo, root *os.Root, name string, entry gitops.Entry) error {
	content, err := repo.ReadBlob(entry.Hash)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if entry.Mode == gitops.ModeSymlink {
		return root.Symlink(string(content), name)
	}
	return root.WriteFile(name, content, 0o600)
}
