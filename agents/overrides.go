package agents

import (
	"maps"
	"path/filepath"
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// override replaces the agent's fields with those of the settings, which come
// lowest priority first.
func (d *definition) override(s *settings.Settings, overrides []source.Field) {
	inFile := maps.Clone(d.origins)
	for _, f := range overrides {
		known, ok := findField(f.Key)
		switch {
		case ok && known.override == fixed:
			d.problems.Warnf(f.Pos, "%s cannot be overridden; set it in an agent's file", known.name)
		case !ok, known.override == narrows: // left to restrict
		case d.Private() && known.override&narrows != 0 && !d.cannotDisable(known):
			if d.widenedBy(known, f) {
				d.problems.Warnf(f.Pos, "%s can only take away from what %s has", known.name, d.Name)
			}
		case d.Private() && !slices.Contains([]string{"model", "defaultProvider", "fallbackModels", "thinking"}, known.name):
			d.problems.Warnf(f.Pos, "%s is ignored: only the model, fallbackModels and thinking of %s can be overridden", known.name, d.Name)
		case known.name == "tools" && readLimit(known, f).switchesTools: // it only names those to take away
		case known.override&narrows != 0 && !filepath.IsAbs(f.File) && d.userBounds(s, known.name, inFile):
			if d.widenedBy(known, f) {
				d.problems.Warnf(f.Pos, "%s can only take away: a project does not loosen what your own files give %s", known.name, d.Name)
			}
		default:
			d.set(known, f)
		}
	}
}

// userBounds tells whether the user's own files decide how far a field may go.
func (d *definition) userBounds(s *settings.Settings, field string, inFile map[string]source.Pos) bool {
	if field == "allowNestedSubagents" && d.userSets(s, "tools") {
		return true
	}
	return d.Scope == User && inFile[field] != source.Pos{}
}

// widenedBy tells whether an override asks for something that the agent lacks.
func (d *definition) widenedBy(known field, f source.Field) bool {
	replaced, narrowed := newDefinition(d.Agent), newDefinition(d.Agent)
	replaced.set(known, f)
	narrowed.narrow(readLimit(known, f))
	replaced.Tools, narrowed.Tools = slices.Sorted(slices.Values(replaced.Tools)), slices.Sorted(slices.Values(narrowed.Tools))
	return replaced.mayNest && !d.Has("subagent") || replaced.Hash() != narrowed.Hash()
}

// inherit gives the agent the defaults of the settings for what it leaves unset.
func (d *definition) inherit(s *settings.Subagents) {
	// Claude Code and Codex have models of their own, and no extensions.
	ownProgram := d.Runtime == "claude" || d.Runtime == "codex"
	if model := s.DefaultModel; !d.sets("model") && d.Model == "" && model != "" && model != "inherit" && !ownProgram {
		d.Model, d.origins["model"] = model, s.DefaultModelPos
	}
	if s.DefaultProvider.Value != nil && !d.sets("defaultProvider") {
		d.set(fieldOf("defaultProvider"), s.DefaultProvider)
	}
	if s.DefaultThinking.Value != nil && d.Thinking == "" && (d.Scope != Builtin || !s.DisableThinking) {
		d.set(fieldOf("thinking"), s.DefaultThinking)
	}
	if s.Fork && !d.Private() { // as in pi-subagents it beats the file; an override to fresh still restricts
		d.DefaultContext = Fork
	}
	for _, f := range s.DefaultExtensions {
		if !d.sets(f.Key) && !d.Private() && (d.Runtime == "" || d.Runtime == "pi") {
			names, _ := f.List() // the settings have checked it
			d.addExtensions(f.Key, names, f.Pos)
		}
	}
}

// warnOfLostTools says which of the tools that an override lists another one withholds.
func (d *definition) warnOfLostTools(overrides []source.Field) {
	for _, f := range overrides {
		known := fieldOf(f.Key)
		if known.name != "tools" || d.Private() || !filepath.IsAbs(f.File) && d.Scope == User {
			continue
		}
		limit := readLimit(known, f)
		lost := slices.DeleteFunc(slices.Clone(limit.Tools), func(tool string) bool { return d.Has(tool) || d.Excludes(tool) })
		if len(lost) > 0 && !limit.switchesTools && !limit.Unrestricted() {
			d.problems.Warnf(f.Pos, "%s goes without %q: it has only the tools that all of its overrides list", d.Name, lost)
		}
	}
}
