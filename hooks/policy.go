package hooks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// policyPaths are the files and folders that a project's policy is read from.
func policyPaths() []string {
	return []string{".pi/baton.toml", ".pi/settings.json", ".pi/mcp.json", ".pi/agents", ".pi/chains", ".pi/skills", ".agents", "AGENTS.md", "CLAUDE.md"}
}

// definesGate reports whether a file has a say in how changes are judged.
func definesGate(name string) bool {
	return name == ".pi" || slices.ContainsFunc(append(policyPaths(), ".pi/agent-memory"), func(place string) bool {
		// Many file systems do not tell .PI from .pi.
		return strings.HasPrefix(strings.ToLower(name)+"/", strings.ToLower(place)+"/")
	})
}

// PolicyOf returns a hook's policy. The verdict of post-commit is meant for the
// push, so it borrows the chain and the ignored files that it does not set.
func PolicyOf(s *settings.Settings, hook string) settings.Hook {
	policy, push := s.Hooks[hook], s.Hooks[PrePush]
	if hook == PostCommit && policy.Chain == "review" {
		policy.Chain = push.Chain
	}
	if hook == PostCommit && policy.Ignore == nil {
		policy.Ignore = push.Ignore
	}
	return policy
}

// Allows reports whether a policy lets a change through that has no verdict for this cause.
func Allows(policy settings.Hook, cause error) bool {
	_, limited := errors.AsType[LimitError](cause)
	return policy.OnError == "allow" && !limited
}

// ExportPolicy writes the policy files of a revision into the empty folder dir.
func ExportPolicy(repo *gitops.Repo, revision, dir string) error {
	hash, err := resolve(repo, revision)
	if err != nil {
		return fmt.Errorf("--policy-from: %w", err)
	}
	commit, err := repo.ReadCommit(hash)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	err = walkPolicy(repo, commit.Tree, func(name string, entry gitops.Entry) error {
		content, err := repo.ReadBlob(entry.Hash)
		if err := errors.Join(err, root.MkdirAll(path.Dir(name), 0o700)); err != nil {
			return err
		}
		if entry.Mode == gitops.ModeSymlink {
			return root.Symlink(string(content), name)
		}
		return root.WriteFile(name, content, 0o600)
	})
	if err != nil {
		return fmt.Errorf("--policy-from: %w", err)
	}
	return nil
}

// linkedPolicy returns a tree's policy files, with those that lie behind links.
func linkedPolicy(repo *gitops.Repo, tree gitops.Hash) (map[string]bool, error) {
	files := map[string]bool{}
	return files, walkPolicy(repo, tree, func(name string, _ gitops.Entry) error {
		files[name] = true
		return nil
	})
}

// walkPolicy visits each file and link of a tree's policy, and what links lead to.
func walkPolicy(repo *gitops.Repo, tree gitops.Hash, visit func(string, gitops.Entry) error) error {
	for queue, seen := append(policyPaths(), ".pi"), map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if seen[name] || !fs.ValidPath(name) || name == "." || name == trail.RunsDir {
			continue
		}
		seen[name] = true
		more, err := visitPath(repo, tree, name, visit)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		queue = append(queue, more...)
	}
	return nil
}

// visitPath returns the paths that one holds or links to.
func visitPath(repo *gitops.Repo, tree gitops.Hash, name string, visit func(string, gitops.Entry) error) (more []string, err error) {
	entry, err := repo.Lookup(tree, name)
	switch {
	case err != nil || !entry.Exists() || entry.Mode == gitops.ModeSubmodule:
		return nil, err
	case entry.Mode == gitops.ModeDir:
		entries, err := repo.ReadTree(entry.Hash)
		for child := range entries {
			more = append(more, path.Join(name, child))
		}
		return more, err
	case entry.Mode == gitops.ModeSymlink:
		target, err := repo.ReadBlob(entry.Hash)
		if err != nil {
			return nil, err
		}
		more = []string{path.Join(path.Dir(name), string(target))}
	}
	return more, visit(name, entry)
}
