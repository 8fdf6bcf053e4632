package plan

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/claude"
	"gitbaton/agents/runtime/codex"
	"gitbaton/agents/runtime/program"
)

// inheritedModel returns the name of the model for an agent that names none.
// One that names a program inherits only a model which that can serve.
func (p *Planner) inheritedModel(agent *agents.Agent, name string) string {
	if named, ok := p.models.Program(agent.Runtime); ok {
		if choice, err := p.models.Resolve(name, ""); name == "" && err == nil && choice.Program == agent.Runtime {
			return choice.String()
		}
		name, _ = named.Own(name)
	}
	return name
}

// resolveModel finds the model that a name means for an agent, and fails if the agent's runtime cannot serve it.
func (p *Planner) resolveModel(agent *agents.Agent, name string, thinking models.Thinking) (choice models.Choice, err error) {
	if named, ok := p.models.Program(agent.Runtime); ok {
		if name, err = named.Own(name); err != nil {
			return choice, fmt.Errorf("the agent %s has runtime: %s, and %w", agent.Name, agent.Runtime, err)
		}
	} else {
		name = p.models.Prefer(agent.DefaultProvider, name)
	}
	choice, err = p.models.Resolve(name, thinking)
	if serving, ok := p.models.Program(choice.Program); ok && (agent.NeedsPi() || agent.Runtime == "native") {
		return choice, fmt.Errorf("only %s serves %s, but the agent %s needs another runtime; give it a provider's model", serving.Title, choice, agent.Name)
	}
	return choice, err
}

// withPrograms returns the runtime for some models: a program for each that has one, and usual for the rest.
func (p *Planner) withPrograms(usual runtime.Runtime, choices []models.Choice) runtime.Runtime {
	if !slices.ContainsFunc(choices, func(choice models.Choice) bool { return choice.Program != "" }) {
		return usual
	}
	drivers := map[string]program.Driver{models.ClaudeCode: claude.Driver{}, models.Codex: codex.Driver{}}
	all := byModel{first: choices[0].Program, runtimes: map[string]runtime.Runtime{"": usual}}
	for _, serving := range p.models.Programs() {
		all.runtimes[serving.Runtime] = program.Runtime{Program: serving, Driver: drivers[serving.Runtime]}
	}
	return all
}

// byModel lets a step fall back from one runtime to another. Its keys are those of [models.Model.Program].
type byModel struct {
	first    string
	runtimes map[string]runtime.Runtime
}

func (b byModel) Name() string { return b.runtimes[b.first].Name() }

func (b byModel) HostsExtensions() bool { return b.runtimes[""].HostsExtensions() }

func (b byModel) Check(agent *agents.Agent, projectDir string) error {
	return b.runtimes[b.first].Check(agent, projectDir)
}

func (b byModel) Advance(ctx context.Context, c *runtime.Conversation, choice models.Choice) (bool, error) {
	return b.runtimes[choice.Program].Advance(ctx, c, choice)
}
