package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var itemPath = regexp.MustCompile(`this path alone: (\S+)`)

// answerItems writes each item's file, and c.txt wrongly until it is told how.
func answerItems(request modeltest.Request) modeltest.Reply {
	first, last := request.Messages[0].Text, request.Messages[len(request.Messages)-1]
	name, content := itemPath.FindStringSubmatch(first)[1], "ok"
	if name == "c.txt" && !strings.Contains(first, "Write ok") {
		content = "bad"
	}
	if last.Role != "user" && !strings.Contains(last.Text, "interrupted") {
		return modeltest.Reply{Text: "Written."}
	}
	return modeltest.Reply{Calls: []modeltest.Call{{Name: "write", Args: fmt.Sprintf(`{"path": %q, "content": %q, "overwrite": true}`, name, content)}}}
}

// TestEachAfterAKill kills the sample, the rest and the retry at seeded moments.
// Each must end as it would have, and no item that had finished may be asked again.
func TestEachAfterAKill(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{"a.txt": "", "b.txt": "", "c.txt": "", "d.txt": "", "e.txt": ""})
	p.server.Handle(answerItems)
	stages := []struct {
		args []string
		want trail.Status
	}{
		{[]string{"each", "*.txt", "--sample", "2", "--verify", "grep ok {path}", "--", "Mend it."}, trail.Paused},
		{[]string{"resume", "last"}, trail.Incomplete},
		{[]string{"continue", "last", "Write ok."}, trail.Done},
	}
	random, spans := rand.New(rand.NewPCG(*killSeed, 0)), make([]time.Duration, len(stages))
	var run audit.Summary
	for trial := range 1 + *kills/4 {
		for i, stage := range stages {
			before, next, began := run, stage.args, time.Now()
			if trial > 0 {
				p.killAfter(time.Duration(random.Float64()*float64(spans[i])), trial%2 == 0, stage.args...)
				if run, _ = p.baton("status", "last"); run.ID != before.ID || i == 1 {
					next = []string{"resume", "last"}
				}
			}
			killed, asked, stderr := run, len(p.server.Requests()), ""
			if run.ID == before.ID || run.Status != stage.want {
				run, stderr = p.baton(next...)
			}
			if run.Status != stage.want {
				t.Fatalf("trial %d: %v ended as %q: %s", trial, stage.args, run.Status, stderr)
			}
			if trial == 0 {
				spans[i] = time.Since(began)
			}
			for _, request := range p.server.Requests()[asked:] {
				name := itemPath.FindStringSubmatch(request.Messages[0].Text)[1]
				for _, step := range killed.Steps {
					if (i > 0 || killed.ID == run.ID) && step.Title == name && step.Status == trail.Done {
						t.Fatalf("trial %d: %s had finished, and was asked again", trial, name)
					}
				}
			}
		}
		if mended := p.Git("grep", "-l", "^ok$", run.Commit, "--", "*.txt"); strings.Count(mended, ".txt") != 5 {
			t.Fatalf("trial %d mended only\n%s", trial, mended)
		}
		if out, err := p.command("verify", "last").CombinedOutput(); err != nil {
			t.Fatalf("trial %d: %v: %s", trial, err, out)
		}
	}
}
