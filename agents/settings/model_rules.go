package settings

import (
	"cmp"
	"strings"

	"gitbaton/agents/source"
)

// ModelRule bounds the models that agents run on: a modelScope, or one of the
// watchdog's roleModels.
type ModelRule struct {
	source.Pos
	Key string
	// Agent is the one that it binds, or "" for all.
	Agent string
	// Allow, unless empty, and Deny hold patterns of provider/id. In Allow,
	// "inherit" is the default model and "scoped" is Pi's enabledModels.
	Allow, Deny []string
	Refuses     Strictness
	// FromUser is set if the user's own file has it.
	FromUser bool
}

// Strictness says which models a rule refuses. Of the others that break it, it warns.
type Strictness int

// The degrees of Strictness.
const (
	RefusesNone  Strictness = iota
	RefusesAsked            // a model that the run or the step names
	RefusesAll
)

// ThinkingLimit is a maxThinking.
type ThinkingLimit struct {
	source.Pos
	Level string
}

// ModelDefaults are Pi's choice of models, as of one settings file.
type ModelDefaults struct {
	Provider, Model string
	Enabled         []string
}

// modelScope is the key of that name, or its entry for one agent.
type modelScope struct {
	pos             source.Pos
	agent           string
	enforce, strict *bool
	allow           []string
}

func (l *loader) scopeReaders(s *modelScope) readers {
	return readers{
		"enforce": func(m source.Field) { s.enforce = new(l.flag(m)) },
		"strict":  func(m source.Field) { s.strict = new(l.flag(m)) },
		"allow": func(m source.Field) {
			s.allow = l.list(m)
			if len(s.allow) == 0 {
				l.problems.Errorf(m.Pos, `allow needs at least one pattern, such as "openai/gpt-5*"`)
			}
		},
	}
}

func (l *loader) readModelScope(parent source.Field) {
	all := &modelScope{pos: parent.Pos}
	scopes := []*modelScope{all}
	known := l.scopeReaders(all)
	known["agents"] = func(m source.Field) {
		for _, agent := range l.members(m) {
			one := &modelScope{pos: agent.Pos, agent: strings.TrimSpace(agent.Key)}
			l.readKeys(agent, l.scopeReaders(one))
			scopes = append(scopes, one)
		}
	}
	l.readKeys(parent, known)
	listed := false
	for _, s := range scopes {
		listed = listed || len(s.allow) > 0
		if len(s.allow) == 0 || !*cmp.Or(s.enforce, all.enforce, new(false)) {
			continue
		}
		rule := ModelRule{Pos: s.pos, Key: "modelScope", Agent: s.agent, Allow: s.allow, Refuses: RefusesAsked, FromUser: !l.inProject()}
		if *cmp.Or(s.strict, all.strict, new(false)) {
			rule.Refuses = RefusesAll
		}
		l.settings.Limits.Models = append(l.settings.Limits.Models, rule)
	}
	if all.enforce != nil && *all.enforce && !listed {
		l.problems.Errorf(parent.Pos, `modelScope is enforced but allows nothing; add "allow" with the models that may be used`)
	}
}

// readWatchdog reads the rules for launches. The reviews that a watchdog makes forbid nothing.
func (l *loader) readWatchdog(parent source.Field) {
	others := l.readKnown(parent, readers{
		"rules": l.readRoleModels,
		"enabled": func(m source.Field) {
			if l.flag(m) {
				l.problems.Warnf(m.Pos, "no watchdog reviews steps here; `git baton review` checks a change")
			}
		},
	})
	for _, m := range others {
		if source.Misspelt(m.Key, []string{"rules", "roleModels"}) != "" {
			l.problems.Unknown(m.Pos, m.Key, `; roleModels belongs under "rules"`, true)
		}
	}
}

func (l *loader) readRoleModels(parent source.Field) {
	var rules []ModelRule
	refuses := RefusesNone
	l.readKeys(parent, readers{
		"action": func(m source.Field) {
			if l.choice(m, "warn", "block") == "block" {
				refuses = RefusesAll
			}
		},
		"roleModels": func(m source.Field) {
			for _, agent := range l.members(m) {
				rule := ModelRule{Pos: agent.Pos, Key: m.Key, Agent: agent.Key, FromUser: !l.inProject()}
				l.readKeys(agent, readers{
					"allow": func(m source.Field) { rule.Allow = l.list(m) },
					"deny":  func(m source.Field) { rule.Deny = l.list(m) },
					"note":  ignoreKey,
				})
				rules = append(rules, rule)
			}
		},
	})
	for _, rule := range rules {
		rule.Refuses = refuses
		l.settings.Limits.Models = append(l.settings.Limits.Models, rule)
	}
}

func (l *loader) readMaxThinking(m source.Field) {
	l.settings.Limits.Thinking = append(l.settings.Limits.Thinking, ThinkingLimit{Pos: m.Pos, Level: l.thinking(m)})
}

func (l *loader) thinking(m source.Field) string {
	return l.choice(m, "off", "minimal", "low", "medium", "high", "xhigh", "max")
}

// ModelDefaults returns the defaults in force.
func (s *Settings) ModelDefaults() ModelDefaults {
	return ModelDefaults{Provider: s.DefaultProvider, Model: s.DefaultModel, Enabled: s.enabledModels}
}
