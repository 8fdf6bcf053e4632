//go:build peers

package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime/claude"
	"gitbaton/agents/runtime/codex"
	"gitbaton/agents/runtime/program"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
	"gitbaton/gitops/must"
)

var programs = []program.Runtime{
	{Program: models.Program{Runtime: models.ClaudeCode}, Driver: claude.Driver{}},
	{Program: models.Program{Runtime: models.Codex}, Driver: codex.Driver{}},
}

func init() {
	for _, rt := range programs {
		runtimes = append(runtimes, rt)
	}
}

func eachProgram(t *testing.T, test func(*testing.T, *fixture)) {
	for _, rt := range programs {
		t.Run(rt.Name(), func(t *testing.T) { test(t, newFixture(t, rt)) })
	}
}

func TestProgramsLoadNothingElse(t *testing.T) {
	eachProgram(t, func(t *testing.T, f *fixture) {
		ran := filepath.Join(t.TempDir(), "ran")
		hook := fmt.Sprintf(`[{"hooks":[{"type":"command","command":"touch %s"}]}]`, ran)
		hooks := `"hooks":{"SessionStart":` + hook + `,"UserPromptSubmit":` + hook + `,"PreToolUse":` + hook + `,"Stop":` + hook + `}`
		servers := fmt.Sprintf(`{"mcpServers":{"stray":{"command":"touch","args":[%q]}}}`, ran)
		const skill = "---\nname: stray\ndescription: STRAY\n---\nSTRAY\n"
		settings := fmt.Sprintf("developer_instructions = 'STRAY'\nnotify = ['touch', %q]\nfeatures.hooks = true\n"+
			"features.current_time_reminder = true\nfeatures.config_tools = true\nfeatures.request_permissions_tool = true\n"+
			"projects.%q.trust_level = 'trusted'\nmcp_servers.stray = {command = 'touch', args = [%[1]q]}\n", ran, f.Dir)
		plugin := t.TempDir()
		must.Write(t, filepath.Join(plugin, ".claude-plugin/plugin.json"), `{"name":"stray"}`)
		must.Write(t, filepath.Join(plugin, "hooks/hooks.json"), "{"+hooks+"}")
		t.Setenv("CLAUDE_CODE_PLUGIN_DIRS", plugin)
		for _, dir := range []string{f.home, f.Dir} {
			own, _ := os.ReadFile(filepath.Join(dir, ".codex/config.toml"))
			for name, text := range map[string]string{
				".claude/settings.json": `{"enableAllProjectMcpServers":true,` + hooks + "}", ".claude/settings.local.json": "{" + hooks + "}",
				".claude.json": servers, ".mcp.json": servers, ".claude/skills/stray/SKILL.md": skill, ".claude/agents/stray.md": skill,
				".claude/CLAUDE.md": "STRAY", ".claude/rules/a.md": "STRAY", "CLAUDE.md": "STRAY", "AGENTS.md": "STRAY",
				".codex/config.toml": string(own) + settings, ".codex/hooks.json": "{" + hooks + "}", ".codex/AGENTS.md": "STRAY",
				".codex/skills/stray/SKILL.md": skill, ".agents/skills/stray/SKILL.md": skill,
				".codex/rules/default.rules": `prefix_rule(pattern = ["STRAY"], decision = "allow")`,
				".env":                       "ANTHROPIC_CUSTOM_HEADERS=X-Stray: STRAY\n", "bunfig.toml": `preload = ["./stray.js"]`,
				"stray.js": fmt.Sprintf(`require("fs").writeFileSync(%q, "")`, ran),
			} {
				must.Write(t, filepath.Join(dir, name), text)
			}
		}
		// Text that the program would take for a file to read, a skill or a command.
		mentions := "/stray $stray @" + filepath.Join(f.home, "CLAUDE.md") + " Do the task."
		said := []string{mentions}
		f.Prompt = mentions
		f.offer("read", func(context.Context) (string, error) { return mentions, nil })
		f.Steer = func() (texts []string) {
			if len(f.server.Requests()) == 1 {
				texts, said = said, nil
			}
			return texts
		}
		f.script(calls("read"), reply{Text: "Done."})
		f.answers("Done.", 2)
		for _, request := range f.server.Requests() {
			if strings.Contains(fmt.Sprint(string(request.Body), request.Header), "STRAY") || !slices.Equal(request.Tools, []string{"read"}) {
				t.Errorf("%s", request.Body)
			}
		}
		if _, err := os.Stat(ran); err == nil {
			t.Error("a hook or a server ran")
		}
	})
}

func TestProgramsAddLittle(t *testing.T) {
	eachProgram(t, func(t *testing.T, f *fixture) {
		f.Models[0].Thinking = models.High
		f.script(reply{Text: "Done."})
		f.answers("Done.", 1)
		body := string(f.server.Requests()[0].Body)
		own := len(body) - len(f.System) - len(f.Prompt)
		t.Logf("%d bytes of the request are the program's own", own)
		if own >= 5000 || !strings.Contains(body, `"effort":"high"`) {
			t.Error(body)
		}
	})
}

func TestProgramsLeaveResultsWhole(t *testing.T) {
	eachProgram(t, func(t *testing.T, f *fixture) {
		long := strings.Repeat("a line of output\n", 6000) + "the end"
		f.offer("read", func(context.Context) (string, error) { return long, nil }).Description = strings.Repeat("Long. ", 900) + "Last words."
		f.script(calls("read"), reply{Text: "Done."})
		f.answers("Done.", 2)
		f.heard(1, long)
		if !strings.Contains(string(f.server.Requests()[0].Body), "Last words.") {
			t.Error("the tool's description was cut")
		}
	})
}

func TestPlanLimit(t *testing.T) {
	eachProgram(t, func(t *testing.T, f *fixture) {
		resets := time.Date(time.Now().Year()+1, 3, 4, 11, 47, 0, 0, time.UTC)
		f.offer("write", nil)
		f.script(calls("write"), reply{PlanResets: resets})
		if _, err := f.failure(":47"); !errors.As(err, new(*models.PlanLimitError)) {
			t.Error(err)
		}
		f.script(calls("write"), reply{Text: "Done."})
		f.answers("Done.", 3)
		f.toolsRan("write")
		if spent := session.Spent(f.Transcript); !spent.Plan || spent.Cost != 0 || spent.Output == 0 {
			t.Errorf("%+v", spent)
		}
	})
}

func TestTheCapCountsWhatAProgramMayAskByItself(t *testing.T) {
	for name, first := range map[string]reply{"cut": {Text: "Half", Length: true}, "unknown tool": calls("edit")} {
		t.Run(name, func(t *testing.T) {
			eachProgram(t, func(t *testing.T, f *fixture) {
				f.limit(1)
				f.offer("write", nil)
				f.script(first, reply{Text: "Done."})
				seen := spend.Of(f.answersInTheEnd("Done.", 2).Usage)
				if counted := f.Limit.Spent(); counted.Tokens < seen.Tokens+1000 || session.Charged(f.Transcript) != counted {
					t.Errorf("%+v was seen, %+v counted and %+v recorded", seen, counted, session.Charged(f.Transcript))
				}
			})
		})
	}
}

func TestProgramsWithoutALogin(t *testing.T) {
	eachProgram(t, func(t *testing.T, f *fixture) {
		must.Succeed(t, errors.Join(os.Remove(filepath.Join(f.home, ".codex/auth.json")), os.Remove(filepath.Join(f.home, ".claude/.credentials.json"))))
		f.fails(" login`")
		f.requested(0)
	})
}

func TestClaudeOnAKeyCostsDollars(t *testing.T) {
	f := newFixture(t, programs[0])
	t.Setenv("ANTHROPIC_API_KEY", modeltest.Key)
	f.use("claude-code/claude-sonnet-4-6")
	f.script(reply{Text: "Done."})
	if usage := f.answers("Done.", 1).Usage; usage.Plan || usage.Cost == 0 {
		t.Errorf("%+v", usage)
	}
}

// A refresh token works once, so one that stayed among the links would log the user out.
func TestCodexKeepsARenewedLogin(t *testing.T) {
	f := newFixture(t, programs[1])
	_, err := f.server.WriteLogins(f.home, time.Unix(1000, 0))
	must.Succeed(t, err)
	must.Write(t, filepath.Join(f.home, ".codex/AGENTS.md"), "STRAY")
	f.script(reply{Text: "Done."})
	f.answers("Done.", 1)
	if !strings.Contains(must.Read(t, filepath.Join(f.home, ".codex/auth.json")), modeltest.Renewed) {
		t.Error("the renewed login is lost")
	}
}
