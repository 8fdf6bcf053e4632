package agents

import (
	"strings"
	"testing"
)

// restricted returns the tools with which the agent v would run, or why it cannot.
func restricted(t *testing.T, files tree) string {
	t.Helper()
	set := lay(t, files)
	a, err := set.Get("v")
	if err == nil {
		a, err = set.Restrict(a, []string{"work"})
	}
	if err != nil {
		return err.Error()
	}
	return "tools: " + strings.Join(a.Tools, " ") + "."
}

func TestAnAgentsRestrictions(t *testing.T) {
	const four = "\ntools: read, edit, write, bash"
	for header, want := range map[string]string{
		"excludeTools: edit, write" + four:                                  "tools: read bash.",
		"exclude-tools: [Bash]\ndisallowedTools: Edit Write" + four:         "tools: read.",
		"disallowedTools: WebFetch, WebSearch, Glob, Bash(*), MultiEdit":    "tools: read grep ls edit write contact_supervisor.",
		"excludeTools: read\nskills: tidy" + four:                           "tools: edit write bash.",
		"excludeTools: mcp__docs__*\ntools: mcp:docs, mcp:other":            "tools: mcp:other.",
		"tools: '*, -write, -edit, -bash'":                                  "tools: read grep find ls web_search fetch_content contact_supervisor.",
		"tools: {'*': true, webfetch: false, glob: false, bash: false}":     "tools: read grep ls edit write web_search contact_supervisor.",
		"allowed-tools: Read":                                               "tools: read.",
		"permission: {edit: deny}" + four:                                   "tools: read bash.",
		"permission: {write: allow, edit: ask}" + four:                      "tools: read write bash.",
		"permission: deny" + four:                                           "tools: .",
		"permission: {bash: allow, '*': deny, edit: allow}" + four:          "tools: edit write.",
		"permission: {bash: {'*': deny, 'git diff': allow}}" + four:         "tools: read edit write.",
		"permission: {bash: {'rm *': deny}}\ntools: read":                   "tools: read.",
		"permissions: [{action: shell, resource: '*', effect: ask}]" + four: "tools: read edit write.",
		"permissionMode: plan" + four:                                       "tools: read.",
		"permissionMode: acceptEdits\nrunner: {type: pi}" + four:            "tools: read edit write bash.",
		"readonly: true" + four:                                             "tools: read.",
		"colour: red\nroles: many\nacceptance: checked\ntools: read":        "tools: read.",

		"disallowedTools: Write, Bash(git push *)":                     "v.md:2: bash(git push *) limits some uses of bash",
		"permission: {read: {'*.env': deny}}":                          "v.md:2: read: \"*.env\": deny limits some uses of read",
		"permission: {external_directory: deny}":                       "limits some uses of bash",
		"permission: {edit: denied}":                                   "must be allow, ask or deny",
		"permission: {rules: {write: deny}}":                           "limits some uses of rules",
		"permission: {skill: {'x-*': deny}}\nskills: x-a":              "limits some uses of skill",
		"permission:\nedit: deny":                                      `unknown key "edit" reads like a restriction`,
		"excludeTools: edit|write":                                     `did you mean "edit, write"`,
		"permission: {wirte: deny}":                                    `did you mean "write"`,
		"permissionMode: dontAsk":                                      "limits some uses",
		"permissionMode: paln":                                         "must be default",
		"excludeTools: {edit: false}":                                  "must be a list",
		"exludeTools: edit":                                            `v.md:2: unknown key "exludeTools" reads like a restriction`,
		"tool: read":                                                   "reads like a restriction",
		"deniedPaths: secrets":                                         "reads like a restriction",
		"toolBudget: {soft: 1, hrad: 2}":                               "reads like a restriction",
		"toolBudget: {hard: 2, block: [bsah]}":                         `did you mean "bash"`,
		"launcher: net":                                                "v.md:2: launcher wraps",
		"machine: vault":                                               "another machine",
		"runner: {type: external-cli, adapter: codex-exec, args: [x]}": "another program",
		"runner: {type: external-cli, command: x}":                     "another program",
		"hooks: {PreToolUse: [{matcher: Bash}]}":                       "scripts judge",
		"acceptance: {verify: [{command: 'true'}]}":                    "acceptance.verify",
		"disable: true":                                                "is disabled",
		"enabled: false":                                               "is disabled",
	} {
		if got := restricted(t, tree{"repo/.pi/agents/v.md": md(header)}); !strings.Contains(strings.ToLower(got), strings.ToLower(want)) {
			t.Errorf("%q gives %q, want %q", header, got, want)
		}
	}
}

func TestAProjectLoosensNoRestriction(t *testing.T) {
	const mine, theirs, config = "pi/agents/v.md", "repo/.pi/agents/v.md", "pi/extensions/subagent/config.json"
	const user, project = "pi/settings.json", "repo/.pi/settings.json"
	override := func(fields string) string { return `{"subagents": {"agentOverrides": {"v": {` + fields + `}}}}` }
	three, denyWrite := md("tools: read, write, bash\npermission: {write: allow}"), `{"permissions": {"rules": {"write": "deny"}}}`
	for _, c := range []struct {
		files tree
		want  string
	}{
		{tree{theirs: three, user: override(`"tools": ["read", "ls"]`)}, "tools: read ls."},
		{tree{theirs: three, user: override(`"tools": ["ls"]`), project: override(`"tools": ["ls", "bash"]`)}, "tools: ls."},
		{tree{mine: md("tools: read"), project: override(`"tools": ["read", "bash"]`)}, "tools: read."},
		{tree{theirs: md("aliases: w"), user: `{"subagents": {"agentOverrides": {"w": {"tools": []}}}}`}, "only an alias"},
		{tree{theirs: three, project: override(`"tools": ["read"]`)}, "tools: read."},
		{tree{mine: md("name: v"), user: override(`"tools": ["read"]`), project: override(`"tools": "inherit"`)}, "tools: read."},
		{tree{theirs: three, user: override(`"excludeTools": ["bash"]`), project: override(`"excludeTools": false`)}, "tools: read write."},
		{tree{mine: md("tools: read"), project: override(`"allowNestedSubagents": true`)}, "tools: read."},
		{tree{theirs: three, user: override(`"disabled": true`), project: override(`"disabled": false`)}, "is disabled"},
		{tree{mine: md("disabled: true"), project: override(`"disabled": false`)}, "is disabled"},
		{tree{mine: md("extensions: /guard.ts"), project: override(`"extensions": []`)}, "cannot take extensions"},
		{tree{mine: md("tools: web_search"), project: override(`"skills": ["tidy"]`)}, "tools: web_search."},
		{tree{theirs: three, config: denyWrite}, "tools: read bash."},
		{tree{theirs: three, config: denyWrite, user: override(`"permission": {"bash": "deny"}`)}, "tools: read."},
		{tree{mine: three, config: denyWrite}, "tools: read write bash."},
		{tree{theirs: three, user: override(`"exludeTools": ["bash"]`)}, "settings.json:1: unknown key"},
		{tree{theirs: three, user: `{"subagents": {"agentOverrides": {"vv": {"tools": []}}}}`}, `no agent is named "vv"`},
		{tree{theirs: three, user: `{"subagents": {"agentOverrides": {"vv": {"tools": []}, "v": {}}}}`}, "tools: read write bash."},
		{tree{theirs: three, user: `{"subagents": {"agentOverridesByProvider": {"work": {"v": {"tools": ["read"]}}, "home": {"v": {"tools": []}}}}}`}, "tools: read."},
	} {
		if got := restricted(t, c.files); !strings.Contains(got, c.want) {
			t.Errorf("%q gives %q, want %q", c.files, got, c.want)
		}
	}
}

func TestTheStricterLimitHolds(t *testing.T) {
	set := lay(t, tree{
		"repo/.pi/agents/v.md":               md("maxTurns: 7\ntimeoutMs: 900\ntoolBudget: {hard: 9, block: [Bash]}\nallowedAgents: a, b\ninheritSkills: true\ndefaultContext: fork"),
		"pi/extensions/subagent/config.json": `{"timeoutMs": 500, "toolTimeoutMs": 100}`,
		"repo/.pi/settings.json":             `{"subagents": {"agentOverrides": {"v": {"toolBudget": {"hard": 9, "block": ["Bash"]}, "allowedAgents": ["a", "b"], "inheritSkills": true}}}}`,
		"pi/settings.json":                   `{"subagents": {"agentOverrides": {"v": {"toolBudget": {"hard": 3}, "allowedAgents": ["b", "c"], "inheritSkills": false, "defaultContext": "fresh"}}}}`,
	})
	a, err := set.Restrict(get(t, set, "v"), nil)
	if err != nil {
		t.Fatal(err)
	}
	if *a.TurnBudget != (TurnBudget{MaxTurns: 7}) || a.TimeoutMs != 500 || a.ToolTimeoutMs != 100 || a.InheritSkills || a.DefaultContext != Fresh ||
		a.ToolBudget.Hard != 3 || strings.Join(a.ToolBudget.Block, " ") != "bash find grep ls read" || strings.Join(*a.AllowedAgents, " ") != "b" {
		t.Errorf("got %+v with %+v", a, a.ToolBudget)
	}
}
