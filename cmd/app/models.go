package app

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/models/catalogue"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// ModelList is the models that can be used, and the one that each agent gets.
type ModelList struct {
	Default string          `json:"default,omitempty"`
	Models  []models.Model  `json:"models"`
	Agents  []ResolvedAgent `json:"agents"`
	// Catalogue is the edition of the list, and Warning says why a refreshed one is not used.
	Catalogue catalogue.Edition `json:"catalogue"`
	Warning   string            `json:"warning,omitempty"`
	// Unusable says why, if there is no model at all.
	Unusable error `json:"-"`
}

// Models lists the models whose names hold all the words.
func (a *App) Models(words []string) (ModelList, error) {
	s, err := a.Settings()
	if err != nil {
		return ModelList{}, err
	}
	repo, _ := a.Repo() // outside a checkout, the user's own agents are listed
	e, err := engine.Open(repo, s)
	if err != nil {
		return ModelList{}, err
	}
	list := ModelList{Models: []models.Model{}, Agents: ResolveAgents(e)}
	list.Catalogue, err = e.Models.Catalogue()
	if err != nil {
		list.Warning = "the refreshed catalogue is not used: " + err.Error()
	}
	usable := e.Models.Usable()
	for _, model := range usable {
		lacks := func(word string) bool {
			return !strings.Contains(strings.ToLower(model.String()), strings.ToLower(word))
		}
		if !slices.ContainsFunc(words, lacks) {
			list.Models = append(list.Models, model)
		}
	}
	choice, err := e.Models.Resolve(s.Subagents.DefaultModel, "")
	if err == nil {
		list.Default = choice.String()
	} else if len(usable) == 0 {
		list.Unusable = err
	}
	return list, nil
}

// ResolvedAgent is how an agent would run if a step named it with no options.
type ResolvedAgent struct {
	Agent     string   `json:"agent"`
	Model     string   `json:"model,omitempty"`
	Thinking  string   `json:"thinking,omitempty"`
	Fallbacks []string `json:"fallbacks,omitempty"`
	Runtime   string   `json:"runtime,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	// Error says why it cannot run.
	Error string `json:"error,omitempty"`
}

// ResolveAgents resolves each agent that is neither disabled nor broken.
func ResolveAgents(e *engine.Engine) []ResolvedAgent {
	all := []ResolvedAgent{}
	for _, name := range e.Agents.Names() {
		agent, err := e.Agents.Get(name)
		if err != nil {
			continue
		}
		step, err := e.Planner.ResolveStep(&chains.Step{Agent: name}, agent, trail.Options{})
		resolved := ResolvedAgent{Agent: name, Runtime: "native", Warnings: step.Warnings}
		if step.Runtime != nil {
			resolved.Runtime = step.Runtime.Name()
		}
		if err != nil {
			resolved.Error = err.Error()
		}
		for i, choice := range step.Models {
			if i == 0 {
				resolved.Model, resolved.Thinking = choice.String(), string(choice.Thinking)
			} else {
				resolved.Fallbacks = append(resolved.Fallbacks, choice.String())
			}
		}
		all = append(all, resolved)
	}
	return all
}

// RefreshModels fetches the newest catalogue of models to the user's machine.
func (a *App) RefreshModels(ctx context.Context) (catalogue.Update, error) {
	registry, err := userModels()
	if err != nil {
		return catalogue.Update{}, err
	}
	update, err := registry.Refresh(ctx)
	if err != nil {
		return update, fmt.Errorf("the catalogue stays as it was: %w", err)
	}
	return update, nil
}
