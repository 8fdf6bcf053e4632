package engine

import (
	"gitbaton/chains/plan"

	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// started holds the agents' steps that this process has begun, by run. The
// process is what pi-subagents calls a session: a command, or a host's server.
var started = struct {
	sync.Mutex
	steps map[trail.ID]map[string]bool
}{steps: map[trail.ID]map[string]bool{}}

// admitStep pauses the run if the settings let it start no more agents.
// It also tells of the agent's definition, as no plan has for a child or a resolver.
func (t *attempt) admitStep() error {
	for _, warning := range t.Engine.Agents.Warnings(t.step.Agent) {
		t.board.warn("%v", warning)
	}
	limits := t.Settings.Limits
	if limits.Tokens.Most+limits.Cost.Most > 0 {
		used := t.Trail.Usage()
		if limits.Tokens.Exceeded(used.InputTotal() + used.Output + 1) {
			return reached(limits.Tokens)
		}
		if limits.Cost.Most > 0 && used.Cost >= limits.Cost.Most {
			return reached(limits.Cost)
		}
	}
	if limits.RunSteps.Most+limits.SessionSteps.Most == 0 || t.role.Agent.Private() {
		return nil
	}
	started.Lock()
	defer started.Unlock()
	steps := started.steps[t.Trail.ID]
	if steps == nil {
		steps = map[string]bool{}
		for _, step := range t.Trail.Steps() {
			if step.Usage.InputTotal() > 0 && !agents.PrivateName(step.Agent) {
				steps[string(step.ID)] = true
			}
		}
		started.steps[t.Trail.ID] = steps
	}
	if steps[string(t.id())] {
		return nil
	}
	inSession := 0
	for _, steps := range started.steps {
		inSession += len(steps)
	}
	if limits.RunSteps.Exceeded(len(steps) + 1) {
		return reached(limits.RunSteps)
	}
	if limits.SessionSteps.Exceeded(inSession + 1) {
		return reached(limits.SessionSteps)
	}
	steps[string(t.id())] = true
	return nil
}

func reached(limit settings.Limit) error {
	return pause{fmt.Sprintf("%s allows %s, which is reached; raise that, and resume", limit, humanize.Commaf(limit.Most))}
}

// startable returns the agents that the step may delegate to: those that its
// own allowedAgents and every ancestor's permit.
func (t *attempt) startable() []string {
	return slices.DeleteFunc(t.Engine.Agents.Names(), func(name string) bool { return t.forbidding(name) != nil })
}

// forbidding returns the agent whose allowedAgents keeps the step from starting name.
func (t *attempt) forbidding(name string) *agents.Agent {
	for above := t; above != nil; above = above.parent {
		if !above.role.Agent.MayStart(name) {
			return above.role.Agent
		}
	}
	return nil
}

// delegateAllowed is delegate, for the children that the step may start.
func (t *attempt) delegateAllowed(ctx context.Context, steps []chains.Step) (string, error) {
	for _, step := range steps {
		if agent := t.forbidding(step.Agent); agent != nil {
			return "", fmt.Errorf("the allowedAgents of %s does not have %q; you may start: %s", agent.Name, step.Agent, cmp.Or(strings.Join(t.startable(), ", "), "none"))
		}
	}
	if err := t.Planner.CheckGroup(len(steps)); err != nil {
		return "", err
	}
	return t.delegate(ctx, steps)
}

// limitTools drops the MCP tools that the agent is denied, and bounds each call by its toolTimeoutMs.
func limitTools(agent *agents.Agent, offered []tools.Tool) []tools.Tool {
	offered = slices.DeleteFunc(offered, func(tool tools.Tool) bool { return tool.Ref != "" && agent.Excludes(tool.Ref) })
	for i, tool := range offered {
		if agent.ToolTimeoutMs == 0 || tool.Name == plan.SupervisorTool {
			continue
		}
		limit := time.Duration(agent.ToolTimeoutMs) * time.Millisecond
		late := fmt.Errorf("%s took longer than %s; raise the toolTimeoutMs of %s", tool.Name, limit, agent.Name)
		offered[i].Call = func(ctx context.Context, args json.RawMessage) (string, error) {
			ctx, cancel := context.WithTimeoutCause(ctx, limit, late)
			defer cancel()
			text, err := tool.Call(ctx, args)
			if err != nil && errors.Is(context.Cause(ctx), late) {
				return "", tools.Halt{Err: late}
			}
			return text, err
		}
	}
	return offered
}
