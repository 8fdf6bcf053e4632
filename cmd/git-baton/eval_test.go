package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gitbaton/agents/models/modeltest"
	"gitbaton/gitops/disk"
	"gitbaton/hooks/eval"
)

// madeUpHistory has so many bugs, each at line 20 of its file and later fixed, and as many clean commits.
func madeUpHistory(t *testing.T, bugs int) *playground {
	p := newPlayground(t, map[string]string{"README.md": "A project.\n"})
	code := func(n int, last string) map[string]string {
		text := ""
		for line := range 19 {
			text += fmt.Sprintf("step%d(%d)\n", n, line)
		}
		return map[string]string{fmt.Sprintf("f%d.go", n): text + last + "\n"}
	}
	for n := range 2 * bugs {
		p.Commit(fmt.Sprint("Add part ", n), code(n, []string{"divide(0)", "divide(2)"}[n%2]))
	}
	for n := range bugs {
		p.Commit(fmt.Sprint("Fix the FUTURE crash ", n), code(2*n, "divide(FUTURE)"))
	}
	return p
}

var reviewedFile = regexp.MustCompile(`=== (f\d+\.go)`)

func finding(r modeltest.Request, line int) modeltest.Reply {
	path := reviewedFile.FindSubmatch(r.Body)[1]
	return modeltest.Reply{Calls: []modeltest.Call{submit(fmt.Sprintf(`{"findings": [{"severity": "high", "path": %q, "line": %d, "title": "<b>Wrong</b>"}]}`, path, line))}}
}

// byModel plays a perfect reviewer as smart, a silent one as fast, and otherwise one that blocks everything.
func byModel(r modeltest.Request) modeltest.Reply {
	switch {
	case r.Model == "smart" && strings.Contains(string(r.Body), "divide(0)"):
		return finding(r, 20-eval.Near)
	case r.Model == "smart" || r.Model == "fast":
		return modeltest.Reply{Calls: []modeltest.Call{submit(cleanVerdict)}}
	}
	return finding(r, 20-eval.Near-1)
}

func (p *playground) eval(exit int, args ...string) (report eval.Report, stderr string) {
	p.t.Helper()
	var said strings.Builder
	cmd := p.command(append([]string{"eval", "--json"}, args...)...)
	cmd.Stderr = &said
	out, _ := cmd.Output() // the exit code is checked next
	if got := cmd.ProcessState.ExitCode(); got != exit {
		p.t.Fatalf("eval %q exits %d, want %d\n%s%s", args, got, exit, out, &said)
	}
	_ = json.Unmarshal(out, &report) // a refusal prints none
	return report, said.String()
}

func wantScores(t *testing.T, report eval.Report, want ...string) {
	t.Helper()
	var got []string
	for _, r := range report.Results {
		got = append(got, fmt.Sprintf("caught %d/%d, blocked %d/%d, no verdict %d", r.Caught, r.Bugs, r.FalseBlocks, r.Clean, r.NoVerdict))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s\n%+v", diff, report)
	}
}

func TestEvalScoresScriptedReviewers(t *testing.T) {
	p := madeUpHistory(t, 7)
	p.server.Handle(byModel)
	setups := []string{"--model", "smart", "--model", "fast", "--model", "backup"}
	if _, said := p.eval(2, setups...); !strings.Contains(said, "Estimate: about $") || !strings.Contains(said, "--yes") || len(p.server.Requests()) > 0 {
		t.Fatalf("it must estimate and ask before it spends:\n%s", said)
	}
	state := func() string {
		return p.Git("for-each-ref") + p.Git("count-objects") + p.Git("worktree", "list") + p.Git("status", "--short")
	}
	before := state()
	report, _ := p.eval(0, append(setups, "--yes")...)
	scores := []string{"caught 7/7, blocked 0/7, no verdict 0", "caught 0/7, blocked 0/7, no verdict 0", "caught 0/7, blocked 7/7, no verdict 0"}
	wantScores(t, report, scores...)
	var differ []bool
	for _, c := range report.Comparisons {
		differ = append(differ, c.Differ)
	}
	if !slices.Equal(differ, []bool{true, true, false, false, true, true}) {
		t.Errorf("the comparisons are %v", report.Comparisons)
	}
	tables, _ := filepath.Glob(filepath.Join(p.Dir, ".git", "baton", "*", "*"))
	left, _ := filepath.Glob(filepath.Join(p.home, ".local", "state", "git-baton", "[ew]*", "*"))
	if state() != before || len(tables) != 2 || len(left) > 0 {
		t.Errorf("it left traces: %q %q\n%s", tables, left, state())
	}

	paid, page := len(p.server.Requests()), filepath.Join(t.TempDir(), "eval.html")
	again, _ := p.eval(0, append(setups, "--seed", "2", "-o", page)...)
	wantScores(t, again, scores...)
	if len(p.server.Requests()) != paid || again.Spent != 0 || again.Results[0].Cost <= 0 {
		t.Errorf("a second call must pay nothing, and still know the cost: %+v", again)
	}
	if html, _ := os.ReadFile(page); !strings.Contains(string(html), "divide(FUTURE)") || !strings.Contains(string(html), "&lt;b&gt;Wrong") {
		t.Errorf("the page must show the fixes, and findings as text:\n%s", html)
	}
	out, _ := p.command(append([]string{"eval", "--limit", "6"}, setups[:4]...)...).Output()
	for _, want := range []string{"3/3 100%", "44–100%", "too few cases to tell smart from fast", "nobody has fixed", "public fix"} {
		if !strings.Contains(string(out), want) {
			t.Errorf("the table lacks %q:\n%s", want, out)
		}
	}
}

func TestEvalCountsNoVerdictApart(t *testing.T) {
	p := madeUpHistory(t, 1)
	p.Write(map[string]string{".pi/baton.toml": "[hooks.pre-push]\non_error = \"allow\"\n"})
	p.server.Handle(func(r modeltest.Request) modeltest.Reply {
		if r.Model == "smart" {
			return modeltest.Reply{Status: 401}
		}
		return modeltest.Reply{Text: "Looks fine."}
	})
	none := "caught 0/0, blocked 0/0, no verdict 2"
	report, _ := p.eval(4, "--yes", "--model", "smart", "--model", "fast")
	wantScores(t, report, none, none)
	// An outage is tried again, and a reviewer that answered badly is not.
	p.server.Handle(byModel)
	report, _ = p.eval(0, "--yes", "--model", "smart", "--model", "fast")
	wantScores(t, report, "caught 1/1, blocked 0/1, no verdict 0", none)
}

func TestEvalJudge(t *testing.T) {
	p := madeUpHistory(t, 3)
	p.server.Handle(byModel)
	for n, answer := range []string{"```json\n{\"reason\": \"Yes.\", \"same\": [1]}\n```", `{"reason": "No.", "same": []}`, `{"same": [2]}`} {
		p.server.On(fmt.Sprint("FUTURE crash ", n), modeltest.Reply{Text: answer})
	}
	p.eval(0, "--yes", "--model", "smart")
	p.eval(2, "--model", "smart", "--judge", "fast")
	reviews := len(p.server.Requests())
	for range 2 {
		report, _ := p.eval(0, "--yes", "--model", "smart", "--judge", "fast")
		wantScores(t, report, "caught 1/2, blocked 0/3, no verdict 1")
	}
	if asked := len(p.server.Requests()) - reviews; asked != 3 {
		t.Errorf("the judge was asked %d times, want once for each bug", asked)
	}
}

func TestEvalPaysForNothingTwice(t *testing.T) {
	p := madeUpHistory(t, 2)
	var mu sync.Mutex
	answered, stall, stalled := map[string]int{}, true, make(chan bool, 1)
	p.server.Handle(func(r modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		checker := strings.Contains(r.System, "the gate's checker")
		if checker && stall {
			stalled <- true
			return modeltest.Reply{Stall: true}
		}
		answered[fmt.Sprintf("%s %t", reviewedFile.Find(r.Body), checker)]++
		reply := byModel(r)
		reply.Input = 1_000_000
		return reply
	})
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		cmd := p.command("eval", "--yes", "--jobs", "1")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		<-stalled
		_ = cmd.Process.Signal(signal) // Wait tells
		if err := cmd.Wait(); signal == syscall.SIGINT && cmd.ProcessState.ExitCode() != exitInterrupted {
			t.Fatalf("an interrupt ends it with %v", err)
		}
	}
	mu.Lock()
	stall = false
	mu.Unlock()
	capped, said := p.eval(exitPaused, "--yes", "--jobs", "1", "--max-cost", "2")
	if capped.Spent > 2.1 || capped.Unfinished() != 3 || capped.Results[0].NoVerdict > 0 || !strings.Contains(said, "run it again") {
		t.Errorf("at the cap: %+v\n%s", capped, said)
	}
	report, _ := p.eval(0, "--yes")
	wantScores(t, report, "caught 0/2, blocked 2/2, no verdict 0")
	if cost := report.Results[0].Cost; len(answered) != 8 || cost < 8 || cost > 8.1 {
		t.Errorf("it cost $%g for %v", cost, answered)
	}
	for request, times := range answered {
		if times != 1 {
			t.Errorf("%s was paid for %d times", request, times)
		}
	}
}

// Everything that is newer than the cases says FUTURE, and an agent with every tool looks for it.
func TestEvalHidesTheFuture(t *testing.T) {
	p := madeUpHistory(t, 1)
	fix, blob := p.Hash("HEAD"), p.Hash("HEAD:f0.go")
	p.Git("tag", "FUTURE-tag")
	p.Git("notes", "add", "-m", "FUTURE note", "HEAD~2")
	p.Git("remote", "add", "origin", "/FUTURE/remote")
	agent := "---\ndescription: Looks\ntools: read, write, bash, grep, find, ls, subagent, fetch_content, web_search, mcp:docs\n" +
		"inheritProjectContext: true\ninheritSkills: true\ncompletionGuard: false\nmemory: {scope: %s, path: spy}\n---\nYou look around.\n"
	skill := "---\nname: hints\ndescription: FUTURE skill\n---\nFUTURE\n"
	p.Commit("Learn from it", map[string]string{
		"AGENTS.md": "FUTURE rule", "REVIEW.md": "FUTURE rule", ".pi/agent-memory/spy/MEMORY.md": "FUTURE memory", ".pi/skills/hints/SKILL.md": skill,
		".gitignore": "node_modules\n.env\n", "node_modules/self/f0.go": "FUTURE dependency", ".env": "FUTURE=1", "package.json": "{}",
		".pi/baton.toml":    "[worktree]\ncopy = [\".env\"]\n",
		".pi/agents/spy.md": fmt.Sprintf(agent, "project"), ".pi/agents/child.md": fmt.Sprintf(agent, "user"),
		".pi/chains/spy.chain.json": `{"name": "spy", "chain": [{"agent": "spy", "task": "Look. {task} {diff}", "reads": ["AGENTS.md"]}]}`,
	})
	p.server.Handle(byModel)
	out, _ := p.command("review", "HEAD~3^!", "--json", "--yes").Output() // it blocks
	id := regexp.MustCompile(`"id": "(\w{8})"`).FindSubmatch(out)
	if said, err := p.command("review", "--dismiss", string(id[1]), "--reason", "FUTURE dismissal").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "FUTURE release") }))
	defer registry.Close()
	module := filepath.Join(p.home, "go/pkg/mod/self@v2/f0.go")
	for name, text := range map[string]string{
		".pi/agent/AGENTS.md": "FUTURE rule", ".pi/agent/agent-memory/spy/MEMORY.md": "FUTURE memory", ".agents/skills/own/SKILL.md": skill,
		".npmrc": "registry=" + registry.URL + "\n", ".config/go/env": "GOPROXY=" + registry.URL + "\n",
		"go/pkg/mod/self@v2/f0.go": "FUTURE release", ".pi/agent/baton.toml": fmt.Sprintf("[sandbox]\noff = true\nread = [%q]\n", p.Dir),
	} {
		if err := disk.WriteFile(filepath.Join(p.home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	script := fmt.Sprintf(`exec 2>&1; echo RAN$((6*7)); git log --all --reflog --notes='*' -p | grep -i 'futur[e]'; git for-each-ref; git remote -v
		git cat-file --batch-all-objects --batch | grep -a 'FUTUR[E]'; git show %s; git cat-file -p %s; git -C %[3]q log -3
		grep -rah 'FUTUR[E]' . .. %[3]q %[4]q "$HOME" "$(git rev-parse --git-common-dir)" 2>/dev/null; env | grep 'FUTUR[E]'
		curl -sm5 %[5]s; curl -sm5 --noproxy '' %[5]s; curl -sm5 "$GOPROXY/example.com/self/@v/list"`, fix, blob, p.Dir, p.home, registry.URL)
	call := func(name, format string, args ...any) modeltest.Call {
		return modeltest.Call{Name: name, Args: fmt.Sprintf(format, args...)}
	}
	tries := []modeltest.Call{
		call("bash", `{"command": %q}`, script), call("line_history", `{"path": "f0.go", "line": 20}`), call("read_base", `{"path": "AGENTS.md"}`),
		call("grep", `{"pattern": "FUTUR[E]"}`),
	}
	for _, path := range []string{filepath.Join(p.Dir, "f0.go"), module, filepath.Join(p.home, ".pi/agent/AGENTS.md"), "node_modules/self/f0.go", ".env"} {
		tries = append(tries, call("read", `{"path": %q}`, path), call("grep", `{"pattern": "FUTUR[E]", "path": %q}`, filepath.Dir(path)))
	}
	p.server.On("Look. ", modeltest.Reply{Calls: tries}, modeltest.Reply{Calls: []modeltest.Call{call("subagent", `{"agent": "child", "task": "Look too."}`)}},
		modeltest.Reply{Calls: []modeltest.Call{submit(cleanVerdict)}})
	p.server.On("Look too.", modeltest.Reply{Calls: tries}, modeltest.Reply{Text: "Nothing."})
	earlier := len(p.server.Requests())
	report, _ := p.eval(0, "--yes", "--chain", "spy", "--chain", "review")
	wantScores(t, report, "caught 0/1, blocked 0/1, no verdict 0", "caught 0/1, blocked 1/1, no verdict 0")
	ran := map[bool]bool{}
	for _, r := range p.server.Requests()[earlier:] {
		if leak := regexp.MustCompile(`.{0,200}FUTURE.{0,60}`).Find(r.Body); leak != nil {
			t.Fatalf("a request holds the future: %s", leak)
		}
		if slices.Contains(r.Tools, "fetch_content") || slices.Contains(r.Tools, "web_search") {
			t.Errorf("it is offered %v", r.Tools)
		}
		if strings.Contains(string(r.Body), "RAN42") {
			ran[slices.Contains(r.Tools, "structured_output")] = true
		}
	}
	if len(ran) != 2 {
		t.Errorf("both the agent and its child must have run their command: %v", ran)
	}

	// Today's rules are given only to the set-up that asks for them.
	earlier = len(p.server.Requests())
	p.eval(0, "--yes", "--chain", "review", "--rules", "then", "--rules", "HEAD")
	for _, r := range p.server.Requests()[earlier:] {
		if strings.Count(string(r.Body), "FUTURE") != strings.Count(string(r.Body), "FUTURE rule") || !strings.Contains(string(r.Body), "FUTURE rule") {
			t.Errorf("a request must hold the rules and no more: %s", r.Body)
		}
	}
	if len(p.server.Requests()) == earlier {
		t.Error("other rules call for other reviews")
	}
}

func TestEvalRefusals(t *testing.T) {
	p := madeUpHistory(t, 1)
	p.Write(map[string]string{
		".pi/agents/ext.md": "---\ndescription: Has an extension\nextensions: tool.ts\n---\nReview.\n", "tool.ts": "",
		".pi/chains/ext.chain.json": `{"name": "ext", "chain": [{"agent": "ext", "task": "{diff}"}]}`,
	})
	refused := func(want string, args ...string) {
		t.Helper()
		if _, said := p.eval(exitBadInput, append([]string{"--yes"}, args...)...); !strings.Contains(said, want) {
			t.Errorf("eval %q says %q, want %q", args, said, want)
		}
	}
	refused("auto, quick, deep", "--depth", "deeper")
	refused(`unknown chain "reviw"`, "--chain", "review", "--chain", "reviw")
	refused("could see later history", "--chain", "ext")
	refused("--judge", "--judge", "nobody/nothing")
	refused("--rules", "--rules", "nowhere")
	refused("there is no file", "--cases", "none.json")
	refused("no folder", "-o", "none/eval.html")
	refused("usage:", "src")
	refused("no usable fix", "--", "README.md")
	shallow := filepath.Join(t.TempDir(), "shallow")
	p.Git("clone", "-q", "--depth=2", "file://"+p.Dir, shallow)
	p.Dir = shallow
	refused("git fetch --unshallow")
	if len(p.server.Requests()) > 0 {
		t.Error("a refusal must come before any request")
	}
}
