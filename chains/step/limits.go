package step

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// started holds the agents' steps that this process has begun, by run. The
// process is what pi-subagents calls a session: a command, or a host's server.
var started = struct {
	sync.Mutex
	steps map[trail.ID]map[chains.StepID]bool
}{steps: map[trail.ID]map[chains.StepID]bool{}}

// admit pauses the run if the settings let it start no more agents.
func (r *Runner) admit(id chains.StepID, agent *agents.Agent) error {
	limits := r.Settings.Limits
	if limits.Tokens.Most+limits.Cost.Most > 0 {
		used := r.Run.Usage()
		if limits.Tokens.Exceeded(used.InputTotal() + used.Output + 1) {
			return reached(limits.Tokens)
		}
		if limits.Cost.Most > 0 && used.Cost >= limits.Cost.Most {
			return reached(limits.Cost)
		}
	}
	if limits.RunSteps.Most+limits.SessionSteps.Most == 0 || agent.Private() {
		return nil
	}
	started.Lock()
	defer started.Unlock()
	steps := started.steps[r.Run.ID]
	if steps == nil {
		steps = map[chains.StepID]bool{}
		for _, step := range r.Run.Steps() {
			if step.Usage.InputTotal() > 0 && !agents.PrivateName(step.Agent) {
				steps[step.ID] = true
			}
		}
		started.steps[r.Run.ID] = steps
	}
	if steps[id] {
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
	steps[id] = true
	return nil
}

func reached(limit settings.Limit) error {
	return Pause(fmt.Sprintf("%s allows %s, which is reached; raise that, and resume", limit, humanize.Commaf(limit.Most)))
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
