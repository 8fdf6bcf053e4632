package deps

import (
	"path/filepath"
	"strings"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// environment is a list of NAME=value.
type environment []string

const cargoTarget = "CARGO_TARGET_DIR"

// foldersIn returns the dependency folders that variables name in the checkout,
// as paths from its root.
func (env environment) foldersIn(checkout string) []string {
	var named []string
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX", cargoTarget} {
		dir := filepath.Clean(gitops.Getenv(env, variable))
		for _, alias := range aliases(checkout) {
			dir = strings.TrimPrefix(dir, alias+"/")
		}
		if filepath.IsLocal(dir) && dir != "." {
			named = append(named, dir)
		}
	}
	return named
}

// relocated returns the variables with the step's paths in place of the user's.
func (env environment) relocated(moves moves, checkout string) []string {
	// In a repository of the home folder, most paths below it are not the project's files.
	if disk.Within(gitops.Getenv(env, "HOME"), checkout) {
		return env
	}
	var all []string
	for _, variable := range env {
		name, old, _ := strings.Cut(variable, "=")
		value := moves.apply(old)
		// Every worktree would take the others' output in a shared folder for its own.
		if name == cargoTarget && value == old && !filepath.IsLocal(value) {
			continue
		}
		all = append(all, name+"="+value)
	}
	return all
}
