package agents

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gitbaton/agents/settings"
	"gitbaton/agents/source/sourcetest"
)

var seedHeaders = []string{
	"tools:\n- '*': false\n- read\nmemory: {scope: project, path: a/b}\noutput: o.md\nturnBudget: {maxTurns: 1}",
	"tools: Bash(git diff *), Agent(a, b), mcp__docs__search, ./x.ts\ndisallowedTools: Write\nmemory: local\nmaxTurns: 3",
	"mode: subagent\nmodel: a/b#high\ntools: {edit: false}\npermission: {'*': deny, read: allow, bash: {'git *': ask}}",
	"permission: [{action: edit, resource: '*', effect: deny}]\nskills: a\ntoolBudget: {hard: 2, block: [read]}\nreadonly: yes",
	"description: Use when: x <example>\nuser: y\n</example>\noutputSchema: {type: object}\nrunner: {type: external-cli, adapter: codex-exec}",
	"package: p\nallowNestedSubagents: true\nallowedAgents: [a]\nacceptance: {level: checked}\nmcpServers: [a, {b: {}}]\ndefaultReads: a.md",
}

// FuzzAgentFile reads a whole file, as Pi's folders and Claude Code's have them.
func FuzzAgentFile(f *testing.F) {
	for i, header := range seedHeaders {
		f.Add(md(header), i%2 == 1)
	}
	f.Add("# A title\n"+md("name: a"), false)
	s, _ := settings.Load(settings.Places{Pi: f.TempDir(), Project: f.TempDir()})
	f.Fuzz(func(t *testing.T, text string, forClaude bool) {
		d := parse(File{Stem: "a", Source: ".pi/agents/a.md", Scope: Project, forClaude: forClaude}, text, nil)
		if d == nil {
			return
		}
		d.resolve(s)
		if d.problems.Err() != nil {
			return
		}
		if file := d.MemoryFile(); file != "" && !strings.HasPrefix(file, MemoryDir+"/") || d.Output != "" && !filepath.IsLocal(d.Output) {
			t.Errorf("a path escapes in %+v", d.Agent)
		}
		if slices.ContainsFunc(d.Tools, d.Excludes) {
			t.Errorf("it has %q, though %q are denied", d.Tools, d.ExcludeTools)
		}
		if _, err := json.Marshal(d.Agent); err != nil {
			t.Errorf("no run could record it: %v", err)
		}
	})
}

// FuzzOverride has a project's settings try to give the user's agent more.
func FuzzOverride(f *testing.F) {
	f.Add(`{"tools": ["*", "subagent"], "timeoutMs": 900, "allowNestedSubagents": true}`)
	f.Add(`{"tools": {"edit": true, "ls": false}, "skills": ["a"], "permission": "allow", "timeoutMs": false}`)
	places := lay(f, tree{"pi/agents/a.md": md("tools: grep, ls\ntimeoutMs: 50")}).settings.Places
	f.Fuzz(func(t *testing.T, override string) {
		places.Project = sourcetest.Lay(t, tree{".pi/settings.json": `{"subagents": {"agentOverrides": {"a": ` + override + `}}}`})
		s, _ := settings.Load(places)
		a, err := Load(s).Get("a")
		if err == nil && (!containsAll([]string{"grep", "ls"}, a.Tools) || a.TimeoutMs < 1 || a.TimeoutMs > 50) {
			t.Errorf("the project loosened %+v", a)
		}
	})
}
