package main

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
)

func TestMCPShapesAndTheirOptions(t *testing.T) {
	t.Parallel()
	m := connectMCP(t)
	var inFlight, overlaps atomic.Int32
	m.server.Handle(func(modeltest.Request) modeltest.Reply {
		defer inFlight.Add(-1)
		if inFlight.Add(1) > 1 {
			overlaps.Add(1)
		}
		time.Sleep(50 * time.Millisecond)
		return modeltest.Reply{Text: "Seen."}
	})
	lastRequest := func() string { requests := m.server.Requests(); return string(requests[len(requests)-1].Body) }

	m.expect(`{"tasks":[{"agent":"reviewer","task":"security"},{"agent":"reviewer","task":"speed","count":2}],"concurrency":1}`, false, "Parallel Task 3 (reviewer)")
	if overlaps.Load() > 0 {
		t.Error("with concurrency 1, requests overlapped")
	}
	m.expect(`{"chain":[{"agent":"scout","task":"scan {task}"},{"parallel":[{"agent":"planner"},{"sh":"echo b >b.txt"}]}],"task":"the dates"}`, false, "b.txt")
	m.expect(`{"action":"diff"}`, false, "+b")
	m.expect(`{"action":"diff","step":"scout"}`, false, "No code or memory changed.")

	m.Git("switch", "-qc", "topic")
	m.Git("commit", "-q", "--allow-empty", "-m", "Move to UTC")
	for context, sees := range map[string]bool{"fork": true, "fresh": false} {
		for _, agent := range []string{"scout", "planner"} {
			m.expect(`{"agent":"`+agent+`","task":"look","context":"`+context+`"}`, false, ": done")
			if strings.Contains(lastRequest(), "Move to UTC") != sees {
				t.Errorf("%s with context %s was sent %s", agent, context, lastRequest())
			}
		}
	}
	m.expect(`{"chain":[{"sh":"test $(git rev-parse HEAD~) = $(git rev-parse main)"}],"from":"HEAD~"}`, false, ": done")
	m.expect(`{"agent":"scout","task":"look","from":"nowhere"}`, true, "nowhere")
	m.expect(`{"agent":"scout","task":"look","verify":"test -f a.txt"}`, false, ": done")
	m.expect(`{"agent":"scout","task":"look","verify":"echo broken; false"}`, true, "broken")
}

func TestMCPDefinitions(t *testing.T) {
	t.Parallel()
	m := connectMCP(t)
	m.expect(`{"action":"get","agent":"scout"}`, false, "You are the scout")
	m.expect(`{"action":"get","chainName":"implement"}`, false, "planner")
	m.expect(`{"action":"get"}`, true, "chainName")
	m.expect(`{"action":"disable","agent":"scuot"}`, true, `"scout"`)
	m.expect(`{"action":"disable","agent":"scout"}`, false, "scout")
	m.expect(`{"agent":"scout","task":"look"}`, true, "disabled")
	m.expect(`{"action":"enable","agent":"scout"}`, false, "scout")
	m.expect(`{"agent":"scout","task":"look","clarify":true}`, false, "1-scout")
	m.expect(`{"action":"doctor"}`, false, "git")
	m.expect(`{"action":"diff"}`, true, "no run")
}
