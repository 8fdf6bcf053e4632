package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/models"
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

// fieldNamed finds a field however its key is cased or hyphenated: were
// "Tools:" merely unknown, the agent would get every tool.
var fieldNamed = sync.OnceValue(func() map[string]field {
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

func setText(to *string, f source.Field) (err error) {
	if *to, err = f.Text(); f.Off() {
		*to = ""
	}
	return err
}

func setList(to *[]string, f source.Field) (err error) {
	*to, err = f.List()
	return err
}

func setBool(to *bool, f source.Field) (err error) {
	*to, err = f.Bool()
	return err
}

func setDisabled(d *definition, f source.Field) error {
	on, err := f.Bool()
	d.disabled = err == nil && on != source.SameKey(f.Key, "enabled")
	return err
}

func setCount(to *int, f source.Field) (err error) {
	if !f.Off() {
		*to, err = f.Count()
	}
	return err
}

// setChoice reads one of choices; false gives the first.
func setChoice[T ~string](to *T, f source.Field, choices ...T) error {
	text, _ := f.Text()
	if f.Off() {
		text = string(choices[0])
	} else if text == "" || !slices.Contains(choices, T(strings.ToLower(text))) {
		var names []string
		for _, choice := range choices[:len(choices)-1] {
			if choice != "" {
				names = append(names, string(choice))
			}
		}
		return f.Must(fmt.Sprintf("%s or %s", strings.Join(names, ", "), choices[len(choices)-1]))
	}
	*to = T(strings.ToLower(text))
	return nil
}

var controls = source.Pattern(`[\p{Cc}\p{Cf}]`)

func setName(to *string, f source.Field) error {
	var name string
	if err := setText(&name, f); err != nil {
		return err
	}
	if len(name) > 200 || controls().MatchString(name) {
		return f.Must("one short line of text")
	}
	if name != "" {
		*to = name
	}
	return nil
}

// setDescription keeps what YAML took for a list, as in "description: [draft]".
func setDescription(d *definition, f source.Field) (err error) {
	if d.Description, err = f.Text(); err != nil {
		var words []string
		words, err = f.List()
		d.Description = strings.Join(words, ", ")
	}
	return err
}

func setModel(d *definition, f source.Field) error {
	err := setText(&d.Model, f)
	if strings.EqualFold(d.Model, "inherit") {
		d.Model = ""
	}
	// OpenCode writes a level as model#high.
	if model, variant, ok := strings.Cut(d.Model, "#"); ok {
		if _, unknown := models.ParseThinking(variant); unknown == nil {
			d.Model = model + ":" + variant
		}
	}
	return err
}

func setThinking(d *definition, f source.Field) error {
	text, err := f.Text()
	if f.Off() {
		text = "off"
	}
	level, unknown := models.ParseThinking(strings.ToLower(text))
	d.Thinking = string(level)
	return cmp.Or(err, unknown)
}

func setOutput(d *definition, f source.Field) error {
	if err := setText(&d.Output, f); err != nil || d.Output == "" {
		return err
	}
	if strings.EqualFold(d.Output, "true") {
		return f.Must("a file's name or false")
	}
	if err := CheckHandoff(d.Output); err != nil {
		return fmt.Errorf("output %w", err)
	}
	return nil
}

func setOutputMode(d *definition, f source.Field) error {
	err := setChoice(&d.OutputMode, f, "inline", "file-only")
	d.OutputMode = strings.TrimPrefix(d.OutputMode, "inline")
	return err
}

// setOutputSchema takes an object, or one in quotes. The chain that runs the agent checks that it is a schema.
func setOutputSchema(d *definition, f source.Field) (err error) {
	switch text := []byte(strings.TrimSpace(f.Value.Value)); {
	case f.Off():
	case f.IsObject():
		d.OutputSchema, err = f.JSON()
	case json.Valid(text) && text[0] == '{':
		d.OutputSchema, err = json.Marshal(json.RawMessage(text))
	default:
		err = f.Must(`a JSON Schema, such as {"type": "object"}`)
	}
	return err
}

func setReads(d *definition, f source.Field) error {
	err := setList(&d.DefaultReads, f)
	for _, name := range d.DefaultReads {
		if !committable(name) {
			return fmt.Errorf("%s holds %q; name a handoff or a file of the repository, with no absolute path or \"..\"", f.Key, name)
		}
	}
	return err
}

func setDepth(d *definition, f source.Field) error {
	d.MaxSubagentDepth = new(int)
	return setCount(d.MaxSubagentDepth, f)
}

// object reads the entries of a field that is an object, such as example.
func (d *definition) object(f source.Field, example string, entries map[string]func(source.Field) error) error {
	if !f.IsObject() {
		return f.Must("an object such as " + example)
	}
	var problems source.Problems
	for _, entry := range f.Items() {
		key, known := source.FindKey(entry.Key, entries)
		switch {
		case known:
			entry.Key = f.Key + "." + key
			problems.Add(f.Pos, entries[key](entry))
		case source.Restricts(f.Key, []string{"turnBudget", "toolBudget"}):
			problems.Unknown(f.Pos, f.Key+"."+entry.Key, source.HintKey(entry.Key, entries), true)
		default:
			d.problems.Warnf(f.Pos, "unknown key %q in %s is ignored%s", entry.Key, f.Key, source.HintKey(entry.Key, entries))
		}
	}
	return problems.Err()
}

func setMemory(d *definition, f source.Field) error {
	if f.Off() {
		return nil
	}
	memory := &Memory{}
	scope := func(f source.Field) error { return setChoice(&memory.Scope, f, Project, User, local) }
	var err error
	if f.IsObject() || scope(f) != nil {
		err = d.object(f, "{scope: project, path: notes}", map[string]func(source.Field) error{
			"scope": scope,
			"path":  func(f source.Field) error { return setText(&memory.Path, f) },
		})
	}
	if err == nil && memory.Scope == "" {
		err = errors.New("memory needs a scope: project or user")
	}
	d.Memory = memory
	return err
}

func setTurnBudget(d *definition, f source.Field) error {
	if f.Off() {
		return nil
	}
	if source.SameKey(f.Key, "steps") && len(f.Value.Content) > 0 { // a list of them is not OpenCode's count
		d.problems.Unknown(f.Pos, f.Key, "", false)
		return nil
	}
	d.TurnBudget = &TurnBudget{GraceTurns: 1}
	maxTurns := func(f source.Field) error { return setCount(&d.TurnBudget.MaxTurns, f) }
	var err error
	if source.SameKey(f.Key, "turnBudget") {
		err = d.object(f, `{"maxTurns": 20, "graceTurns": 2}`, map[string]func(source.Field) error{
			"maxTurns":   maxTurns,
			"graceTurns": func(f source.Field) error { return setCount(&d.TurnBudget.GraceTurns, f) },
		})
	} else { // other programs' keys give the number alone, and allow no more
		d.TurnBudget.GraceTurns, err = 0, maxTurns(f)
	}
	if err == nil && d.TurnBudget.MaxTurns == 0 {
		err = errors.New("turnBudget needs maxTurns, 1 or more")
	}
	return err
}

func setToolBudget(d *definition, f source.Field) error {
	if f.Off() {
		d.ToolBudget = nil
		return nil
	}
	budget := &ToolBudget{}
	d.ToolBudget = budget
	err := d.object(f, "{soft: 40, hard: 60}", map[string]func(source.Field) error{
		"soft": func(f source.Field) error { return setCount(&budget.Soft, f) },
		"hard": func(f source.Field) error { return setCount(&budget.Hard, f) },
		"block": func(f source.Field) error {
			names, err := f.List()
			if err == nil {
				budget.Block, err = BlockedTools(names)
			}
			return err
		},
	})
	switch {
	case err == nil && budget.Soft+budget.Hard == 0:
		err = errors.New("toolBudget needs soft or hard, 1 or more")
	case err == nil && budget.Hard > 0 && budget.Soft > budget.Hard:
		err = errors.New("toolBudget's soft limit must not be above its hard limit")
	}
	return err
}
