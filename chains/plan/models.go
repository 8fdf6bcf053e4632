package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime/pi"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// chooseModels sets the step's models: of the first choice and the fallbacks, those that can be used.
func (p *Planner) chooseModels(resolved *ResolvedStep, step *chains.Step, options trail.Options) error {
	if err := p.models.CheckProvider(resolved.Agent.DefaultProvider); err != nil {
		resolved.Warnings = append(resolved.Warnings, fmt.Sprintf("defaultProvider has no effect: %v", err))
	}
	first := resolved.Agent.Model
	if step.Model == "" && options.Model == "" {
		first = p.ownModel(resolved)
	}
	if first == "" || first == "inherit" {
		first = p.inheritedModel(resolved.Agent, options.DefaultModel)
	}
	names := append([]string{first}, resolved.Agent.FallbackModels...)
	// A thinking level set for the run or the step beats one in the name of the agent's model.
	overrideLevel := options.Thinking != "" || step.Thinking != "" && step.Model == "" && options.Model == ""
	if options.Model != "" {
		names = []string{options.Model}
	}
	thinking, err := models.ParseThinking(cmp.Or(options.Thinking, resolved.Agent.Thinking, p.settings.DefaultThinking))
	if err != nil {
		return err
	}
	if options.Thinking == "" && step.Thinking == "" && (resolved.Agent.Thinking == "" || resolved.Agent.Scope == agents.Builtin) {
		thinking = p.lowerThinking(thinking)
	}
	named := options.Model != "" || step.Model != "" && step.Model != "inherit"
	var refusals []error
	for i, name := range names {
		choice, err := p.resolveModel(resolved.Agent, name, thinking)
		if err == nil && overrideLevel {
			choice, err = p.models.Resolve(choice.String(), thinking)
		}
		if err == nil && choice.Subscription {
			err = canUseLogin(resolved, choice)
		}
		if err == nil {
			_, suffix := cutThinking(name)
			if overrideLevel {
				suffix = ""
			}
			// A fallback is held to the rules as strictly as a named model, since the step can do without it.
			forbidden := p.checkRules(resolved, choice, named || i > 0, options)
			err = cmp.Or(forbidden, p.checkThinking(resolved.Agent.Name, cmp.Or(suffix, thinking), choice.Thinking))
			if err != nil && i == 0 {
				return err
			}
		}
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		resolved.Models = append(resolved.Models, choice)
	}
	if len(resolved.Models) == 0 {
		return errors.Join(refusals...)
	}
	for _, refusal := range refusals {
		resolved.Warnings = append(resolved.Warnings, fmt.Sprintf("%s runs on %s: %v", resolved.Agent.Name, resolved.Models[0], refusal))
	}
	return nil
}

// canUseLogin fails unless the step can go through Pi, which holds the login.
func canUseLogin(resolved *ResolvedStep, choice models.Choice) error {
	_, err := pi.Find()
	if resolved.Agent.Runtime == "native" || len(resolved.Models) > 0 && !resolved.Models[0].Subscription && !resolved.Agent.NeedsPi() {
		err = errors.New("this step runs natively")
	}
	if err != nil {
		return fmt.Errorf("%s needs a subscription login, which only Pi can use: %w", choice, err)
	}
	return nil
}

// checkRules fails if the settings forbid a step the model, and notes the rules that only warn.
func (p *Planner) checkRules(resolved *ResolvedStep, choice models.Choice, asked bool, options trail.Options) error {
	agent := resolved.Agent.Name
	fits := func(pattern string) bool {
		return source.Wildcard(pattern, choice.String()) || source.Wildcard(pattern, choice.String()+":"+string(choice.Thinking))
	}
	for _, rule := range p.settings.Limits.Models {
		if rule.Agent != "" && rule.Agent != agent {
			continue
		}
		allowed := len(rule.Allow) == 0 || slices.ContainsFunc(p.allowedModels(rule, options), fits)
		if allowed && !slices.ContainsFunc(rule.Deny, fits) {
			continue
		}
		wayOut := "choose another model"
		if !allowed {
			wayOut = "choose a model that fits " + strings.Join(rule.Allow, ", ")
		}
		err := fmt.Errorf("%s (%s) does not allow %s for %s; %s, or change the rule", rule.Key, rule.Pos, choice, agent, wayOut)
		if rule.Refuses == settings.RefusesAll || rule.Refuses == settings.RefusesAsked && asked {
			return err
		}
		resolved.Warnings = append(resolved.Warnings, err.Error())
	}
	return nil
}

// allowedModels expands "inherit" and "scoped". In the user's rule they mean
// the user's own defaults: a project could otherwise allow itself any model.
func (p *Planner) allowedModels(rule settings.ModelRule, options trail.Options) []string {
	defaults := p.settings.ModelDefaults()
	name := ""
	if own := p.settings.UserModels; rule.FromUser {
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
			if inherited, err := p.models.Resolve(cmp.Or(options.DefaultModel, name), ""); err == nil {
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
func (p *Planner) lowerThinking(level models.Thinking) models.Thinking {
	for _, limit := range p.settings.Limits.Thinking {
		if most := models.Thinking(limit.Level); thinkingRank(cmp.Or(level, models.Medium)) > thinkingRank(most) {
			level = most
		}
	}
	return level
}

// checkThinking fails if one of the levels is above maxThinking.
func (p *Planner) checkThinking(agent string, levels ...models.Thinking) error {
	for _, limit := range p.settings.Limits.Thinking {
		for _, level := range levels {
			if thinkingRank(level) > thinkingRank(models.Thinking(limit.Level)) {
				return fmt.Errorf("%s would think at level %s, above maxThinking (%s), which is %s; choose a lower level or another model, or change the rule",
					agent, level, limit.Pos, limit.Level)
			}
		}
	}
	return nil
}
