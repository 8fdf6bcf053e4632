package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var loadPercent = flag.Int("load", 1, "the size of the TestLoad cases, in percent of the full one")

func scaled(full int) int { return max(full**loadPercent/100, 1) }

var writeTask = regexp.MustCompile(`(?m)^write ([\w/]+)$`)

// writeOwnFile answers "write NAME" by writing that file.
func writeOwnFile(request modeltest.Request) modeltest.Reply {
	task := writeTask.FindStringSubmatch(modeltest.OwnText(request.Messages[0].Text))
	if task != nil && request.Turn == 0 {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "write", Args: fmt.Sprintf(`{"path": "out/%s", "content": "x"}`, task[1])}}}
	}
	return modeltest.Reply{Text: "Done."}
}

// measured runs a command that must succeed, and logs what it took. Nothing is
// asserted of that: compare `-load 10` with `-load 100` to see how it grows.
func (p *playground) measured(args ...string) audit.Summary {
	cmd, began := p.command(args...), time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%v\n%s", err, out[max(len(out)-2000, 0):])
	}
	state := cmd.ProcessState
	p.t.Logf("%s, %s of CPU", time.Since(began).Round(time.Millisecond), (state.UserTime() + state.SystemTime()).Round(time.Millisecond))
	return p.mustFinish("status", "last")
}

// TestLoadOfAFanOut has each item write a file, among a hundred to a folder.
func TestLoadOfAFanOut(t *testing.T) {
	items := scaled(10_000)
	p := newPlayground(t, map[string]string{".pi/chains/wide.chain.json": fmt.Sprintf(`{"chain": [
		{"sh": "seq %d | awk '{ printf \"%%s\\\"d%%d/f%%d\\\"\", NR == 1 ? \"[\" : \",\", $1 / 100, $1 } END { print \"]\" }'", "as": "list"},
		{"expand": {"from": {"output": "list"}, "maxItems": 10000}, "parallel": {"agent": "worker", "task": "write {item}"}},
		{"agent": "reviewer", "task": "look"}]}`, items)})
	var mu sync.Mutex
	var lastItem, review time.Time
	p.server.Handle(func(request modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		if writeTask.MatchString(modeltest.OwnText(request.Messages[0].Text)) {
			lastItem = time.Now()
		} else if review.IsZero() {
			review = time.Now()
		}
		return writeOwnFile(request)
	})
	run := p.measured("run-chain", "wide", "--max-cost", "100")
	t.Logf("%s from the last item's answer, through the merge, to the next step's request", review.Sub(lastItem).Round(time.Millisecond))
	if got := len(strings.Fields(p.Git("ls-tree", "-r", "--name-only", run.Commit+":out"))); got != items {
		t.Errorf("%d of %d files were merged", got, items)
	}
	for _, args := range [][]string{{"status", "last"}, {"log", "last"}, {"verify", "last"}, {"report", "last", "--format", "md"}, {"cost"}, {"land", "last"}, {"why", "out/d0/f1:1"}} {
		t.Log(args[0])
		p.measured(args...)
	}
}

func TestLoadOfManyFiles(t *testing.T) {
	files := map[string]string{}
	for i := range scaled(100_000) {
		files[fmt.Sprintf("d%d/f%d", i/100, i)] = strconv.Itoa(i)
	}
	p := newPlayground(t, files)
	p.server.Handle(writeOwnFile)
	for range 2 { // a cold pool, then a warm one
		run := p.measured("chain", `scout "look" -> (worker "write a" | worker "write b")`)
		if got := p.Git("diff", "--name-only", "HEAD", run.Commit, "--", ":!.pi"); got != "out/a\nout/b" {
			t.Errorf("it changed %.200q", got)
		}
	}
}

func TestLoadOfALargeDiff(t *testing.T) {
	p := newPlayground(t, nil)
	const line = "a line of fifty bytes, with its number: %09d\n"
	var text strings.Builder
	for i := range scaled(1_000_000) {
		fmt.Fprintf(&text, line, i)
	}
	p.Write(map[string]string{"large.txt": text.String()})
	p.server.Handle(writeOwnFile)
	p.measured("run", "reviewer", "look at {diff}")
	if sent := p.server.Requests()[0].Messages[0].Text; len(sent) > 1<<20 || !strings.Contains(sent, "bytes are cut here") {
		t.Errorf("the model was sent %d bytes, and not told of a cut", len(sent))
	}
}

func TestLoadOfACommandsOutput(t *testing.T) {
	p := newPlayground(t, nil)
	run := p.measured("run", "sh", fmt.Sprintf("yes | head -c %d; echo the end", scaled(1<<30)))
	if len(run.Output) > 16<<20 || !strings.Contains(run.Output, "the end") {
		t.Errorf("its output is %d bytes, ending in %q", len(run.Output), run.Output[max(len(run.Output)-100, 0):])
	}
}

// TestLoadOfRunsAtOnce runs 16 chains while the user commits, switches branch
// and collects garbage.
func TestLoadOfRunsAtOnce(t *testing.T) {
	p := newPlayground(t, map[string]string{"a.txt": "a"})
	p.server.Handle(writeOwnFile)
	// Reftable has one lock, and so many runs with no wait for a model can keep it for git's default tenth of a second.
	p.Git("config", "reftable.lockTimeout", "10000")
	config := p.Git("config", "--local", "-l")
	runs, said := make([]audit.Summary, 16), make([]string, 16)
	var running sync.WaitGroup
	for i := range runs {
		running.Go(func() {
			runs[i], said[i] = p.baton("chain", fmt.Sprintf(`scout "look" -> (worker "write a%d" | worker "write b%[1]d") -> reviewer`, i))
		})
	}
	finished := make(chan struct{})
	go func() { running.Wait(); close(finished) }()
	defer running.Wait()
	for i, busy := 0, true; busy; i++ {
		p.Git("switch", "-qc", fmt.Sprint("topic", i))
		p.Commit("Mine", map[string]string{fmt.Sprint("mine", i): "x"})
		p.Git("gc", "-q")
		select {
		case <-finished:
			busy = false
		default:
		}
	}
	for i, run := range runs {
		if run.Status != trail.Done {
			reason, _ := json.Marshal(run.Error)
			t.Fatalf("run %d is %q: %s\n%s", i, run.Status, reason, said[i])
		}
		if got, want := p.Git("ls-tree", "--name-only", run.Commit+":out"), fmt.Sprintf("a%d\nb%[1]d", i); got != want {
			t.Errorf("run %d holds %q, want %q", i, got, want)
		}
	}
	if p.Git("config", "--local", "-l") != config || p.Git("for-each-ref", "refs/heads/baton") != "" {
		t.Error("the config was changed, or a step's branch was left")
	}
	p.Git("fsck", "--strict")
}
