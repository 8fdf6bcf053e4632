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

// install leaves the binary as `go install` does. How a file was written decides
// in what size of pieces Linux caches it, and each counts whole once it is touched.
func (c *baton) install(ctx context.Context, b *bench) error {
	if b.binary != "" {
		c.binary = b.binary
		return nil
	}
	log.Print("installing git-baton")
	c.binary = filepath.Join(b.scratch, "git-baton")
	if err := os.RemoveAll(c.binary); err != nil {
		return err
	}
	install := exec.CommandContext(ctx, "go", "install", "gitbaton/cmd/git-baton")
	install.Env = append(os.Environ(), "GOBIN="+b.scratch)
	_, err := output(install)
	return err
}

// unpacked returns the same binary, as unpacking an archive in dir leaves it.
func (c *baton) unpacked(ctx context.Context, dir string) (*baton, error) {
	from, name := filepath.Split(c.binary)
	_, err := output(exec.CommandContext(ctx, "sh", "-ec", `tar -chf - -C "$1" "$2" | tar -xf - -C "$3"`, "sh", from, name, dir))
	return &baton{binary: filepath.Join(dir, name)}, err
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
