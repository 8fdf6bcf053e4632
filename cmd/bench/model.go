package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
)

const handoffSize = 2 << 10

// What a prompt can ask of a step. The last two are how the older peer has a
// step carry its handoffs.
var (
	stepPattern   = regexp.MustCompile(`Do benchmark step <(\w+)>`)
	readPattern   = regexp.MustCompile(`\[Read from: ([^\]]+)\]`)
	outputPattern = regexp.MustCompile(`\[Write to: ([^\]]+)\]`)
)

// model plays one run of a workload. It answers at once, and makes the calls of
// its role and those that a handoff needs, in as few turns as they allow. It keeps
// no progress file, and writes no output that a contender would save for it.
type model struct {
	workload workload
	// launch is the call by which a parent model starts the run, if one must.
	launch *modeltest.Call

	mu              sync.Mutex
	requests, bytes int
	toolBytes       int // of bytes, those that define tools
	arrivals        []time.Time
	// faults has an entry for each step that has answered, nil if all was well.
	faults map[string]error
}

func handoff(id string) string {
	line := "Findings of step " + id + ": the login path checks a password and then opens a session.\n"
	return strings.Repeat(line, handoffSize/len(line))
}

func (m *model) reply(req modeltest.Request) modeltest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests, m.bytes, m.arrivals = m.requests+1, m.bytes+len(req.Body), append(m.arrivals, time.Now())
	m.toolBytes += len(gjson.GetBytes(req.Body, "tools").Raw)
	reply := m.choose(req)
	reply.Delay = m.workload.latency
	return reply
}

func (m *model) choose(req modeltest.Request) modeltest.Reply {
	if m.launch != nil && slices.Contains(req.Tools, m.launch.Name) {
		if req.Turn == 0 {
			return modeltest.Reply{Calls: []modeltest.Call{*m.launch}}
		}
		return modeltest.Reply{Text: "Done."}
	}
	// A forked step has its parent's messages before its own.
	for at, message := range slices.Backward(req.Messages) {
		match := stepPattern.FindStringSubmatch(message.Text)
		if message.Role != "user" || match == nil {
			continue
		}
		for i, stage := range m.workload.stages {
			if j := slices.IndexFunc(stage, func(s step) bool { return s.id == match[1] }); j >= 0 {
				return m.play(i, stage[j], req.Messages[at:])
			}
		}
	}
	return modeltest.Reply{Status: 400, Error: "the request names no step of the benchmark"}
}

func (m *model) play(stage int, s step, messages []modeltest.Message) modeltest.Reply {
	prompt, turn := messages[0].Text, 0
	var results []string
	for _, message := range messages {
		switch message.Role {
		case "assistant":
			turn++
		case "tool":
			results = append(results, message.Text)
		}
	}
	answer := handoff(s.id)
	if m.workload.fanOut && stage == 0 {
		var ids []string
		for _, member := range m.workload.stages[1] {
			ids = append(ids, member.id)
		}
		answer = asJSON(arguments{"items": ids})
	}

	turns := make([][]modeltest.Call, len(s.calls))
	for i, c := range s.calls {
		turns[i] = []modeltest.Call{c.Call}
	}
	if match := readPattern.FindStringSubmatch(prompt); match != nil {
		for path := range strings.SplitSeq(match[1], ", ") {
			turns[0] = append(turns[0], toolCall("read", arguments{"path": path}))
		}
	}
	if match := outputPattern.FindStringSubmatch(prompt); match != nil {
		turns = append(turns, []modeltest.Call{toolCall("write", arguments{"path": match[1], "content": answer})})
		answer = "Written."
	}
	if turn < len(turns) {
		return modeltest.Reply{Calls: turns[turn]}
	}
	m.faults[s.id] = m.checkStep(stage, s, prompt, turns, results)
	return modeltest.Reply{Text: answer}
}

// checkStep checks that a step's own calls worked, and that it was handed the
// whole of what the step before it found.
func (m *model) checkStep(stage int, s step, prompt string, turns [][]modeltest.Call, results []string) error {
	at := 0
	for i, c := range s.calls {
		if at >= len(results) || !strings.Contains(results[at], c.want) {
			return fmt.Errorf("step %s: its %s call did not give %q, but %.300q", s.id, c.Name, c.want, results[min(at, len(results)):])
		}
		at += len(turns[i])
	}
	if stage == 0 || m.workload.fanOut {
		return nil
	}
	before := m.workload.stages[stage-1][0].id
	if !strings.Contains(prompt+strings.Join(results, "\n"), strings.TrimSpace(handoff(before))) {
		return fmt.Errorf("step %s never saw the handoff of step %s", s.id, before)
	}
	return nil
}

// checkSteps reports the steps that went wrong or never answered.
func (m *model) checkSteps() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range m.workload.steps() {
		fault, answered := m.faults[s.id]
		if !answered {
			fault = fmt.Errorf("step %s never answered", s.id)
		}
		err = errors.Join(err, fault)
	}
	return err
}
