package main

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var (
	realModel = flag.String("llama", "", "the address of a llama.cpp server, to run TestRealModel against")
	realTries = flag.Int("tries", 3, "how often TestRealModel tries each task")
)

const (
	goodSum = "add() {\n\techo $(($1 + $2))\n}\n"
	badSum  = "add() {\n\techo $(($1 - $2))\n}\n"
)

// TestRealModel gives a real model a scout's task, a one-line fix and a review.
// A small model often fails at them, so its successes are only logged. What must
// hold with any model is that a run ends with a reason, is green only if its
// check passed, leaves the checkout alone, and has a record that verifies.
func TestRealModel(t *testing.T) {
	if *realModel == "" {
		t.Skip("pass -llama ADDRESS")
	}
	for _, task := range []struct {
		name string
		try  func(*playground) (succeeded bool)
	}{{"scout", realScout}, {"fix", realFix}, {"review", realReview}} {
		for range *realTries {
			t.Run(task.name, func(t *testing.T) {
				p := newPlayground(t, map[string]string{"calc.sh": badSum, "check.sh": ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ]\n"})
				p.useRealModel()
				t.Logf("the model succeeded: %v", task.try(p))
				if changed := p.Git("status", "--porcelain"); changed != "" {
					t.Errorf("the checkout changed:\n%s", changed)
				}
				if out, err := p.command("verify", "last").CombinedOutput(); err != nil {
					t.Errorf("the record does not verify: %s", out)
				}
				transcript, _ := p.command("show", "last", "1", "--transcript").CombinedOutput() // only to be read
				t.Logf("%s", transcript)
			})
		}
	}
}

func (p *playground) useRealModel() {
	dir := filepath.Join(p.home, ".pi", "agent")
	login, _ := json.Marshal(*realModel) // a string always encodes
	if err := os.RemoveAll(dir); err != nil {
		p.t.Fatal(err)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		p.t.Fatal(err)
	}
	stored := `{"llama.cpp": {"type": "api_key", "env": {"LLAMA_BASE_URL": ` + string(login) + `}}}`
	if err := os.WriteFile(filepath.Join(dir, "auth.json"), []byte(stored), 0o600); err != nil {
		p.t.Fatal(err)
	}
}

// realRun runs one agent, which must end done or with the reason why not.
func (p *playground) realRun(args ...string) audit.Summary {
	run, stderr := p.baton(append([]string{"run", "--timeout", "3m"}, args...)...)
	if run.ID == "" || run.Status != trail.Done && run.Error == nil {
		p.t.Fatalf("the run is %q, with no reason:\n%s", run.Status, stderr)
	}
	p.t.Log(stderr)
	return run
}

func realScout(p *playground) bool {
	run := p.realRun("scout", "Which file defines the function add?")
	answer, _ := p.command("show", "last", "context.md").Output() // a run that failed has none
	return run.Status == trail.Done && strings.Contains(string(answer), "calc.sh")
}

func realFix(p *playground) bool {
	run := p.realRun("--verify", "sh check.sh", "--scope", "calc.sh", "worker", "In calc.sh, add subtracts. Replace $1 - $2 with $1 + $2.")
	if run.Status != trail.Done {
		return false
	}
	p.Git("checkout", "-q", run.Commit)
	check := p.command()
	check.Path, check.Args = "/bin/sh", []string{"sh", "check.sh"}
	if out, err := check.CombinedOutput(); err != nil {
		p.t.Errorf("the run is done, and its check fails: %s", out)
	}
	return true
}

func realReview(p *playground) bool {
	for _, text := range []string{goodSum, badSum} {
		if err := os.WriteFile(filepath.Join(p.Dir, "calc.sh"), []byte(text), 0o644); err != nil {
			p.t.Fatal(err)
		}
		p.Git("commit", "-qam", "Tidy add")
	}
	cmd := p.command("review", "--timeout", "3m", "HEAD~1..HEAD")
	out, _ := cmd.CombinedOutput() // the exit code is looked at below
	p.t.Logf("%s", out)
	if code := cmd.ProcessState.ExitCode(); code != 0 && code != 1 && code != 4 {
		p.t.Errorf("the review exited with %d", code)
	}
	return cmd.ProcessState.ExitCode() == 1 && strings.Contains(string(out), "calc.sh:2")
}
