package agents

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/source"
)

func setText(to *string, f source.Field) (err error) {
	*to, err = f.Text()
	if f.Off() {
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

var controlCharacter = source.Pattern(`[\p{Cc}\p{Cf}]`)

func setName(to *string, f source.Field) error {
	var name string
	if err := setText(&name, f); err != nil {
		return err
	}
	if len(name) > 200 || controlCharacter().MatchString(name) {
		return f.Must("one short line of text")
	}
	if name != "" {
		*to = name
	}
	return nil
}

// setDescription keeps what YAML took for a list, as in "description: [draft]".
func setDescription(d *definition, f source.Field) (err error) {
	d.Description, err = f.Text()
	if err != nil {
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
	level, unknown := models.ParseThinking(text)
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
	scope := func(f source.Field) error { return setChoice(&memory.Scope, f, Project, User, localScope) }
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

// unsupported returns the setter of a key that git-baton cannot honour.
func unsupported(what, wayOut string) func(*definition, source.Field) error {
	return func(_ *definition, f source.Field) error {
		if f.Off() || len(f.Items()) == 0 {
			return nil
		}
		return fmt.Errorf("%s %s, which git-baton does not do; %s", f.Key, what, wayOut)
	}
}

// setAcceptance refuses the keys that ask for a check. A level asks only for a report.
func setAcceptance(d *definition, f source.Field) error {
	var problems source.Problems
	for _, entry := range f.Items() {
		if source.Misspelt(entry.Key, []string{"verify", "review", "stopRules"}) != "" {
			entry.Key = f.Key + "." + entry.Key
			problems.Add(f.Pos, unsupported("checks every run of the agent", "remove it, and give the step a verify command")(d, entry))
		} else if level := entry.Value.Value; (entry.Key == "level" || !f.IsObject()) && !entry.Off() && level != "none" && level != "auto" {
			d.problems.Warnf(f.Pos, "the level of %s has no effect here: work is checked by a step's verify command", f.Key)
		}
	}
	return problems.Err()
}

func setAllowedAgents(d *definition, f source.Field) error {
	names, err := f.List()
	d.AllowedAgents = nil
	if !f.Off() {
		d.AllowedAgents = new(append([]string{}, names...))
	}
	return err
}

func setNesting(d *definition, f source.Field) (err error) {
	d.denials = slices.DeleteFunc(d.denials, func(entry denial) bool { return entry.pos == d.nestingPos && entry.tool == "subagent" })
	d.nestingPos = f.Pos
	d.mayNest, err = f.Bool()
	if !d.mayNest {
		d.deny(f.Pos, "subagent")
	}
	return err
}

func setGlobalContext(d *definition, f source.Field) error {
	on, err := f.Bool()
	d.NoGlobalContext = !on
	return err
}
