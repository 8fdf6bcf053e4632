package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains/trail"
)

// breach is a rule that a model breaks.
type breach struct {
	error
	refuses settings.Strictness
}

// breaches returns the rules that forbid the agent a model.
func (e *Engine) breaches(agent string, choice models.Choice, options trail.Options) []breach {
	fits := func(pattern string) bool {
		return source.Wildcard(pattern, choice.String()) || source.Wildcard(pattern, choice.String()+":"+string(choice.Thinking))
	}
	var found []breach
	for _, rule := range e.Settings.Limits.Models {
		if rule.Agent != "" && rule.Agent != agent {
			continue
		}
		allowed := len(rule.Allow) == 0 || slices.ContainsFunc(e.allowedModels(rule, options), fits)
		if allowed && !slices.ContainsFunc(rule.Deny, fits) {
			continue
		}
		wayOut := "choose another model"
		if !allowed {
			wayOut = "choose a model that fits " + strings.Join(rule.Allow, ", ")
		}
		err := fmt.Errorf("%s (%s) does not allow %s for %s; %s, or change the rule", rule.Key, rule.Pos, choice, agent, wayOut)
		found = append(found, breach{err, rule.Refuses})
	}
	return found
}

// allowedModels expands "inherit" and "scoped". In the user's rule they mean
// the user's own defaults: a project could otherwise allow itself any model.
func (e *Engine) allowedModels(rule settings.ModelRule, options trail.Options) []string {
	defaults := e.Settings.ModelDefaults()
	name := ""
	if own := e.Settings.UserModels; rule.FromUser {
		if own.Provider != defaults.Provider || own.Model != defaults.Model {
			name = strings.TrimPrefix(own.Provider+"/"+strings.TrimPrefix(own.Model, own.Provider+"/"), "/")
			name = cmp.Or(name, "/") // the user has no default, and this names no model
		}
		defaults = own
	}
	var patterns []string
	for _, pattern := range rule.Allow {
		switch {
		case pattern == "scoped" && len(defaults.Enabled) > 0:
			for _, enabled := range defaults.Enabled {
				enabled, _ = cutThinking(enabled)
				patterns = append(patterns, enabled, "*/"+enabled)
			}
		case pattern == "scoped" || pattern == "inherit":
			if inherited, err := e.Models.Resolve(cmp.Or(options.DefaultModel, name), ""); err == nil {
				patterns = append(patterns, inherited.String())
			}
		default:
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// cutThinking splits "model:level".
func cutThinking(name string) (string, models.Thinking) {
	at := strings.LastIndex(name, ":")
	if level, err := models.ParseThinking(name[at+1:]); at >= 0 && err == nil {
		return name[:at], level
	}
	return name, ""
}

func thinkingRank(level models.Thinking) int {
	return slices.Index([]models.Thinking{models.Off, models.Minimal, models.Low, models.Medium, models.High, models.XHigh, models.Max}, level)
}

// lowerThinking brings a level that is only a default down to maxThinking. With
// no level a provider chooses, which for most is medium.
func (e *Engine) lowerThinking(level models.Thinking) models.Thinking {
	for _, limit := range e.Settings.Limits.Thinking {
		if most := models.Thinking(limit.Level); thinkingRank(cmp.Or(level, models.Medium)) > thinkingRank(most) {
			level = most
		}
	}
	return level
}

// checkThinking fails if one of the levels is above maxThinking.
func (e *Engine) checkThinking(agent string, levels ...models.Thinking) error {
	for _, limit := range e.Settings.Limits.Thinking {
		for _, level := range levels {
			if thinkingRank(level) > thinkingRank(models.Thinking(limit.Level)) {
				return fmt.Errorf("%s would think at level %s, above maxThinking (%s), which is %s; choose a lower level or another model, or change the rule",
					agent, level, limit.Pos, limit.Level)
			}
		}
	}
	return nil
}

// permit fails if the settings forbid a role the model, and notes the rules that only warn.
func (e *Engine) permit(role *Role, choice models.Choice, asked bool, options trail.Options) error {
	for _, breach := range e.breaches(role.Agent.Name, choice, options) {
		if breach.refuses == settings.RefusesAll || breach.refuses == settings.RefusesAsked && asked {
			return breach.error
		}
		role.Warnings = append(role.Warnings, breach.Error())
	}
	return nil
}
