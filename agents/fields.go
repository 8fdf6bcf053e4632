package agents

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/source"
)

// field is a key of an agent's frontmatter or of an override.
type field struct {
	name     string
	override effect
	set      func(*definition, source.Field) error
}

// effect is what a field does in an override.
type effect int

const (
	fixed    effect = 0      // nothing
	replaces effect = 1 << 0 // it replaces the agent's value
	narrows  effect = 1 << 1 // it takes away what it does not allow, whoever allowed it
)

var fields = sync.OnceValue(func() []field {
	type d = definition
	type f = source.Field
	return []field{
		{"name", fixed, func(d *d, f f) error { return setName(&d.Name, f) }},
		{"package", fixed, func(d *d, f f) error { return setName(&d.pkg, f) }},
		{"aliases", fixed, func(d *d, f f) error { return setList(&d.aliases, f) }},
		{"description", replaces, setDescription},
		{"tools", replaces | narrows, setTools},
		{"model", replaces, setModel},
		{"defaultProvider", replaces, func(d *d, f f) error { return setText(&d.DefaultProvider, f) }},
		{"fallbackModels", replaces, func(d *d, f f) error { return setList(&d.FallbackModels, f) }},
		{"thinking", replaces, setThinking},
		{"systemPromptMode", replaces, func(d *d, f f) error { return setChoice(&d.SystemPromptMode, f, Replace, Append) }},
		{"inheritProjectContext", replaces | narrows, func(d *d, f f) error { return setBool(&d.InheritProjectContext, f) }},
		{"inheritSkills", replaces | narrows, func(d *d, f f) error { return setBool(&d.InheritSkills, f) }},
		{"skills", replaces | narrows, func(d *d, f f) error { return setList(&d.Skills, f) }},
		{"skillPath", fixed, func(d *d, f f) error { return setList(&d.SkillPath, f) }},
		{"defaultContext", replaces | narrows, func(d *d, f f) error { return setChoice(&d.DefaultContext, f, Fresh, Fork) }},
		{"output", replaces, setOutput},
		{"outputMode", replaces, setOutputMode},
		{"outputSchema", fixed, setOutputSchema},
		{"defaultReads", replaces | narrows, setReads},
		{"defaultProgress", fixed, func(d *d, f f) error { return setBool(&d.DefaultProgress, f) }},
		{"completionGuard", fixed, func(d *d, f f) error { return setBool(&d.CompletionGuard, f) }},
		{"extensions", replaces, setExtensions("extensions")},
		{"subagentOnlyExtensions", replaces, setExtensions("subagentOnlyExtensions")},
		{"memory", fixed, setMemory},
		{"maxSubagentDepth", narrows, setDepth},
		{"timeoutMs", narrows, func(d *d, f f) error { return setCount(&d.TimeoutMs, f) }},
		{"turnBudget", narrows, setTurnBudget},
		{"toolBudget", replaces | narrows, setToolBudget},
		{"runtime", fixed, func(d *d, f f) error { return setChoice(&d.Runtime, f, "", "native", "pi", "claude", "codex") }},
		{"systemPrompt", replaces, func(d *d, f f) error { return setText(&d.SystemPrompt, f) }},
		{"disabled", replaces | narrows, setDisabled},
		{"excludeTools", narrows, setExcluded},
		{"disallowedTools", narrows, setExcluded},
		{"permission", narrows, setPermissions},
		{"permissionMode", narrows, setPermissionMode},
		{"readonly", narrows, setReadOnly},
		{"acceptanceRole", replaces | narrows, setRole},
		{"allowedAgents", replaces | narrows, setAllowedAgents},
		{"allowNestedSubagents", replaces | narrows, setNesting},
		{"inheritGlobalContext", replaces | narrows, setGlobalContext},
		{"toolTimeoutMs", narrows, func(d *d, f f) error { return setCount(&d.ToolTimeoutMs, f) }},
		{"acceptance", narrows, setAcceptance},
		{"runner", narrows, setRunner},
		{"launcher", narrows, unsupported("wraps the agent in a command", "remove it to rely on the sandbox for commands")},
		{"machine", narrows, unsupported("moves the agent to another machine", "remove it to run the agent on this one")},
		{"hooks", narrows, unsupported("has scripts judge the agent's calls", "remove it, and deny the tools with excludeTools")},
		{"isolation", narrows, setIsolation},
		{"omitClaudeMd", fixed, setOmitInstructions},
		{"mcpServers", fixed, setServers},
		{"mode", fixed, setMode},
		{"color", replaces, decoration},
		{"interactive", replaces, noEffect("an agent asks its questions with contact_supervisor")},
		{"advertise", replaces, noEffect("the subagent tool lists every agent when asked")},
		{"async", replaces, noEffect("a run goes to the background with --bg")},
		{"fast", replaces, noEffect("requests use the provider's usual tier")},
		{"mutationTools", replaces, noEffect("git shows what a step has changed")},
		{"top_p", replaces, noEffect("requests use the model's own sampling")},
		{"temperature", replaces, noEffect("requests use the model's own sampling")},
	}
})

// findField finds a field however its key is cased or hyphenated: were
// "Tools:" merely unknown, the agent would get every tool.
func findField(key string) (field, bool) {
	known, ok := fieldsByKey()[source.FoldKey(key)]
	return known, ok
}

// fieldOf is findField that gives the zero field for an unknown key.
func fieldOf(key string) field { return fieldsByKey()[source.FoldKey(key)] }

var fieldsByKey = sync.OnceValue(func() map[string]field {
	byKey := map[string]field{}
	for _, f := range fields() {
		byKey[source.FoldKey(f.name)] = f
	}
	for alias, name := range map[string]string{
		"skill": "skills", "allowedtools": "tools", "permissions": "permission", "disable": "disabled", "enabled": "disabled",
		"alias": "aliases", "effort": "thinking", "reasoningeffort": "thinking", "background": "async",
		"maxturns": "turnbudget", "maxsteps": "turnbudget", "steps": "turnbudget", "maxruntimems": "timeoutms", "maxexecutiontimems": "timeoutms",
	} {
		byKey[alias] = byKey[name]
	}
	return byKey
})

func fieldHint(key string) string {
	var names []string
	for _, f := range fields() {
		if strings.EqualFold(f.name, "default"+key) {
			return fmt.Sprintf("; did you mean %q?", f.name)
		}
		names = append(names, f.name)
	}
	return source.Hint(key, names)
}

// restrictingKeys are the fields that narrow what an agent may do or is sent.
func restrictingKeys() []string {
	var keys []string
	for _, f := range fields() {
		if f.override&narrows != 0 {
			keys = append(keys, f.name)
		}
	}
	return keys
}

// unknown reports a key that is no field.
func (d *definition) unknown(f source.Field) {
	// These keys mostly give defaults, so a typo in one is only a warning.
	keys := slices.DeleteFunc(restrictingKeys(), func(key string) bool {
		return slices.Contains([]string{"skills", "defaultReads"}, key)
	})
	// "edit: deny" has lost the indentation that put it under permission or tools.
	stray := knownTool(ourToolName(f.Key)) && slices.Contains([]string{"deny", "ask", "false"}, strings.ToLower(f.Value.Value))
	d.problems.Unknown(f.Pos, f.Key, fieldHint(f.Key), stray || source.Restricts(f.Key, append(keys, "maxTurns")))
}
