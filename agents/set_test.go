package agents

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gitbaton/agents/settings"
	"gitbaton/agents/source/sourcetest"
)

type tree = map[string]string

// lay writes files under a temporary "pi" (the user's) and "repo", and loads
// them; "-> x" is a link.
func lay(t testing.TB, files tree) *Set {
	t.Helper()
	root := sourcetest.Lay(t, files)
	s, err := settings.Load(settings.Places{Project: root + "/repo", Home: root, Pi: root + "/pi", State: root + "/state", Claude: root + "/.claude"})
	if err != nil {
		t.Fatal(err)
	}
	return Load(s)
}

func md(header string) string { return "---\n" + header + "\n---\nBody.\n" }

func get(t *testing.T, set *Set, name string) *Agent {
	t.Helper()
	a, err := set.Get(name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func refused(t *testing.T, set *Set, name string, wants ...string) {
	t.Helper()
	_, err := set.Get(name)
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}

func TestBuiltins(t *testing.T) {
	set := lay(t, nil)
	if want := []string{"context-builder", "delegate", "oracle", "planner", "researcher", "reviewer", "scout", "worker"}; !slices.Equal(set.Names(), want) || len(set.Problems()) > 0 {
		t.Fatalf("got %v and %v", set.Names(), set.Problems())
	}
	for _, name := range set.Names() {
		if a := get(t, set, name); !strings.HasPrefix(a.SystemPrompt, "You are the "+name) || !a.InheritProjectContext || a.Guarded() != (name == "worker") {
			t.Errorf("got %+v", a)
		}
	}
	refused(t, set, "revewer", `did you mean "reviewer"?`)
}

func TestPriority(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/deep/x.md": md("name: a"), "repo/.agents/a.md": md(""), "repo/.agents/b.md": md(""),
		"pi/agents/b.md": md(""), "pi/agents/linked": "-> ../../dotfiles", "dotfiles/c.md": md(""), "dotfiles/loop": "-> .",
		"pi/npm/node_modules/@s/p/package.json": `{"pi": {"subagents": {"agents": ["./team"]}}}`,
		"pi/npm/node_modules/@s/p/team/c.md":    md(""), "pi/npm/node_modules/@s/p/team/scout.md": md(""),
		"repo/.agents/skills/s/notes.md": md(""), "repo/.pi/agents/README.md": "# Ours", "repo/.pi/agents/f.chain.md": md(""),
		"repo/.pi/agents/g.md": md("package: team"), "repo/.pi/chains/f.chain.json": "{}", "pi/chains/f.chain.json": "{}", "repo/.pi/chains/a.chain.md": "",
	})
	var got []string
	for _, l := range set.All()[:5] {
		got = append(got, fmt.Sprint(l.Name, " ", l.Scope, " ", len(l.Shadows)))
	}
	if want := []string{"a project 1", "b project 1", "team.g project 0", "c user 1", "scout package 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	got = nil
	chains, _ := Files(set.settings, ChainFiles)
	for _, f := range chains {
		got = append(got, strings.TrimPrefix(f.Source, set.settings.Home))
	}
	if want := []string{".pi/chains/f.chain.json", ".pi/chains/a.chain.md", ".pi/agents/f.chain.md", "/pi/chains/f.chain.json"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryFieldIsReadAndSurvivesJSON(t *testing.T) {
	got := get(t, lay(t, tree{"repo/.pi/agents/a.md": md(`description: Use when: asked
tools: Bash, mcp:GitHub/search, intercom
model: p/a/b:high
fallbackModels: ["x", y]
thinking: HIGH
system-prompt-mode: append
inheritProjectContext: yes
inheritSkills: "true"
skill: s
skillPath: ./skills
defaultContext: fork
output: sub/out.md
defaultReads:
- a.md
- b.md
defaultProgress: true
completionGuard: false
extensions: ./e.ts
subagentOnlyExtensions: false
memory: { scope: project }
maxSubagentDepth: 0
timeoutMs: 1_000
turnBudget: {"maxTurns": 20}
toolBudget: {soft: 1, hard: 2}
runtime: pi`)}), "a")
	want := &Agent{
		Name: "a", Description: "Use when: asked", Tools: []string{"bash", "mcp:GitHub/search", "contact_supervisor", "read"}, Model: "p/a/b:high",
		FallbackModels: []string{"x", "y"}, Thinking: "high", SystemPromptMode: Append, InheritProjectContext: true, InheritSkills: true,
		Skills: []string{"s"}, SkillPath: []string{"./skills"}, DefaultContext: Fork, Output: "sub/out.md", DefaultReads: []string{"a.md", "b.md"},
		DefaultProgress: true, Extensions: []string{"./e.ts"}, Memory: &Memory{Project, "a"}, MaxSubagentDepth: new(int), TimeoutMs: 1000,
		TurnBudget: &TurnBudget{20, 1}, ToolBudget: &ToolBudget{Soft: 1, Hard: 2}, Runtime: "pi", SystemPrompt: "Body.", Source: ".pi/agents/a.md", Scope: Project,
	}
	var stored *Agent
	text, _ := json.Marshal(got)
	if err := json.Unmarshal(text, &stored); err != nil || !cmp.Equal(got, want) || !cmp.Equal(stored, want) {
		t.Error(err, cmp.Diff(want, got), cmp.Diff(want, stored))
	}
}

func TestToolsAreAnAllowlist(t *testing.T) {
	for header, want := range map[string]string{
		"Tools: Read Grep,":                        "read grep",
		"tools:\n  - \"*\": false\n  - read":       "read",
		"tools:\n\tread: true\n\tbash: false":      "read",
		"tools: read, bash: false, ls: true":       "read ls",
		"tools: [ls, mcp: docs]":                   "ls mcp:docs",
		"tools: false":                             "",
		"tools:":                                   "",
		"tools: *":                                 strings.Join(defaultTools(), " "),
		"tools: {'*': true, read: false, ls: off}": "grep find bash edit write web_search fetch_content contact_supervisor",
	} {
		if got := strings.Join(get(t, lay(t, tree{"pi/agents/a.md": md(header)}), "a").Tools, " "); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestABrokenFileStopsOnlyItsOwnAgent(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/x.md":       md("name: scout\nthinking: lots\ntools: [read\noutput: ../o\nmemory: {scope: user, path: ../m}\nskillPath: ~/pi\nextensions: /e.ts\nmodl: m"),
		"repo/.pi/agents/planner.md": "-> ../../../outside/a.md", "repo/.agents": "-> ../outside", "outside/a.md": md(""),
		"repo/.pi/agents/researcher.md": "```markdown\n" + md("name: researcher") + "```",
		"repo/.pi/agents/oracle.md":     md(strings.Repeat("#", 1<<20)),
		"pi/settings.json":              "{\"subagents\": {\"agentOverrides\": {\n\"delegate\": {\"thinking\": 7}}}}",
	})
	refused(t, set, "scout", "x.md:3: unknown thinking", "x.md:4: not valid YAML", "x.md:5: output", "x.md:6: memory.path", "x.md:7: skillPath", "x.md:8: extensions")
	refused(t, set, "planner", "planner.md: leads outside")
	refused(t, set, "oracle", "1 MiB")
	refused(t, set, "researcher", "researcher.md:1: the frontmatter must come first")
	refused(t, set, "delegate", "settings.json:2: unknown thinking")
	refused(t, set, "a", "unknown agent", ".agents: this folder was not searched")
	if p, err := set.Prompt(get(t, set, "worker"), PromptInput{}); err != nil || len(p.Warnings) != 1 {
		t.Errorf("got %v and %v, want a warning about the folder", p.Warnings, err)
	}
	if got := set.Problems().Warnings().Error(); !strings.Contains(got, `x.md:9: unknown key "modl" is ignored; did you mean "model"?`) {
		t.Errorf("got %s", got)
	}
}

func TestOverrides(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/a.md": md("model: own"),
		"pi/settings.json": `{"subagents": {"defaultModel": "usual", "disableThinking": true, "agentOverrides": {
			"scout": {"model": "user", "tools": ["ls"]}, "a": {"model": "user", "thinking": "low"}, "oracle": {"disabled": true}}}}`,
		"repo/.pi/settings.json": `{"subagents": {"agentOverrides": {"scout": {"model": "project"}}}}`,
	})
	scout, _ := set.Describe("scout")
	if scout.Model != "project" || scout.Thinking != "" || len(scout.Tools) != 1 || scout.Origins["model"].String() != ".pi/settings.json:1" || scout.Origins["tools"].Line != 2 {
		t.Errorf("got %+v", scout)
	}
	if a := get(t, set, "a"); a.Model != "user" || a.Thinking != "low" || get(t, set, "worker").Model != "usual" {
		t.Errorf("got %+v", a)
	}
	refused(t, set, "oracle", "is disabled at", "agents enable oracle")
}

func TestPrivateBuiltinsStayOurs(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/baton.resolver.md": md(""),
		"repo/.pi/settings.json":            `{"subagents": {"disableBuiltins": true, "agentOverrides": {"baton.resolver": {"model": "m", "systemPrompt": "x", "disabled": true}}}}`,
	})
	if a := get(t, set, "baton.resolver"); !strings.HasPrefix(a.SystemPrompt, "You are the resolver") || a.Model != "m" || len(set.All()) > 0 {
		t.Errorf("got %+v and %v", a, set.All())
	}
	refused(t, set, "scout", "disableBuiltins")
}

func TestAnOwnReviewerLendsItsPromptAndModel(t *testing.T) {
	set := lay(t, tree{"repo/.pi/agents/reviewer.md": md("model: own\ntools: bash")})
	set.add(parse(File{Scope: Builtin, Stem: "baton.review-x"}, "---\ntools: read\n---\nGate.", nil))
	set.applyOwnReviewer()
	if a := get(t, set, "baton.review-x"); a.Model != "own" || a.CanWrite() || !strings.HasPrefix(a.SystemPrompt, "Gate.") || !strings.Contains(a.SystemPrompt, "Body.") {
		t.Errorf("got %+v", a)
	}
}

func TestExtensionsThatTheProjectSuppliesNeedApproval(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/a.md": md("extensions: ext/a.ts"), "repo/ext/a.ts": "", "repo/ext/imported.ts": "",
		"pi/agents/b.md": md("extensions: ~/b.ts"), "pi/agents/c.md": md("extensions: ext/a.ts"),
	})
	s := set.settings
	before := get(t, set, "a").Approvals(s)
	if err := os.WriteFile(s.InProject("ext/imported.ts").Abs, []byte("x"), 0o600); err != nil {
		t.Fatal(err)
	}
	if before[0] == get(t, set, "a").Approvals(s)[0] || get(t, set, "b").Approvals(s) != nil || get(t, set, "c").Approvals(s) == nil {
		t.Error("approvals do not follow what the project supplies")
	}
}

func TestRealFilesLoad(t *testing.T) {
	for _, folder := range sourcetest.Glob(t, "corpus/*/agents") {
		project := t.TempDir()
		if err := os.CopyFS(project+"/.pi", os.DirFS(filepath.Dir(folder))); err != nil {
			t.Fatal(err)
		}
		s, err := settings.Load(settings.Places{Project: project, Pi: t.TempDir()})
		set := Load(s)
		entries, _ := os.ReadDir(folder)
		own := slices.DeleteFunc(set.All(), func(l Listing) bool { return l.Scope != Project })
		if err != nil || set.Problems().Err() != nil || len(own) != len(entries) {
			t.Errorf("%s: %d of %d agents; %v; %v", folder, len(own), len(entries), err, set.Problems().Err())
		}
	}
}

func BenchmarkLoad500(b *testing.B) {
	files := tree{}
	for i := range 500 {
		files[fmt.Sprintf("repo/.pi/agents/a%d.md", i)] = md("description: Use when: asked\ntools: read, grep\nthinking: low\noutput: o.md") + strings.Repeat("Some instructions.\n", 200)
	}
	s := lay(b, files).settings
	for b.Loop() {
		Load(s)
	}
}
