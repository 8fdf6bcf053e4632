package agents

import (
	"slices"
	"strings"
	"testing"
)

// prompt checks that the wanted texts occur in order, and those with "!" not at all.
func prompt(t *testing.T, set *Set, name string, in PromptInput, wants ...string) Prompt {
	t.Helper()
	p, err := set.Prompt(get(t, set, name), in)
	if err != nil {
		t.Fatal(err)
	}
	rest := p.System
	for _, want := range append(wants, "!%!") {
		var ok bool
		if absent, negated := strings.CutPrefix(want, "!"); negated {
			ok = !strings.Contains(p.System, absent)
		} else {
			_, rest, ok = strings.Cut(rest, want)
		}
		if !ok {
			t.Fatalf("%s: want %q in:\n%s", name, want, p.System)
		}
	}
	return p
}

func TestPromptModesAndProjectContext(t *testing.T) {
	set := lay(t, tree{
		"pi/agents/plain.md": md("tools: subagent"), "pi/agents/full.md": md("systemPromptMode: append\ninheritProjectContext: true"),
		"pi/AGENTS.md": "mine 100%", "repo/AGENTS.md": "root", "repo/CLAUDE.md": "second choice", "repo/a/CLAUDE.md": "inner",
		"repo/a/b/AGENTS.md": "-> ../../../secret", "secret": "private", "repo/c/AGENTS.md": "beside",
		"repo/a/b/d/AGENTS.md": "-> ../../../.env", "repo/.env": "private",
	})
	if p := prompt(t, set, "plain", PromptInput{}); p.System != "Body." {
		t.Errorf("got %q", p.System)
	}
	p := prompt(t, set, "full", PromptInput{Cwd: "a/b/d"}, "software engineer", "Body.", "not the orchestrator", "mine 100%", "root", "inner", "!second choice", "!private", "!beside")
	if len(p.Warnings) != 2 {
		t.Errorf("got %q, want a warning about each link", p.Warnings)
	}
}

func TestOnlyAnAgentThatCouldStartOthersIsToldNotTo(t *testing.T) {
	set := lay(t, tree{
		"pi/agents/shell.md": md("tools: bash"), "pi/agents/served.md": md("tools: mcp:team"), "pi/agents/extended.md": md("tools: read, /tools.ts"),
		"pi/agents/reader.md": md("tools: read, edit"), "pi/agents/lead.md": md("tools: bash, subagent"),
	})
	for _, name := range []string{"shell", "served", "extended"} {
		prompt(t, set, name, PromptInput{}, "orchestrator")
	}
	for _, name := range []string{"reader", "lead", "worker", "baton.reviewer", "baton.resolver"} {
		prompt(t, set, name, PromptInput{}, "!orchestrator")
	}
}

func FuzzImports(f *testing.F) {
	f.Add("See @a.md, `@b.md` and (@c/d.md).\n~~~\n@e.md\n~~~\n@/etc/hosts @~/f")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range importsIn(text) {
			if strings.HasPrefix(name, "/") || strings.HasPrefix(name, "~") {
				t.Errorf("%q is not relative", name)
			}
		}
	})
}

func TestSkills(t *testing.T) {
	set := lay(t, tree{
		"pi/agents/some.md": md("tools: ls\nskills: near, sql, sqll\nskillPath: own"), "pi/agents/all.md": md("inheritSkills: true"),
		"pi/agents/own/near/SKILL.md": md("description: beside the agent"), "repo/.pi/skills/sql/SKILL.md": md("description: Use when: querying"),
		".agents/skills/sql/SKILL.md": md("description: shadowed"), "pi/skills/quiet/SKILL.md": md("disable-model-invocation: true"),
		"pi/settings.json": `{"packages": ["pkg"]}`, "pi/pkg/skills/packed/SKILL.md": md(""),
	})
	p := prompt(t, set, "some", PromptInput{}, "beside the agent", "sql/SKILL.md): Use when: querying", "!shadowed", "!packed")
	if len(p.Readable) != 2 || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], `did you mean "sql"`) {
		t.Errorf("got %q and %q", p.Readable, p.Warnings)
	}
	prompt(t, set, "all", PromptInput{}, "querying", "packed", "!quiet", "!beside the agent")
}

func TestMemory(t *testing.T) {
	set := lay(t, tree{
		"pi/agents/writer.md": md("memory: {scope: project, path: notes}"), "pi/agents/reader.md": md("tools: read\nmemory: {scope: user, path: mine}"),
		"pi/agents/keeper.md": md("memory: {scope: user, path: mine}"), "pi/agent-memory/mine/MEMORY.md": "- a habit",
		"pi/agents/linked.md": md("memory: user"), "pi/agent-memory/linked": "-> ..",
	})
	long := strings.Repeat("- old\n", 199) + "- last shown\n- not shown\n"
	prompt(t, set, "writer", PromptInput{Cwd: "sub", ProjectMemory: long}, "last shown", "The rest", "may add entries to ../.pi/agent-memory/notes/MEMORY.md", "!not shown")
	if p := prompt(t, set, "reader", PromptInput{}, "a habit", "!may add"); p.Writable != nil {
		t.Errorf("a reader may write %q", p.Writable)
	}
	if p := prompt(t, set, "keeper", PromptInput{}, "a habit", "may add"); !slices.Equal(p.Writable, []string{set.settings.Pi + "/agent-memory/mine"}) {
		t.Errorf("a writer may write %q", p.Writable)
	}
	if _, err := set.Prompt(get(t, set, "linked"), PromptInput{}); err == nil {
		t.Error("a memory that links out of its folder was accepted")
	}
}
