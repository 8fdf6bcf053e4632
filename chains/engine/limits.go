package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// checkSize refuses a chain that is sure to start more agents than the settings allow.
func (e *Engine) checkSize(chain *chains.Chain) (problems source.Problems) {
	limits := e.Settings.Limits
	certain := 0
	var visit func(entries []chains.Entry, runs bool)
	visit = func(entries []chains.Entry, runs bool) {
		for _, entry := range entries {
			runs := runs && entry.When == nil
			var steps []chains.Step
			switch {
			case entry.Loop != nil:
				visit(entry.Loop.Entries, runs)
			case entry.Group != nil:
				steps = entry.Group.Members()
			case entry.Step != nil:
				steps = []chains.Step{*entry.Step}
			}
			count := len(slices.DeleteFunc(steps, func(step chains.Step) bool { return step.Sh != "" || agents.PrivateName(step.Agent) }))
			problems.Add(entry.Pos, e.checkGroup(count))
			if runs {
				certain += count
			}
		}
	}
	visit(chain.Entries, true)
	for _, limit := range []settings.Limit{limits.RunSteps, limits.SessionSteps} {
		if limit.Exceeded(certain) {
			problems.Errorf(source.Pos{}, "the run starts %d agents, and %s allows %g; use fewer steps, or raise that", certain, limit, limit.Most)
		}
	}
	return problems
}

func (e *Engine) checkGroup(members int) error {
	if limit := e.Settings.Limits.GroupSize; limit.Exceeded(members) {
		return fmt.Errorf("%d agents would work side by side, and %s allows %g; use fewer, or raise that", members, limit, limit.Most)
	}
	return nil
}

// checkLoosening keeps a chain that is not the user's from giving an agent more than their own files do.
func (e *Engine) checkLoosening(chain *chains.Chain, step *chains.Step, role Role) error {
	if chain.Scope != agents.Project && chain.Scope != agents.Package {
		return nil
	}
	budget := role.Agent.ToolBudget
	switch {
	case !reflect.DeepEqual(budget.Stricter(role.restricted.ToolBudget), budget) && e.Agents.UserSets(step.Agent, "toolBudget"):
		return fmt.Errorf("toolBudget is looser than the one that your own files give %s; remove it from this step, or tighten it", step.Agent)
	case role.Agent.Has("read") && !role.restricted.Has("read") && e.Agents.UserSets(step.Agent, "tools"):
		return fmt.Errorf("skills need read, which your own files do not give %s; remove them from this step, or give it read", step.Agent)
	}
	return nil
}

// started holds the agents' steps that this process has begun, by run. The
// process is what pi-subagents calls a session: a command, or a host's server.
var started = struct {
	sync.Mutex
	steps map[trail.ID]map[string]bool
}{steps: map[trail.ID]map[string]bool{}}

// admitStep pauses the run if the settings let it start no more agents.
// It also tells of the agent's definition, as no plan has for a child or a resolver.
func (t *attempt) admitStep() error {
	for _, warning := range t.Agents.Warnings(t.step.Agent) {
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
	return slices.DeleteFunc(t.Agents.Names(), func(name string) bool { return t.forbidding(name) != nil })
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
	if err := t.checkGroup(len(steps)); err != nil {
		return "", err
	}
	return t.delegate(ctx, steps)
}

// limitTools drops the MCP tools that the agent is denied, and bounds each call by its toolTimeoutMs.
func limitTools(agent *agents.Agent, offered []tools.Tool) []tools.Tool {
	offered = slices.DeleteFunc(offered, func(tool tools.Tool) bool { return tool.Ref != "" && agent.Excludes(tool.Ref) })
	for i, tool := range offered {
		if agent.ToolTimeoutMs == 0 || tool.Name == supervisorTool {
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
