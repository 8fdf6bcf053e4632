package agents

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
)

// restrict applies the restricting fields among overrides. Unlike other fields
// they all hold, whatever the agent's file or a later one says, so that a
// project's never loosens the user's.
func (d *definition) restrict(overrides []source.Field) {
	for _, f := range overrides {
		known, ok := findField(f.Key)
		if !ok {
			d.unknown(f)
		} else if known.override&narrows != 0 && !d.cannotDisable(known) {
			d.narrow(readLimit(known, f))
		}
	}
	for _, allowed := range d.allowOnly {
		d.Tools = slices.DeleteFunc(slices.Clone(d.Tools), func(tool string) bool { return !matchesTool(allowed, tool) })
		d.ExtensionTools = false
		if !matchesTool(allowed, "read") {
			d.deny(source.Pos{}, "read") // or its skills would bring it back
		}
	}
	d.applyDenials()
}

// cannotDisable tells whether the field would disable one of git-baton's own agents.
func (d *definition) cannotDisable(f field) bool { return d.Private() && f.name == "disabled" }

// readLimit reads one field of an override into an empty definition, for narrow.
func readLimit(known field, f source.Field) *definition {
	limit := newDefinition(Agent{})
	limit.set(known, f)
	return limit
}

// narrow takes from d whatever limit does not allow.
func (d *definition) narrow(limit *definition) {
	before := d.Hash()
	if limit.sets("tools") {
		// One who lists the tools and also allows nesting means both.
		if d.mayNest && (d.nestingPos.File == limit.origins["tools"].File || filepath.IsAbs(d.nestingPos.File)) {
			limit.Tools = append(limit.Tools, "subagent")
		}
		if !limit.switchesTools { // which has only denials
			d.Tools, d.ExtensionTools = sharedTools(d.Tools, slices.Concat(limit.Tools, limit.renamed)), d.ExtensionTools && limit.Unrestricted()
		}
	}
	if limit.sets("skills") && len(limit.Skills) == 0 {
		d.Skills = nil
	}
	if limit.sets("defaultReads") && len(limit.DefaultReads) == 0 {
		d.DefaultReads = nil
	}
	if limit.DefaultContext == Fresh {
		d.DefaultContext = Fresh
	}
	d.InheritProjectContext = d.InheritProjectContext && (limit.InheritProjectContext || !limit.sets("inheritProjectContext"))
	d.InheritSkills = d.InheritSkills && (limit.InheritSkills || !limit.sets("inheritSkills"))
	d.tighten(&limit.Agent)
	d.denials = append(d.denials, limit.denials...)
	d.allowOnly = append(d.allowOnly, limit.allowOnly...)
	d.problems = append(d.problems, limit.problems...)
	if limit.Runtime != "" {
		d.problems.Errorf(limit.origins["runner"], "runner cannot be overridden; set it in an agent's file")
	}
	if d.Hash() != before || limit.disabled || len(limit.denials) > 0 {
		maps.Copy(d.origins, limit.origins)
	}
	d.disabled = d.disabled || limit.disabled
}

// tighten gives the agent the stricter of each limit that both it and other can have.
func (a *Agent) tighten(other *Agent) {
	a.NoGlobalContext = a.NoGlobalContext || other.NoGlobalContext
	a.ReadOnly = a.ReadOnly || other.ReadOnly
	a.TimeoutMs = lowerLimit(a.TimeoutMs, other.TimeoutMs)
	a.ToolTimeoutMs = lowerLimit(a.ToolTimeoutMs, other.ToolTimeoutMs)
	a.ToolBudget = a.ToolBudget.Stricter(other.ToolBudget)
	if other.AllowedAgents != nil {
		a.AllowedAgents = new(slices.DeleteFunc(slices.Clone(*other.AllowedAgents), func(name string) bool { return !a.MayStart(name) }))
	}
	if depth := other.MaxSubagentDepth; depth != nil && (a.MaxSubagentDepth == nil || *depth < *a.MaxSubagentDepth) {
		a.MaxSubagentDepth = depth
	}
	if turns := other.TurnBudget; turns != nil && (a.TurnBudget == nil || turns.MaxTurns < a.TurnBudget.MaxTurns) {
		a.TurnBudget = turns
	}
}

// lowerLimit returns the lower of two limits, of which 0 is none.
func lowerLimit(a, b int) int { return cmp.Or(min(a, b), a, b) }

func containsAll(list, others []string) bool {
	return !slices.ContainsFunc(others, func(name string) bool { return !slices.Contains(list, name) })
}

// sharedTools returns what both lists grant. A server grants each of its tools.
func sharedTools(a, b []string) []string {
	shared := []string{}
	grants := func(list []string, tool string) bool {
		server, _, _ := strings.Cut(tool, "/")
		return slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(name, tool) || strings.EqualFold(name, server) })
	}
	for _, tool := range slices.Concat(a, b) {
		if grants(a, tool) && grants(b, tool) && !slices.Contains(shared, tool) {
			shared = append(shared, tool)
		}
	}
	return shared
}

// Restrict returns the agent as it may run now on the providers, or why it may
// not. One from a run's record is held to today's restrictions too.
func (s *Set) Restrict(a *Agent, providers []string) (*Agent, error) {
	today := cmp.Or(s.For(a.Scope).byName[a.Name], &definition{})
	d := newDefinition(*a)
	d.mayNest, d.nestingPos, d.OwnExtensions = today.mayNest, today.nestingPos, today.OwnExtensions
	for _, tool := range today.ExcludeTools {
		if !slices.Contains(d.ExcludeTools, tool) {
			d.deny(today.pos("excludeTools"), tool)
		}
	}
	d.tighten(&Agent{AllowedAgents: today.AllowedAgents, NoGlobalContext: today.NoGlobalContext})
	d.applyDefaults(&s.settings.Limits, today)
	overrides := s.settings.Subagents.Overrides[a.Name]
	for _, provider := range providers {
		overrides = slices.Concat(overrides, s.settings.Subagents.ProviderOverrides[provider][a.Name])
	}
	d.restrict(overrides)
	d.GrantSkillReading()
	d.problems = append(d.problems, s.misspeltOverrides(a.Name)...)
	if d.disabled {
		return nil, disabledError(a.Name, d.origins["disabled"])
	}
	return &d.Agent, d.problems.Err()
}

// applyDefaults applies the limits that the settings give every agent. Only the
// user's own definition of one can choose otherwise.
func (d *definition) applyDefaults(limits *settings.Limits, today *definition) {
	for _, switched := range limits.DefaultToolsOff {
		if d.Unrestricted() {
			d.deny(source.Pos{}, switched)
		}
	}
	for _, f := range limits.AgentDefaults {
		known := fieldOf(f.Key)
		limit := readLimit(known, f)
		switch {
		case today.Source != d.Source || !today.setByUser(known.name):
		case known.name == "permission" && today.Scope != User:
		case known.name == "permission":
			limit.denials = slices.DeleteFunc(limit.denials, func(entry denial) bool { return slices.Contains(today.permitted, entry.tool) })
		case known.name != "excludeTools":
			continue
		}
		d.narrow(limit)
	}
}

// setByUser tells whether a field has its value from one of the user's own files.
func (d *definition) setByUser(field string) bool {
	file := d.origins[field].File
	return filepath.IsAbs(file) && (file != d.Source || d.Scope == User)
}

// userSets tells whether any of the user's own files gives the agent a field,
// even if another file has narrowed it since.
func (d *definition) userSets(s *settings.Settings, field string) bool {
	return slices.ContainsFunc(slices.Concat(d.ownFields, s.Overrides(d.Name), s.Limits.AgentDefaults), func(f source.Field) bool {
		return filepath.IsAbs(f.File) && fieldOf(f.Key).name == field
	})
}

// UserSets tells whether any of the user's own files gives an agent a field.
func (s *Set) UserSets(name, field string) bool {
	return s.Known(name) && s.find(name).userSets(s.settings, field)
}

// misspeltOverrides finds the restrictions that the settings put on an agent that
// does not exist, under a name that is a typo for this one's.
func (s *Set) misspeltOverrides(name string) source.Problems {
	restricted := map[string]source.Pos{}
	for _, rule := range s.settings.Limits.Models {
		restricted[rule.Agent] = rule.Pos
	}
	overrides := s.settings.Subagents.Overrides
	for other, fields := range overrides {
		for _, f := range fields {
			if s.byName[other] == nil && source.Restricts(f.Key, restrictingKeys()) {
				restricted[other] = f.Pos
			}
		}
	}
	var problems source.Problems
	_, addressed := overrides[name]
	for _, other := range slices.Sorted(maps.Keys(restricted)) {
		if named := s.find(other); named != nil && named.Name == name && other != name {
			problems.Errorf(restricted[other], "%q is only an alias, so this would not restrict %s; use that name", other, name)
		} else if !addressed && other != "" && !s.Known(other) && !s.Hidden(other) && source.Misspelt(other, []string{name}) != "" {
			problems.Errorf(restricted[other], "no agent is named %q, so this would not restrict %s; correct the name, or if it is right, add %[2]q: {} to agentOverrides", other, name)
		}
	}
	return problems
}
