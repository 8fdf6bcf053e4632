package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/gittest"
)

// playground is a repository, an empty HOME and a scripted model, for tests
// that need more control over the real binary than a script gives.
type playground struct {
	*gittest.Repo
	t      *testing.T
	home   string
	server *modeltest.Server
}

func newPlayground(t *testing.T, files map[string]string) *playground {
	home := t.TempDir()
	// A killed step leaves its overlay's work folder, which has no permissions.
	t.Cleanup(func() { _ = disk.RemoveAll(home) })
	p := &playground{Repo: gittest.NewWithHome(t, home, files), t: t, home: home}
	var err error
	if p.server, err = modeltest.Start(); err == nil {
		t.Cleanup(p.server.Close)
		err = p.server.WriteHome(filepath.Join(p.home, ".pi", "agent"))
	}
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *playground) command(args ...string) *exec.Cmd {
	cmd := exec.Command("git-baton", args...)
	cmd.Dir, cmd.Env = p.Dir, gittest.Environ(p.home)
	return cmd
}

// baton runs a command that prints a run, and returns that and its stderr.
func (p *playground) baton(args ...string) (summary audit.Summary, stderr string) {
	var said strings.Builder
	cmd := p.command(append([]string{args[0], "--json"}, args[1:]...)...)
	cmd.Stderr = &said
	out, _ := cmd.Output() // the summary has the status; without one, stderr says why
	_ = json.Unmarshal(out, &summary)
	return summary, said.String()
}

// mustFinish runs a command after which a run must be done.
func (p *playground) mustFinish(args ...string) audit.Summary {
	p.t.Helper()
	summary, stderr := p.baton(args...)
	if summary.Status != trail.Done {
		reason, _ := json.Marshal(summary.Error)
		p.t.Fatalf("%v: %s %s\n%s", args, summary.Status, reason, stderr)
	}
	return summary
}

// result lists a run's code, memory and handoffs by content, without its id.
func (p *playground) result(run audit.Summary) string {
	var lines []string
	for line := range strings.Lines(p.Git("ls-tree", "-r", run.Commit) + "\n") {
		if !strings.HasSuffix(line, "/run.json\n") {
			lines = append(lines, strings.ReplaceAll(line, string(run.ID), "RUN"))
		}
	}
	return strings.Join(lines, "")
}
