// Package gittest makes real repositories for tests, out of reach of the
// configuration of whoever runs them.
package gittest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Repo is a checkout that lasts as long as its test.
type Repo struct {
	Dir string
	t   testing.TB
}

// New makes a repository on the branch main, with files as its first commit,
// and gives the test an empty HOME.
func New(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_STATE_HOME", "")
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := At(t, dir)
	// Hundreds of tests start here, so it copies no sample hooks and runs few processes.
	r.Git("init", "-q", "-b", "main", "--template=")
	config, err := os.ReadFile(filepath.Join(dir, ".git", "config"))
	if err := errors.Join(err, os.Mkdir(filepath.Join(dir, ".git", "hooks"), 0o777)); err != nil {
		t.Fatal(err)
	}
	r.Write(map[string]string{".git/config": string(config) + "[user]\n\tname = Test\n\temail = test@example.com\n", ".git/info/exclude": ""})
	r.commit("First", files)
	return r
}

// At returns the checkout in dir.
func At(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Git runs git there and returns its output, trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, gitops.Environ(), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Write writes files, by path.
func (r *Repo) Write(files map[string]string) {
	r.t.Helper()
	for name, content := range files {
		if err := disk.WriteFile(filepath.Join(r.Dir, name), []byte(content), 0o666); err != nil {
			r.t.Fatal(err)
		}
	}
}

// Commit writes files, commits everything and returns the commit.
func (r *Repo) Commit(message string, files map[string]string) gitops.Hash {
	r.t.Helper()
	r.commit(message, files)
	return r.Hash("HEAD")
}

func (r *Repo) commit(message string, files map[string]string) {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "-A")
	r.Git("-c", "maintenance.auto=false", "commit", "-q", "--allow-empty", "-m", message)
}

// Hash returns the object that a revision names.
func (r *Repo) Hash(revision string) gitops.Hash {
	r.t.Helper()
	return gitops.ParseHash(r.Git("rev-parse", revision))
}

// Open opens the repository until the test ends.
func (r *Repo) Open() *gitops.Repo {
	r.t.Helper()
	repo, err := gitops.Open(r.t.Context(), r.Dir)
	if err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(repo.Close)
	return repo
}
