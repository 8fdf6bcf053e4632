package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// The tools that the engine itself provides.
const (
	supervisorTool = "contact_supervisor"
	subagentTool   = "subagent"
	structuredTool = "structured_output"
)

// Role is how a step is carried out: by which agent, on which models, where.
type Role struct {
	// Agent has the step's options applied.
	Agent *agents.Agent
	// Models is the first choice and then the fallbacks, all of them servable.
	Models []models.Choice
	// Pi says that the step runs through Pi.
	Pi        bool
	Warnings  []string
	Approvals []settings.Approval

	// restricted is the agent as the settings leave it, before the step's options.
	restricted *agents.Agent
}

// Cast decides the role of an agent's step, or says why it cannot run.
func (e *Engine) Cast(step *chains.Step, agent *agents.Agent, options trail.Options) (Role, error) {
	role := Role{Agent: step.Apply(agent)}
	if err := e.chooseModels(&role, step, options); err != nil {
		return role, err
	}
	if step.Agent != "" { // the supervisor of `ask` is no subagent, and only its model is bounded
		if err := e.restrict(&role, step, agent, options); err != nil {
			return role, err
		}
	}
	role.Agent.DefaultContext = cmp.Or(options.Context, role.Agent.DefaultContext)
	role.Pi = role.Agent.NeedsPi() || role.Models[0].Subscription
	if role.Pi {
		if _, err := runtime.FindPi(); err != nil {
			return role, fmt.Errorf("the agent %s runs through Pi: %w", agent.Name, err)
		}
		if err := runtime.CheckExtensions(role.Agent, e.Settings.Project); err != nil {
			return role, err
		}
		role.Approvals = role.Agent.Approvals(e.Settings)
	}
	if refs := mcpRefs(role.Agent); len(refs) > 0 {
		servers, err := e.mcp()
		if err == nil {
			err = servers.Check(refs)
		}
		if err != nil {
			return role, err
		}
		if servers.FromProject(refs) {
			role.Approvals = append(role.Approvals, e.Settings.Approvals(settings.ApproveMCP)...)
		}
	}
	for _, name := range role.Agent.Tools {
		ours := slices.Contains([]string{supervisorTool, subagentTool, structuredTool}, name)
		// Under Pi an extension may provide any name.
		if !ours && !role.Pi && !tools.Provides(name) && !strings.HasPrefix(name, "mcp:") {
			role.Warnings = append(role.Warnings, fmt.Sprintf("nothing provides the tool %q; agents go without it", name))
		}
	}
	return role, nil
}

// restrict holds the role to the restrictions of today's settings.
func (e *Engine) restrict(role *Role, step *chains.Step, agent *agents.Agent, options trail.Options) error {
	host, _, _ := strings.Cut(options.DefaultModel, "/")
	providers := []string{host, e.Settings.UserModels.Provider, e.Settings.DefaultProvider}
	for _, choice := range role.Models {
		providers = append(providers, choice.Provider)
	}
	agent, err := e.Agents.Restrict(agent, distinct(providers))
	if err != nil {
		return err
	}
	role.Agent, role.restricted = step.Apply(agent), agent
	if e.Settings.Limits.Fresh {
		role.Agent.DefaultContext = agents.Fresh
	}
	if agent.ToolTimeoutMs > 0 && len(agent.Extensions)+len(agent.SubagentOnlyExtensions) > 0 {
		return fmt.Errorf("%s: toolTimeoutMs cannot bound the tools of the agent's extensions; remove it there or from the settings, and give the agent timeoutMs", agent.Source)
	}
	return nil
}

func mcpRefs(agent *agents.Agent) []string {
	return slices.DeleteFunc(slices.Clone(agent.Tools), func(name string) bool { return !strings.HasPrefix(name, "mcp:") })
}

func (e *Engine) chooseModels(role *Role, step *chains.Step, options trail.Options) error {
	first := role.Agent.Model
	if first == "" || first == "inherit" {
		first = options.DefaultModel
	}
	names := append([]string{first}, role.Agent.FallbackModels...)
	// A level said nearer to the run beats one in the name of the agent's model.
	insist := options.Thinking != "" || step.Thinking != "" && step.Model == "" && options.Model == ""
	if options.Model != "" {
		names = []string{options.Model}
	}
	thinking, err := models.ParseThinking(cmp.Or(options.Thinking, role.Agent.Thinking, e.Settings.DefaultThinking))
	if err != nil {
		return err
	}
	if options.Thinking == "" && step.Thinking == "" && (role.Agent.Thinking == "" || role.Agent.Scope == agents.Builtin) {
		thinking = e.lowerThinking(thinking)
	}
	named := options.Model != "" || step.Model != "" && step.Model != "inherit"
	var refusals []error
	for i, name := range names {
		choice, err := e.Models.Resolve(name, thinking)
		if err == nil && insist {
			choice, err = e.Models.Resolve(choice.String(), thinking)
		}
		if err == nil && choice.Subscription {
			err = canUseLogin(role, choice)
		}
		if err == nil {
			_, suffix := cutThinking(name)
			if insist {
				suffix = ""
			}
			// A fallback is held to the rules as a named model is: it can be done without.
			err = cmp.Or(e.permit(role, choice, named || i > 0, options), e.checkThinking(role.Agent.Name, cmp.Or(suffix, thinking), choice.Thinking))
			if err != nil && i == 0 {
				return err
			}
		}
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		role.Models = append(role.Models, choice)
	}
	if len(role.Models) == 0 {
		return errors.Join(refusals...)
	}
	for _, refusal := range refusals {
		role.Warnings = append(role.Warnings, fmt.Sprintf("%s runs on %s: %v", role.Agent.Name, role.Models[0], refusal))
	}
	return nil
}

// canUseLogin fails unless the step can go through Pi, which holds the login.
func canUseLogin(role *Role, choice models.Choice) error {
	_, err := runtime.FindPi()
	if role.Agent.Runtime == "native" || len(role.Models) > 0 && !role.Models[0].Subscription && !role.Agent.NeedsPi() {
		err = errors.New("this step runs natively")
	}
	if err != nil {
		return fmt.Errorf("%s needs a subscription login, which only Pi can use: %w", choice, err)
	}
	return nil
}
