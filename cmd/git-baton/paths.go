package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/gitops"
)

// pathsFromRoot turns the paths that the user typed into those of [gitops.Selects].
func (env *Env) pathsFromRoot(typed []string) (paths []string, err error) {
	if len(typed) == 0 {
		return nil, nil
	}
	repo, err := env.App.Repo()
	if err != nil {
		return nil, err
	}
	for _, name := range typed {
		mark := ""
		for _, spelling := range []string{gitops.ExcludeMark, ":^", ":(exclude)"} {
			if rest, ok := strings.CutPrefix(name, spelling); ok {
				mark, name = gitops.ExcludeMark, rest
			}
		}
		if name == "" {
			return nil, fmt.Errorf("an empty path names nothing; for everything, give %q", ".")
		}
		if fromRoot, ok := strings.CutPrefix(name, ":/"); ok {
			name = repo.Dir + "/" + fromRoot + "/."
		}
		path, err := pathFromRoot(repo, name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, mark+path)
	}
	return paths, nil
}

// pathFromRoot turns a path as the user typed it into git's, which need not exist.
func pathFromRoot(repo *gitops.Repo, name string) (string, error) {
	dir, err := os.Getwd()
	if filepath.IsAbs(name) {
		dir, name = filepath.Dir(name), filepath.Base(name)
	} else if err != nil {
		return "", fmt.Errorf("find the current folder: %w", err)
	}
	// Git knows the checkout by its real path.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	relative, err := filepath.Rel(repo.Dir, filepath.Join(dir, name))
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("%s is outside the repository at %s", filepath.Join(dir, name), repo.Dir)
	}
	return filepath.ToSlash(relative), nil
}

// withHome expands the "~/" that a shell leaves alone in NAME=~/FILE.
func withHome(file string) string {
	if !strings.HasPrefix(file, "~/") {
		return file
	}
	return settings.FindPlaces("").Resolve("", file)
}
