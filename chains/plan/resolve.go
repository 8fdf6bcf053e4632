package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/runtime/pi"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
)

// The tools that a step provides itself, besides those of its workspace.
const (
	SupervisorTool = "contact_supervisor"
	StructuredTool = "structured_output"
)

// ResolvedStep is how a step is carried out: by which agent, on which models and runtime.
type ResolvedStep struct {
	// Agent has the step's options applied.
	Agent *agents.Agent
	// Models is the first choice and then the fallbacks, all of them servable.
	Models    []models.Choice
	Runtime   runtime.Runtime
	Warnings  []string
	Approvals []settings.Approval

	// restricted is the agent as the settings leave it, before the step's options.
	restricted *agents.Agent
}

// ResolveStep decides how an agent's step is carried out, or says why it cannot run.
func (p *Planner) ResolveStep(step *chains.Step, agent *agents.Agent, options trail.Options) (ResolvedStep, error) {
	resolved := ResolvedStep{Agent: step.Apply(agent)}
	if err := p.chooseModels(&resolved, step, options); err != nil {
		return resolved, err
	}
	if step.Agent != "" { // the supervisor of `ask` is no subagent, and only its model is bounded
		if err := p.restrict(&resolved, step, agent, options); err != nil {
			return resolved, err
		}
	}
	resolved.Agent.DefaultContext = cmp.Or(options.Context, resolved.Agent.DefaultContext)
	if options.Review && agent.Private() {
		resolved.Agent.InheritProjectContext = false // the gate gives its own agents the rules for the changed paths
	}
	resolved.Runtime = native.Runtime{}
	if resolved.Agent.NeedsPi() || resolved.Models[0].Subscription {
		resolved.Runtime, resolved.Approvals = pi.Runtime{}, resolved.Agent.Approvals(p.settings)
	}
	resolved.Runtime = p.withPrograms(resolved.Runtime, resolved.Models)
	if err := p.Seal.apply(&resolved); err != nil {
		return resolved, err
	}
	if err := resolved.Runtime.Check(resolved.Agent, p.settings.Project); err != nil {
		return resolved, err
	}
	if refs := MCPRefs(resolved.Agent); len(refs) > 0 {
		servers, err := p.MCP()
		if err == nil {
			err = servers.Check(refs)
		}
		if err != nil {
			return resolved, err
		}
		if servers.FromProject(refs) {
			resolved.Approvals = append(resolved.Approvals, p.settings.Approvals(settings.ApproveMCP)...)
		}
	}
	for _, name := range p.lackingTools(resolved.Agent, resolved.Runtime.HostsExtensions()) {
		if !strings.HasPrefix(name, "mcp:") { // the step reports those, once it knows what each server offers
			resolved.Warnings = append(resolved.Warnings, LackWarning(name))
		}
	}
	return resolved, nil
}

// restrict holds the step to the restrictions of today's settings.
func (p *Planner) restrict(resolved *ResolvedStep, step *chains.Step, agent *agents.Agent, options trail.Options) error {
	host, _, _ := strings.Cut(options.DefaultModel, "/")
	providers := []string{host, p.settings.UserModels.Provider, p.settings.DefaultProvider}
	for _, choice := range resolved.Models {
		providers = append(providers, choice.Provider)
	}
	agent, err := p.agents.Restrict(agent, list.Distinct(providers))
	if err != nil {
		return err
	}
	resolved.Agent, resolved.restricted = step.Apply(agent), agent
	if p.settings.Limits.Fresh {
		resolved.Agent.DefaultContext = agents.Fresh
	}
	if agent.ToolTimeoutMs > 0 && len(agent.AllExtensions()) > 0 {
		return fmt.Errorf("%s: toolTimeoutMs cannot bound the tools of the agent's extensions; "+
			"remove it there or from the settings, and give the agent timeoutMs", agent.Source)
	}
	return nil
}

// MCPRefs returns those of an agent's tools that name MCP servers.
func MCPRefs(agent *agents.Agent) []string {
	return slices.DeleteFunc(slices.Clone(agent.Tools), func(name string) bool { return !strings.HasPrefix(name, "mcp:") })
}

// TaskLimit returns the longest task, in bytes, that a model is sent whole:
// about half of its context, which leaves the rest for its work.
func TaskLimit(model models.Model) int {
	return min(2*cmp.Or(model.ContextWindow, 128_000), 512<<10)
}
