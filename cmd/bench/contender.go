package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
)

// contender is a way to get a workload done. Its String is its name in flags.
type contender interface {
	fmt.Stringer
	title() string
	install(ctx context.Context, b *bench) error
	// start returns the command that runs the model's workload.
	start(ctx context.Context, at *site, m *model) (*exec.Cmd, error)
	// check fails unless that command, which printed out, did the work.
	check(ctx context.Context, at *site, m *model, out string) error
}

func contenders() []contender {
	return []contender{
		&baton{},
		&peer{name: "old", version: "0.34.0", pi: "0.80.10"},
		&peer{name: "new", version: "0.88.1", pi: "1.11.0", scripted: true},
		bareGit{},
	}
}

// baton is git-baton with every default, the sandbox among them.
type baton struct{ binary string }

func (*baton) String() string { return "baton" }
func (*baton) title() string  { return "git-baton" }

func (c *baton) install(ctx context.Context, b *bench) error {
	c.binary = filepath.Join(b.scratch, "git-baton")
	if b.binary != "" {
		return c.cacheWhole(b.binary)
	}
	log.Print("installing git-baton")
	install := exec.CommandContext(ctx, "go", "install", "gitbaton/cmd/git-baton")
	install.Env = append(os.Environ(), "GOBIN="+b.scratch)
	_, err := output(install)
	return err
}

// cacheWhole writes the binary in one piece, which is the worst way for it to
// have been installed: Linux then caches it in folios of up to 2 MB, and counts
// each whole once it is touched. `go install` does that only some of the time.
func (c *baton) cacheWhole(from string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return renameio.WriteFile(c.binary, content, 0o700)
}

func (c *baton) start(ctx context.Context, at *site, _ *model) (*exec.Cmd, error) {
	return at.command(ctx, c.binary, "run-chain", "bench", "--json", "--", "login"), nil
}

func (*baton) check(ctx context.Context, at *site, m *model, out string) error {
	var run struct{ Commit string }
	if err := json.Unmarshal([]byte(out), &run); err != nil {
		return err
	}
	return errors.Join(m.checkSteps(), committed(ctx, at, m.workload, run.Commit))
}

// committed checks that a commit has every step behind it, and the writers' files.
func committed(ctx context.Context, at *site, w workload, commit string) error {
	history, err := output(at.command(ctx, "git", "rev-list", "--no-merges", "main.."+commit))
	if err != nil {
		return err
	}
	if n := strings.Count(history, "\n"); n < len(w.steps()) {
		return fmt.Errorf("%d commits for %d steps", n, len(w.steps()))
	}
	for _, s := range w.writers() {
		if text, err := output(at.command(ctx, "git", "show", commit+":"+s.file)); text != s.content()+"\n" {
			return errors.Join(fmt.Errorf("%s holds %q", s.file, text), err)
		}
	}
	return nil
}

// bareGit is the everyday git commands that make the same commits, with no model.
type bareGit struct{}

//go:embed bare_git.sh
var bareGitScript string

func (bareGit) String() string                        { return "git" }
func (bareGit) title() string                         { return "bare git commands" }
func (bareGit) install(context.Context, *bench) error { return nil }

func (bareGit) start(ctx context.Context, at *site, m *model) (*exec.Cmd, error) {
	var stages []string
	for _, stage := range m.workload.stages {
		var members []string
		for _, s := range stage {
			members = append(members, s.id+":"+s.file)
		}
		stages = append(stages, strings.Join(members, " "))
	}
	return at.shell(ctx, bareGitScript, stages...), os.WriteFile(filepath.Join(at.home, "handoff"), []byte(handoff("0")), 0o600)
}

func (bareGit) check(ctx context.Context, at *site, m *model, out string) error {
	return committed(ctx, at, m.workload, strings.TrimSpace(out))
}
