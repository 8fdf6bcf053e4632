package main

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
)

func TestASummaryNamesWhatCommandsChanged(t *testing.T) {
	t.Parallel()
	p := newPlayground(t, nil)
	p.server.Handle(func(r modeltest.Request) modeltest.Reply {
		switch {
		case strings.Contains(r.Messages[len(r.Messages)-1].Text, "Write the notes"):
			return modeltest.Reply{Text: "THE NOTES"}
		case strings.Contains(r.Messages[0].Text, "THE NOTES"):
			return modeltest.Reply{Text: "Done."}
		}
		command := fmt.Sprintf(`{"command":"touch made-$((%d)); seq %d 1200"}`, r.Turn, r.Turn)
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "bash", Args: command}}}
	})
	p.mustFinish("run", "worker", "fill the context", "--model", "scripted/small")
	requests := p.server.Requests()
	summary := requests[len(requests)-1].Messages[0].Text
	if !strings.Contains(summary, "fill the context") || !strings.Contains(summary, "<files-you-have-changed>\nmade-0\nmade-1\n") {
		t.Errorf("the summary is:\n%s", summary)
	}
}
