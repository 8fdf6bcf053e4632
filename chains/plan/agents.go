package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/toolcall"
	"gitbaton/chains/trail"
)

// CheckAgents tries each agent as a run would, and names those that cannot start or
// would lack a tool. These are warnings, since another machine may have what is missing.
func (p *Planner) CheckAgents() (problems source.Problems) {
	_, noDefault := p.ResolveStep(&chains.Step{}, &agents.Agent{}, trail.Options{})
	waiting := 0
	for _, listing := range p.agents.All() {
		agent, err := p.agents.Get(listing.Name)
		if err != nil {
			continue // it is disabled, or its file's errors say why
		}
		resolved, err := p.ResolveStep(&chains.Step{Agent: agent.Name}, agent, trail.Options{})
		switch {
		case agent.Name == "sh":
			problems.Warnf(listing.Pos("name"), "sh cannot start: a step of that name runs a command; give the agent another")
		case err != nil && noDefault != nil && err.Error() == noDefault.Error():
			waiting++
		case err != nil:
			problems.Warnf(listing.Pos("model"), "%s cannot start: %v", agent.Name, err)
		}
		lacking := p.lackingTools(resolved.Agent, agent.NeedsPi())
		if len(lacking) > 0 {
			problems.Warnf(listing.Pos("tools"), "%s goes without %s, which nothing here provides", agent.Name, strings.Join(lacking, ", "))
		}
		for _, warning := range p.agents.SkillWarnings(agent) {
			problems.Warnf(listing.Pos("skills"), "%s", warning)
		}
		for _, warning := range resolved.Warnings {
			if !slices.ContainsFunc(lacking, func(name string) bool { return warning == LackWarning(name) }) {
				problems.Warnf(listing.Pos("model"), "%s", warning)
			}
		}
	}
	if waiting > 0 {
		problems.Warnf(source.Pos{}, "the agents that use the default model cannot start: %v", noDefault)
	}
	return problems
}

// checkDisplaced warns where a chain's author may have meant a builtin. One who runs an agent alone means their own.
func (p *Planner) checkDisplaced(chain *chains.Chain, agent *agents.Agent) (problems source.Problems) {
	if chain.Saved && p.agents.Displaces(agent) {
		problems.Warnf(source.Pos{File: agent.Source}, "in this chain it takes the place of the builtin %s, without that one's handoffs; "+
			"for the builtin, give this agent another name", agent.Name)
	}
	return problems
}

// lackingTools returns those of an agent's tools that nothing provides. An extension may provide any name.
func (p *Planner) lackingTools(agent *agents.Agent, hasExtensions bool) []string {
	return slices.DeleteFunc(slices.Clone(agent.Tools), func(name string) bool {
		if strings.HasPrefix(name, "mcp:") {
			servers, err := p.MCP()
			return err != nil || servers.Has(name) // a broken file refuses the step
		}
		return hasExtensions || tools.Provides(name) || slices.Contains([]string{SupervisorTool, toolcall.Name, StructuredTool}, name)
	})
}

// LackWarning says that nothing provides a tool.
func LackWarning(tool string) string {
	return fmt.Sprintf("nothing provides the tool %q; agents go without it", tool)
}

// ownModel returns the name that an agent's own model has here.
func (p *Planner) ownModel(resolved *ResolvedStep) string {
	agent := resolved.Agent
	if !agent.ForClaude || agent.Runtime != "" {
		return agent.Model
	}
	// To Claude Code "sonnet" is a size of whatever provider it is set up for.
	if _, err := p.resolveModel(agent, agent.Model, ""); errors.Is(err, models.ErrNoFamily) {
		resolved.Warnings = append(resolved.Warnings, fmt.Sprintf("%s runs on the default model: no provider that is set up has %s", agent.Name, agent.Model))
		return ""
	}
	return agent.Model
}
