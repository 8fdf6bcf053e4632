package gitops

import (
	"os"
	"slices"
	"strings"
)

// redirecting lists the variables that point git at a repository, or change
// what its arguments and output mean. Git exports some of them to hooks.
var redirecting = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
	"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_CONFIG", "GIT_EXTERNAL_DIFF", "GIT_DIFF_OPTS", "GIT_FLUSH", "GIT_ATTR_SOURCE",
	"GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS",
}

// CleanEnv removes from env the variables that would redirect git, and those in also.
func CleanEnv(env []string, also ...string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(redirecting, name) || slices.Contains(also, name)
	})
}

// Getenv returns a variable's value in env as a process would see it: the last entry holds.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// Environ returns the environment without what would redirect git.
func Environ() []string { return CleanEnv(os.Environ()) }

// CommandEnviron is [Environ] for a step's commands, which also go without the
// settings of `git -c`, since those can hold a credential.
func CommandEnviron() []string { return CleanEnv(os.Environ(), "GIT_CONFIG_PARAMETERS") }

// Environ returns the environment of a process that is to work on this checkout.
func (c *Checkout) Environ() []string {
	if c.GitDir == "" {
		return Environ()
	}
	return append(Environ(), "GIT_DIR="+c.GitDir, "GIT_WORK_TREE="+c.Dir)
}
