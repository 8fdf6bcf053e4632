package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var (
	kills    = flag.Int("kills", 12, "how many runs TestResumeAfterAKill kills")
	killSeed = flag.Uint64("kill-seed", 1, "the seed of the moments at which it does")
)

const killedChain = `{"name": "killed", "chain": [
	{"agent": "scout", "task": "[1] list", "as": "targets"},
	{"parallel": [{"agent": "worker", "task": "[2.1] write"}, {"agent": "worker", "task": "[2.2] daemon"}]},
	{"expand": {"from": {"output": "targets", "path": "/items"}, "maxItems": 3}, "parallel": {"agent": "worker", "task": "[3.{item}] write"}},
	{"loop": [
		{"sh": "echo x >> rounds.txt; grep -c x rounds.txt", "as": "round"},
		{"agent": "worker", "task": "[4.r{outputs.round}.2] write"},
		{"sh": "grep -c x rounds.txt", "as": "count"}
	], "until": {"output": "count", "equals": 2}, "maxRounds": 3},
	{"agent": "planner", "task": "[5] answer"}]}`

var killedTask = regexp.MustCompile(`^(?s:.*\n)?\[([\w.]+)\] (\w+)`)

func answerKilledChain(request modeltest.Request) modeltest.Reply {
	match := killedTask.FindStringSubmatch(request.Messages[0].Text)
	position, last := match[1], request.Messages[len(request.Messages)-1].Text
	switch job := match[2]; {
	case job == "list":
		return modeltest.Reply{Text: `{"items": [1, 2, 3]}`}
	case job == "write" && request.Turn == 0:
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "write", Args: fmt.Sprintf(`{"path": "%s.txt", "content": "x"}`, position)}}}
	// Told that its command was cut short, a model runs it again.
	case job == "daemon" && !strings.Contains(last, "started"):
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Args: `{"command": "sleep 300 >/dev/null 2>&1 & echo x > d.txt; echo started"}`}}}
	}
	return modeltest.Reply{Text: "Answer of " + position}
}

// TestResumeAfterAKill kills a run, and then the first try to resume it, at
// seeded moments. The long form is `go test ./cmd/git-baton -run Kill -kills 100`.
func TestResumeAfterAKill(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{".pi/chains/killed.chain.json": killedChain})
	p.server.Handle(answerKilledChain)
	want := p.result(p.mustFinish("run-chain", "killed"))
	began := time.Now()
	previous := p.mustFinish("run-chain", "killed")
	span, random := time.Since(began), rand.New(rand.NewPCG(*killSeed, 0))

	cutShort := 0
	for trial := range *kills {
		moment := time.Duration((float64(trial) + random.Float64()) / float64(*kills) * float64(span))
		p.killAfter(moment, trial%2 == 0, "run-chain", "killed")
		killed, stderr := p.baton("status", "last")
		if killed.ID == previous.ID {
			continue // it died before its first commit, and left no run
		}
		if previous = killed; killed.Status == trail.Stopped {
			cutShort++
		} else if killed.Status != trail.Done {
			t.Fatalf("killed after %s, the run is %q: %s", moment, killed.Status, stderr)
		}
		asked := len(p.server.Requests())
		p.killAfter(time.Duration(random.Float64()*float64(span-moment)), false, "resume", "last")
		if got := p.result(p.mustFinish("resume", "last")); got != want {
			t.Fatalf("killed after %s, it ended with\n%s\nand undisturbed with\n%s", moment, got, want)
		}
		p.askedNoFinishedStep(killed, p.server.Requests()[asked:])
		if left := p.Git("for-each-ref", "refs/baton-steps", "refs/heads/baton"); left != "" {
			t.Fatalf("killed after %s, it left the refs\n%s", moment, left)
		}
		p.Git("fsck", "--strict")
	}
	if t.Logf("%d of %d kills cut a run short", cutShort, *kills); cutShort == 0 {
		t.Error("no kill fell within a run")
	}
}

// answerFollowUps does what the user last said: each "make NAME" in it is a file
// to write. A check that fails says so in the same words.
func answerFollowUps(request modeltest.Request) modeltest.Reply {
	if !strings.Contains(request.System, "You are the worker") {
		return modeltest.Reply{Text: "An answer.\n\nVerdict: ready"}
	}
	last := request.Messages[len(request.Messages)-1]
	if last.Role != "user" && !strings.Contains(last.Text, "interrupted") {
		return modeltest.Reply{Text: "Written."}
	}
	var reply modeltest.Reply
	for _, message := range request.Messages {
		for _, match := range regexp.MustCompile(`make (\w+)!`).FindAllStringSubmatch(message.Text, -1) {
			reply.Calls = append(reply.Calls, modeltest.Call{Name: "write", Args: fmt.Sprintf(`{"path": "%s.txt", "content": "x", "overwrite": true}`, match[1])})
		}
	}
	return reply
}

// TestFollowUpsSurviveAKill kills each way of going on at seeded moments. Whatever
// it left must come to the same code and steps as one that was left alone.
func TestFollowUpsSurviveAKill(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{"mine.md": "The plan is to make mine!"})
	p.server.Handle(answerFollowUps)
	parent := string(p.mustFinish("chain", `planner "Plan." -> worker "make first!" -> reviewer`).ID)
	check := `test -e fixed.txt || { printf 'make %s!' fixed; false; }`
	ways := []func() []string{
		func() []string { return []string{"continue", parent, "make second!", "--verify", check} },
		func() []string { return []string{"redo", parent, "worker", "--with", "plan.md=mine.md"} },
		func() []string {
			paused, _ := p.baton("chain", `planner[approve] "Plan." -> worker "Go."`)
			return []string{"resume", string(paused.ID), "--with", "plan.md=mine.md"}
		},
	}
	outcome := func(run audit.Summary) string {
		steps := p.Git("log", "--format=%(trailers:key=Baton-Step,valueonly,separator=)", run.Commit)
		return p.Git("ls-tree", "--name-only", run.Commit) + fmt.Sprint(strings.Fields(steps))
	}
	random, trials := rand.New(rand.NewPCG(*killSeed, 1)), max(*kills/len(ways), 1)
	for _, way := range ways {
		args, began := way(), time.Now()
		want := outcome(p.mustFinish(args...))
		span := time.Since(began)
		for trial := range trials {
			args := way()
			before, _ := p.baton("status", "last")
			moment := time.Duration((float64(trial) + random.Float64()) / float64(trials) * float64(span))
			p.killAfter(moment, trial%2 == 0, args...)
			if killed, _ := p.baton("status", "last"); killed.Commit != before.Commit {
				args = []string{"resume", "last"}
			} // otherwise it had recorded nothing, and is asked again
			if got := outcome(p.mustFinish(args...)); got != want {
				t.Fatalf("%v, killed after %s, ended with\n%s\nand undisturbed with\n%s", args, moment, got, want)
			}
			if left := p.Git("for-each-ref", "refs/baton-steps", "refs/heads/baton"); left != "" {
				t.Fatalf("%v, killed after %s, left the refs\n%s", args, moment, left)
			}
		}
	}
	p.Git("fsck", "--strict")
}

// killAfter sends SIGKILL to the program, or to its process group, and waits
// until all that it started has gone.
func (p *playground) killAfter(moment time.Duration, group bool, args ...string) {
	cmd := p.command(args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	time.Sleep(moment)
	if group {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	for deadline := time.Now().Add(30 * time.Second); len(p.processes()) > 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("killed after %s, it left running: %q", moment, p.processes())
		}
	}
}

// processes lists those that have the playground's HOME, where /proc tells.
func (p *playground) processes() (commands []string) {
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		if environ, _ := os.ReadFile(file); bytes.Contains(environ, []byte("HOME="+p.home+"\x00")) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(file), "cmdline"))
			commands = append(commands, string(command))
		}
	}
	return commands
}

func (p *playground) askedNoFinishedStep(before audit.Summary, requests []modeltest.Request) {
	for _, request := range requests {
		position := killedTask.FindStringSubmatch(request.Messages[0].Text)[1]
		for _, step := range before.Steps {
			if step.Status == trail.Done && strings.HasPrefix(string(step.ID), position+"-") {
				p.t.Fatalf("%s had finished, and was asked again", step.ID)
			}
		}
	}
}
