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
	env []string // for git, over the process's own
}

// New makes a repository on the branch main, with files as its first commit,
// and gives the test an empty HOME.
func New(t testing.TB, files map[string]string) *Repo {
	t.Helper()
	for _, variable := range overridesAt(t.TempDir()) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return create(t, files, nil)
}

// NewWithHome is New for a test that may be parallel: only the git that the Repo
// runs gets the HOME. Such a test starts programs, and does not Open the repository.
func NewWithHome(t testing.TB, home string, files map[string]string) *Repo {
	t.Helper()
	return create(t, files, overridesAt(home))
}

// Environ is the whole environment of a program that a test starts. Of the test's
// own it has only what picks the git and its format of refs.
func Environ(home string) []string {
	// With -race, a race ends the program at once, so that it fails a test whatever exit
	// code is expected later. By default each process would also sleep a second as it ends.
	const onRace = "GORACE=halt_on_error=1 atexit_sleep_ms=0"
	env := []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", onRace}
	for _, name := range []string{"PATH", "GIT_DEFAULT_REF_FORMAT"} {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// overridesAt is [Environ] for laying over the test's own environment.
func overridesAt(home string) []string {
	return append(Environ(home), "XDG_CONFIG_HOME=", "XDG_STATE_HOME=")
}

func create(t testing.TB, files map[string]string, env []string) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repo{Dir: dir, t: t, env: env}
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
	cmd.Dir, cmd.Env, cmd.Stderr = r.Dir, append(gitops.Environ(), r.env...), &stderr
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

// UsesReftable reports whether the refs are stored in reftable, and not as files.
func (r *Repo) UsesReftable() bool { return disk.IsDir(filepath.Join(r.Dir, ".git", "reftable")) }
