package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gitbaton/agents/settings"
)

// reload reads the same files again with other places.
func reload(t *testing.T, places settings.Places) *Set {
	t.Helper()
	s, err := settings.Load(places)
	if err != nil {
		t.Fatal(err)
	}
	return Load(s)
}

func system(t *testing.T, set *Set, name string) string {
	t.Helper()
	p, err := set.Prompt(get(t, set, name), PromptInput{})
	if err != nil {
		t.Fatal(err)
	}
	return p.System + strings.Join(p.Warnings, "\n")
}

func TestOtherProgramsNamesForTools(t *testing.T) {
	const others = "web_search fetch_content contact_supervisor."
	for header, want := range map[string]string{
		"tools: Read, Glob, LS, MultiEdit, WebFetch, WebSearch, Task":         "read find ls edit fetch_content web_search subagent.",
		"tools: [Read, 'Bash(*)', mcp__Docs__get-item, mcp__db, mcp__web__*]": "read bash mcp:Docs/get-item mcp:db mcp:web.",
		"tools: Read, Bash(git log, write, ls)":                               "read.",
		"tools: Agent(scout, worker), Read":                                   "subagent read.",
		"tools: {write: false}":                                               "read grep find ls bash " + others,
		"tools: {edit: false, bash: false, glob: false}":                      "read grep ls " + others,
		"mode: subagent\ntools: {write: true, edit: false, bash: false}":      "read grep find ls write " + others,
		"mode: subagent\ntools: {'*': false, read: true}":                     "read.",
		"tools: {read: true, bash: false}":                                    "read.",
		"mcpServers: [docs, {x: {command: y}}]\nreadonly: true":               "read grep find ls web_search fetch_content contact_supervisor mcp:docs.",
		"tools: Read\nmcpServers: docs":                                       "read.",
		"tools: read, glob, ./find.ts":                                        "read find glob.",
		"tools: All tools\ndisallowedTools: Bash, Edit, Write":                "read grep find ls web_search fetch_content contact_supervisor.",
		"runner: {type: external-cli, adapter: claude-code-writer}":           "read grep find edit write.",
		"runner: {type: external-cli, adapter: codex-exec, command: codex}":   "read grep find ls.",
	} {
		if got := restricted(t, tree{"repo/.claude/agents/v.md": md(header)}); got != "tools: "+want {
			t.Errorf("%q gives %q, want %q", header, got, want)
		}
	}
}

func TestOtherProgramsFields(t *testing.T) {
	set := lay(t, tree{
		"repo/.claude/agents/a.md": md("description: Use it. Examples:\n<example>\nuser: hi\nmodel: not this\n</example>\ncolor: red\neffort: high\ntools: Agent(scout, worker)"),
		"repo/.claude/agents/b.md": md("omitClaudeMd: true\nmodel: p/m#low\nisolation: worktree\nmode: subagent"),
		"repo/.pi/agents/c.md":     md("runner: {type: external-cli, adapter: claude-code, command: ./wrapper}"),
		"repo/.pi/agents/d.md":     md("async: true\nfast: true\nadvertise: true\ninteractive: true\nacceptance: checked\nmutationTools: x\ntemperature: 0\ntop_p: 1"),
	})
	a, b := get(t, set, "a"), get(t, set, "b")
	if !strings.HasSuffix(a.Description, "</example>") || a.Model != "" || a.Thinking != "high" || !a.InheritProjectContext || a.CompletionGuard || !a.MayStart("worker") || a.MayStart("oracle") {
		t.Errorf("got %+v", a)
	}
	if b.InheritProjectContext || b.Model != "p/m:low" || len(set.Warnings("a"))+len(set.Warnings("b")) > 0 {
		t.Errorf("got %+v and %v", b, set.Problems())
	}
	refused(t, set, "c", "another program")
	if got := set.Warnings("d").Error(); strings.Count(got, "has no effect here") != 8 {
		t.Errorf("got %s", got)
	}
}

func TestEveryPlaceOfAgents(t *testing.T) {
	places := []string{
		"repo/pkg/.pi/agents", "repo/pkg/.agents", "repo/.pi/agents", "repo/.agents", "repo/flows/x/agents", "pi/agents", ".agents", "more",
		"repo/offered", "repo/pkg/.claude/agents", "repo/.claude/agents", ".claude/agents",
	}
	files := tree{
		"repo/.pi/settings.json": `{"subagents": {"agentScanDirs": ["flows/*/agents"]}}`,
		"pi/settings.json":       `{"subagents": {"agentScanDirs": ["~/more"]}}`,
		"repo/package.json":      `{"pi-subagents": {"agents": ["offered"]}}`,
		"repo/pkg/src/x":         "", "repo/other/.pi/agents/scout.md": md(""), ".agents/skills/s/scout.md": md(""),
	}
	var want []string
	for _, place := range places {
		files[place+"/scout.md"] = md("")
		want = append(want, strings.TrimPrefix(place, "repo/")+"/scout.md")
	}
	at := lay(t, files).settings.Places
	set := reload(t, at.From(at.Project+"/pkg/src"))
	scout, _ := set.Describe("scout")
	got := strings.ReplaceAll(fmt.Sprint(append([]string{scout.Source}, scout.Shadows...)), at.Home+"/", "")
	if got != fmt.Sprint(append(want, "builtin")) {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAPackageAppliesOverTheRoot(t *testing.T) {
	at := lay(t, tree{
		"repo/.pi/settings.json":                    `{"subagents": {"defaultModel": "root", "agentOverrides": {"a": {"excludeTools": "bash"}}}}`,
		"repo/pkg/.pi/settings.json":                `{"subagents": {"defaultModel": "pkg"}}`,
		"repo/pkg/.pi/baton.toml":                   "run.concurrency = 2\nhooks.pre-push.on_error = 'allow'",
		"repo/pkg/.pi/mcp.json":                     "{}",
		"repo/pkg/.pi/agents/a.md":                  md("memory: {scope: project, path: notes}"),
		"repo/pkg/.pi/agent-memory/notes/MEMORY.md": "Kept by Pi.",
		"repo/pkg/.pi/subagents/refinements/a.md":   "x\n```pi-subagents-refinement-current\nRun make first.\n```\n",
		"repo/anchored/.pi/settings.json":           `{"subagents": {"projectRootResolution": "git-root"}}`,
		"repo/anchored/free/.pi/settings.json":      `{"subagents": {"projectRootResolution": "nearest"}}`,
		"repo/anchored/bound/.pi/agents/ignored.md": md(""),
	}).settings.Places
	set := reload(t, at.From(at.Project+"/pkg"))
	a, s := get(t, set, "a"), set.settings
	if a.Model != "pkg" || a.Has("bash") || a.MemoryFile() != ".pi/agent-memory/pkg/notes/MEMORY.md" {
		t.Errorf("got %+v", a)
	}
	if got := system(t, set, "a"); !strings.Contains(got, "Kept by Pi.") || !strings.Contains(got, "Run make first.") {
		t.Errorf("got %s", got)
	}
	if s.Run.Concurrency != 2 || s.Hooks["pre-push"].OnError != "block" || len(s.Warnings) != 1 || !strings.Contains(fmt.Sprint(s.Approvals()), "pkg/.pi/mcp.json") {
		t.Errorf("got %+v", s)
	}
	if bound, free := at.From(at.Project+"/anchored/bound"), at.From(at.Project+"/anchored/free"); bound.Folder() != "" || free.Folder() != "anchored/free" {
		t.Errorf("got %q and %q", bound.Nested, free.Nested)
	}
}

func TestClaudesFoldersGainNothing(t *testing.T) {
	set := lay(t, tree{
		"repo/.claude/agents/reviewer.md":       md("model: theirs"),
		"repo/.claude/agents/baton.reviewer.md": md(""),
		"repo/.claude/agents/a.md":              md("memory: user\nskills: mine"), ".claude/agents/b.md": md("memory: user\nskills: mine"),
		"repo/.claude/agents/c.md": md("memory: project"), "repo/.claude/agent-memory/c/MEMORY.md": "-> ../../../.env", "repo/.env": "SECRET",
		"repo/.claude/agents/d.md": md("memory: local"), "repo/.claude/agent-memory-local/d/MEMORY.md": "Local notes",
		".claude/agent-memory/a/MEMORY.md": "SECRET", ".claude/agent-memory/b/MEMORY.md": "Own notes", ".claude/skills/mine/SKILL.md": md("description: SECRET"),
	})
	if gate := get(t, set, "baton.reviewer"); gate.Model != "" || strings.Contains(gate.SystemPrompt, "Body.") {
		t.Errorf("got %+v", gate)
	}
	if !get(t, set, "reviewer").ForClaude || get(t, reload(t, set.settings.ForReview()), "reviewer").ForClaude {
		t.Error("Claude Code's reviewer must replace the builtin in runs, and not in reviews")
	}
	if builtin := get(t, set.For(Builtin), "reviewer"); builtin.ForClaude || !set.Displaces(get(t, set, "reviewer")) || !get(t, set.For(Builtin), "a").ForClaude {
		t.Errorf("the builtin chains get %+v", builtin)
	}
	if got := system(t, set, "a") + system(t, set, "c"); strings.Contains(got, "SECRET") {
		t.Errorf("got %s", got)
	}
	if got := system(t, set, "b"); !strings.Contains(got, "Own notes") || !strings.Contains(got, "SECRET") {
		t.Errorf("got %s", got)
	}
	if d := get(t, set, "d"); d.MemoryFile() != "" || !strings.Contains(system(t, set, "d"), "Local notes") {
		t.Errorf("got %+v", d)
	}
}

func TestSettingsReplaceAndFillFields(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/a.md": md("aliases: x, y\ndescription: old\noutput: a.md\ndefaultReads: b.md\ntools: read\nacceptanceRole: read-only\nmodel: own"),
		"repo/.pi/agents/b.md": md("aliases: y, worker\nthinking: off\ntools: read\noutputMode: file-only\noutputSchema: {type: object}\nmodel: inherit"),
		"pi/agents/c.md":       md("tools: read\ninheritProjectContext: false"),
		"pi/settings.json": `{"defaultProvider": "work", "subagents": {"defaultThinking": "low", "defaultProvider": "gpu", "defaultModel": "usual",
			"agentOverridesByProvider": {"work": {"a": {"model": "at-work"}}, "home": {"a": {"model": "at-home"}}},
			"agentOverrides": {"b": {"tools": {"write": false}}, "a": {"model": "mine", "description": "new", "output": false, "defaultReads": ["c.md"],
				"acceptanceRole": false, "tools": ["ls"], "allowNestedSubagents": true, "defaultProvider": false}}}}`,
		"repo/.pi/settings.json": `{"subagents": {"agentOverrides": {"c": {"tools": ["read", "bash"], "inheritProjectContext": true}}}}`,
	})
	a, err := set.Restrict(get(t, set, "x"), []string{"work"})
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprint(a.Name, a.Tools, a.Description, a.DefaultReads, a.Model, a.ReadOnly, a.Thinking, a.Output, a.DefaultProvider); got != "a[ls subagent]new[c.md]at-workfalselow" {
		t.Errorf("got %s", got)
	}
	if b := get(t, set, "b"); fmt.Sprintf("%s %s %s %s %s %q", b.Tools, b.Thinking, b.DefaultProvider, b.OutputMode, b.OutputSchema, b.Model) != `[read] off gpu file-only {"type":"object"} ""` {
		t.Errorf("got %+v", b)
	}
	if c := get(t, set, "c"); c.Has("bash") || c.InheritProjectContext || len(set.Warnings("c")) != 2 {
		t.Errorf("got %+v and %v", c, set.Warnings("c"))
	}
	refused(t, set, "y", "an alias of a and b")
	if get(t, set, "worker").Scope != Builtin || get(t, set, "advisor").Name != "oracle" {
		t.Error("a name must win over an alias")
	}
}

func TestWhereAnExtensionIs(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/a.md": md("extensions: ../../tools/x.ts, ./tools/y.ts, ./z.ts, ./both.ts"),
		"repo/tools/x.ts":      "", "repo/tools/y.ts": "", "repo/.pi/agents/z.ts": "", "repo/.pi/agents/both.ts": "", "repo/both.ts": "",
		"pi/agents/b.md": md("extensions: ./own.ts"), "pi/agents/own.ts": "", "pi/agents/c.md": md(""), "pi/agents/d.md": md("extensions:"),
		"pi/settings.json":       `{"subagents": {"defaultExtensions": ["/guard.ts"]}}`,
		"repo/.pi/settings.json": `{"subagents": {"agentOverrides": {"c": {"subagentOnlyExtensions": ["npm:theirs"]}, "scout": {"extensions": ["/etc/x.ts"]}}}}`,
	})
	s := set.settings
	if got := get(t, set, "a").Extensions; !slices.Equal(got, []string{"tools/x.ts", "./tools/y.ts", ".pi/agents/z.ts", ".pi/agents/both.ts"}) || len(set.Warnings("a")) != 1 {
		t.Errorf("got %q and %v", got, set.Warnings("a"))
	}
	if b := get(t, set, "b"); b.Extensions[0] != s.InPi("agents/own.ts").Abs || b.Approvals(s) != nil {
		t.Errorf("got %+v", b)
	}
	if worker := get(t, set, "worker"); !worker.NeedsPi() || worker.Approvals(s) != nil || get(t, set, "d").NeedsPi() || get(t, set, "baton.reviewer").NeedsPi() {
		t.Errorf("the default is for public agents that list none; got %+v", worker)
	}
	if asked := get(t, set, "c").Approvals(s); len(asked) != 1 || !strings.Contains(asked[0].What, "load npm:theirs for") {
		t.Errorf("got %v", asked)
	}
	refused(t, set, "scout", "leads outside")
}
