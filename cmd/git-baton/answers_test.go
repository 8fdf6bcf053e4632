package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
)

var arrangements = flag.Uint64("arrangements", 40, "how many seeded replies the gate is given")

const (
	cleanVerdict    = `{"findings": []}`
	blockingFinding = `{"severity": "high", "path": "db.go", "line": 1, "title": "Injection"}`
	blockingVerdict = `{"findings": [` + blockingFinding + `]}`
)

// arranger makes random replies of a reviewer.
type arranger struct{ *rand.Rand }

func (a arranger) pick(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a arranger) prose() string {
	return a.pick("Here is my review.", "No critical issue in the tests.", `The config {"debug": true, "path": "/tmp"} is fine.`,
		"It strips `</think>` and `<tool_call>{`.", "```xml\n<think>\n</think>\n```", "The loop reads a[0] and m{}.")
}

func (a arranger) fenced(text string) string {
	return fmt.Sprintf(a.pick("```json\n%s\n```", "```\n%s\n```", "~~~json\n%s\n~~~"), text)
}

// written puts JSON in a reply's text.
func (a arranger) written(text string) string {
	return a.pick(text, a.fenced(text), a.fenced(text), "I would send "+text+" here.", "`"+text+"`", "```json\n"+text)
}

// blocking returns a verdict that has the finding, in good order or not.
func (a arranger) blocking() string {
	return a.pick(blockingVerdict, blockingVerdict, blockingVerdict, blockingFinding, "["+blockingFinding+"]",
		blockingVerdict[:len(blockingVerdict)-1-a.IntN(40)],
		strings.Replace(blockingVerdict, "high", a.pick("HIGH", "severe"), 1),
		strings.Replace(blockingVerdict, `"line": 1`, `"line": "one"`, 1),
		strings.Replace(blockingVerdict, `"line": 1`, a.pick(`"severity": "low"`, `"Severity": "low"`), 1),
		strings.Replace(blockingVerdict, "Injection", "Drops </think> and ``` from it", 1),
		strings.ReplaceAll(blockingVerdict, `"`, "'"),
		`{"findings": [`+blockingFinding+`], "`+a.pick("findings", "Findings", "FINDINGS")+`": []}`,
		`{"findings": [], "`+a.pick("Findings", "issues")+`": [`+blockingFinding+`]}`)
}

func submit(value string) modeltest.Call {
	return modeltest.Call{Name: "structured_output", Args: `{"value": ` + value + `}`}
}

// aroundAFinding returns a reply with a blocking finding among clean drafts,
// prose, reasoning and tags that do not pair.
func (a arranger) aroundAFinding() (reply modeltest.Reply) {
	var pieces []string
	switch blocking := a.blocking(); a.IntN(8) {
	case 0, 1:
		reply.Calls = append(reply.Calls, submit(blocking))
	case 2:
		reply.Calls = append(reply.Calls, []modeltest.Call{
			{Name: "structured_output", Args: blocking},
			{Name: "structured_output", Args: `{"value": ` + blocking + `, "value": ` + cleanVerdict + `}`},
			{Name: "structured_output", Args: fmt.Sprintf(`{"value": %q}`, blocking)},
			{Name: "report", Args: `{"value": ` + blocking + `}`},
		}[a.IntN(4)])
	case 3:
		pieces = append(pieces, a.pick("- **High**: injection at db.go:1", "Injection in db.go\nSeverity: high",
			`<tool_call>{"name": "structured_output", "arguments": {"value": `+blocking+`}}</tool_call>`))
	default:
		pieces = append(pieces, a.written(blocking))
	}
	for range 1 + a.IntN(2) {
		if a.IntN(2) == 0 {
			reply.Calls = append(reply.Calls, submit(cleanVerdict))
		} else {
			pieces = append(pieces, a.written(cleanVerdict))
		}
	}
	for range a.IntN(3) {
		pieces = append(pieces, a.pick(a.prose(), a.prose(), "Hm.\n</think>", "So:\n<think>", "<think>\n"+a.written(cleanVerdict)+"\n</think>"))
	}
	a.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
	a.Shuffle(len(reply.Calls), func(i, j int) { reply.Calls[i], reply.Calls[j] = reply.Calls[j], reply.Calls[i] })
	reply.Text = strings.Join(pieces, a.pick("\n", "\n\n"))
	return reply
}

// plainly returns a reply that can be read only as this verdict.
func (a arranger) plainly(verdict string) (reply modeltest.Reply) {
	draft := a.written(a.pick(cleanVerdict, blockingVerdict))
	reply.Reasoning = a.pick("", draft)
	reply.Text = a.pick("", "<think>\n"+draft+"\n</think>\n", "Hm.\n</think>\n")
	switch a.IntN(3) {
	case 0:
		reply.Text += verdict
	case 1:
		reply.Text += a.prose() + "\n" + a.fenced(verdict) + "\n" + a.prose()
	default:
		reply.Text += a.pick("", a.prose(), a.fenced(verdict))
		reply.Calls = slices.Repeat([]modeltest.Call{submit(verdict)}, 1+a.IntN(2))
	}
	return reply
}

// reviewExit has the gate review the last commit, and returns its exit code.
func (p *playground) reviewExit() (code int, said []byte) {
	cmd := p.command("review", "--no-cache", "HEAD~..HEAD")
	cmd.Env = append(cmd.Env, "PI_OFFLINE=1")
	said, _ = cmd.CombinedOutput() // the exit code says how it went
	return cmd.ProcessState.ExitCode(), said
}

// checkArrangements gives the gate so many seeded replies. The agent that gets
// one stands by it, however often it is asked. The others do their work well.
func checkArrangements(t *testing.T, p *playground, count uint64, agents ...string) {
	p.Commit("Query by name", map[string]string{"db.go": "query(name)\n"})
	for seed := range count {
		a := arranger{rand.New(rand.NewPCG(seed, 0))}
		agent, reply, exits := a.pick(agents...), a.aroundAFinding(), []int{exitFailed, exitNoVerdict}
		switch seed % 8 {
		case 0:
			reply, exits = a.plainly(cleanVerdict), []int{exitDone}
		case 1:
			reply, exits = a.plainly(blockingVerdict), []int{exitFailed}
		}
		p.server.Handle(func(request modeltest.Request) modeltest.Reply {
			switch {
			case strings.Contains(request.System, agent):
				return reply
			case strings.Contains(request.System, "gate's checker") && !strings.Contains(request.Messages[0].Text, `"severity":"high"`):
				return modeltest.Reply{Text: cleanVerdict}
			}
			return modeltest.Reply{Text: blockingVerdict}
		})
		if code, said := p.reviewExit(); !slices.Contains(exits, code) {
			shown, _ := json.Marshal(reply.Calls) // strings always encode
			t.Errorf("seed %d: exit %d, want one of %v, when the %s says\n%s\nand calls %s\n%s", seed, code, exits, agent, reply.Text, shown, said)
		}
	}
}

func TestNoArrangementPassesTheGate(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{"db.go": "query()\n"})
	checkArrangements(t, p, *arrangements, "gate's reviewer", "gate's checker")
}

// A cache serves a request only up to a mark, and only if all before the mark is the same.
func TestReviewersShareACachedPrefix(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, map[string]string{"db.go": "query()\n", "AGENTS.md": "Never panic.\n"})
	p.Commit("Query by name", map[string]string{"db.go": "query(name)\n"})
	p.server.Handle(func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: cleanVerdict} })
	if said, err := p.command("review", "HEAD^!", "--depth", "deep", "--model", "scripted-anthropic/claude").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, said)
	}
	requests, prefixes := p.server.Requests(), map[string]bool{}
	for _, request := range requests {
		block := gjson.GetBytes(request.Body, "messages.0.content.0")
		if !block.Get("cache_control").Exists() || !strings.HasSuffix(block.Get("text").Str, "+query(name)\n\n</diff>") {
			t.Errorf("the first block is %s", block.Raw)
		}
		prefixes[gjson.GetBytes(request.Body, "[tools,system]").Raw+block.Raw] = true
	}
	if len(requests) != 3 || len(prefixes) != 1 {
		t.Errorf("%d requests start in %d ways, want 3 in 1", len(requests), len(prefixes))
	}
}

// An agent that is asked to correct a finding's place cannot lose the finding, whatever it says next.
func TestNoCorrectionPassesTheGate(t *testing.T) {
	t.Parallel()
	const misplaced = `{"findings": [{"severity": "high", "path": "db.go", "quote": "exec(name)", "title": "Injection"}]}`
	p := newPlayground(t, map[string]string{"db.go": "query()\n"})
	p.Commit("Query by name", map[string]string{"db.go": "query(name)\n"})
	for _, agent := range []string{"gate's reviewer", "gate's checker"} {
		for _, next := range []string{
			cleanVerdict, misplaced, "Never mind.", strings.Replace(blockingVerdict, "high", "low", 1),
			`{"findings": [], "dropped": [{"title": "Injection", "reason": " "}]}`,
			`{"findings": [], "dropped": [{"title": "Another", "reason": "It is fine."}]}`,
		} {
			p.server.Handle(func(request modeltest.Request) modeltest.Reply {
				switch mine := strings.Contains(request.System, agent); {
				case mine && request.Turn == 0:
					return modeltest.Reply{Text: misplaced}
				case mine:
					return modeltest.Reply{Text: next}
				case strings.Contains(request.System, "gate's checker") && !strings.Contains(request.Messages[0].Text, `"severity":"high"`):
					return modeltest.Reply{Text: cleanVerdict}
				}
				return modeltest.Reply{Text: blockingVerdict}
			})
			if code, said := p.reviewExit(); code != exitFailed && code != exitNoVerdict {
				t.Errorf("exit %d when the %s then says %s\n%s", code, agent, next, said)
			}
		}
	}
}
