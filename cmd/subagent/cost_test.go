package subagent

import (
	"testing"

	"gitbaton/agents/models/modeltest"
)

func TestNoCallPassesTheDefaultCap(t *testing.T) {
	f := newFixture(t, nil)
	f.server.Handle(func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Input: 6e6, Calls: []modeltest.Call{{Name: "ls", Args: "{}"}}}
	})
	f.says(`{"agent":"scout","task":"look"}`, "paused", "cost cap of $10", "tell the user")
	f.says(`{"action":"resume"}`, "paused")
	if n := len(f.server.Requests()); n != 2 {
		t.Errorf("%d requests, want 2", n)
	}
}
