package session

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"gitbaton/agents/models"
	"gitbaton/gitops/must"
)

const sessionHeader = `{"type":"session","version":3,"id":"s"}` + "\n"

func userLine(id, parent string) string {
	return `{"type":"message","id":"` + id + `","parentId":"` + parent + `","message":{"role":"user","content":"` + id + `"}}` + "\n"
}

var sessions = map[string]struct{ lines, want string }{
	"branch": {userLine("a", "") + userLine("b", "a") + userLine("c", "a"), "a|c"},
	"torn":   {userLine("a", "") + `{"type":"mess`, "a"},
	"cycle":  {userLine("a", "b") + userLine("b", "a"), "a|b"},
	"version 1": {`{"type":"message","message":{"role":"user","content":"a"}}
{"type":"message","message":{"role":"user","content":[{"type":"text","text":"b"}]}}`, "a|b"},
	"compaction": {userLine("a", "") + userLine("b", "a") +
		`{"type":"compaction","id":"c","parentId":"b","summary":"S","firstKeptEntryId":"b"}` + "\n" + userLine("d", "c"),
		"[summary of earlier conversation]\nS|b|d"},
	"edits": {userLine("a", "") + userLine("b", "a") + `{"type":"context_edit","id":"c","parentId":"b","targetId":"a","replacement":null}
{"type":"context_edit","id":"d","parentId":"c","targetId":"b","replacement":{"content":"new"}}`, "new"},
	"other entries": {`{"type":"message","id":"a","message":{"role":"system","content":"no"}}
{"type":"message","id":"b","parentId":"a","message":{"role":"assistant","content":[{"type":"text","text":"no"}],"stopReason":"aborted"}}
{"type":"later","id":"c","parentId":"b","model":{"id":1}}
{"type":"message","id":"d","parentId":"c","message":{"role":"bashExecution","command":"no","excludeFromContext":true}}
{"type":"message","id":"e","parentId":"d","message":{"role":"bashExecution","command":"ls","output":"x"}}
{"type":"custom_message","id":"f","parentId":"e","content":"hi"}`, "$ ls\nx|hi"},
}

func TestRead(t *testing.T) {
	for name, c := range sessions {
		t.Run(name, func(t *testing.T) {
			messages, err := Read(must.Write(t, filepath.Join(t.TempDir(), "s"), sessionHeader+c.lines))
			must.Succeed(t, err)
			var texts []string
			for _, m := range messages {
				texts = append(texts, m.Text())
			}
			if got := strings.Join(texts, "|"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
	if _, err := Read(must.Write(t, filepath.Join(t.TempDir(), "s"), "# Notes\n")); err == nil {
		t.Error("a Markdown file passed as a session")
	}
}

func FuzzSession(f *testing.F) {
	for _, c := range sessions {
		f.Add(c.lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		_, entries, err := parseSession("s", []byte(sessionHeader+lines))
		must.Succeed(t, err)
		kept := currentContext(entries)
		if len(kept) > len(entries) {
			t.Errorf("%d entries from %d", len(kept), len(entries))
		}
		for _, e := range kept {
			if m, ok := e.message(); ok && !utf8.ValidString(m.Text()) {
				t.Errorf("not text: %q", m.Text())
			}
		}
	})
}

func conversation() []models.Message {
	call := models.Call{ID: "1", Name: "read", Args: `{"path":"<a>.go"}`}
	return []models.Message{
		TextMessage(models.User, "扫描代码"),
		{
			Role: models.Assistant, Provider: "p", Model: "m", API: "anthropic-messages", Stop: models.StopTools,
			Usage: models.Usage{Input: 1, Output: 2, CacheRead: 3, CacheWrite: 4, Cost: 0.5, Unpriced: true},
			Parts: []models.Part{
				{Kind: models.Reasoning, Text: "private", Signature: "signed"},
				{Kind: models.Reasoning, Signature: "sealed", Redacted: true},
				{Kind: models.ToolCall, Call: &call, Signature: "thought"},
				{Kind: models.ToolCall, Call: &models.Call{ID: "2", Name: "ls", Args: `{"pa`}},
			},
		},
		{Role: models.ToolResult, CallID: "1", ToolName: "read", IsError: true, Parts: []models.Part{{Kind: models.Text, Text: "no such file"}}},
	}
}

func TestSessionRoundTrip(t *testing.T) {
	path := must.Write(t, filepath.Join(t.TempDir(), "s"), "replaced\n")
	must.Succeed(t, Write(path, "/dir", conversation()))
	got, err := Read(path)
	must.Succeed(t, err)
	if diff := cmp.Diff(conversation(), got); diff != "" {
		t.Error(diff)
	}
}

func TestQuote(t *testing.T) {
	text := Quote(conversation())
	if strings.Contains(text, "private") || !strings.Contains(text, "<a>.go") || !strings.Contains(text, "no such file") {
		t.Error(text)
	}
	long := slices.Repeat([]models.Message{TextMessage(models.User, strings.Repeat("代", 9000))}, 50)
	text = Quote(slices.Concat(conversation()[:1], long, conversation()[2:]))
	if len(text) > maxQuoted+100 || !utf8.ValidString(text) {
		t.Errorf("%d bytes", len(text))
	}
	for _, want := range []string{"扫描代码", "messages left out", "no such file"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q", want)
		}
	}
}

func TestFollow(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	whole := sessionHeader + userLine("a", "") + userLine("b", "a")
	polls, shown := 0, ""
	live := func() bool {
		switch polls++; polls {
		case 2:
			must.Write(t, path, whole[:len(whole)-9])
		case 3:
			must.Write(t, path, whole)
		}
		return polls < 3
	}
	must.Succeed(t, Follow(t.Context(), path, live, func(m models.Message) error { shown += m.Text(); return nil }))
	if shown != "ab" {
		t.Errorf("shown %q", shown)
	}
}
