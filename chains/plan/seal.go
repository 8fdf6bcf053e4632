package plan

import (
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/runtime/pi"
	"gitbaton/chains/toolcall"
)

// Seal keeps steps from all that lies outside their repository: the web, MCP
// servers, other programs' tools, and the packages on this machine.
type Seal struct {
	// Closed are folders that stay closed even if they lie in one of the system's.
	Closed []string
}

// sealedTools reach only the worktree and the sandbox.
var sealedTools = []string{"read", "write", "edit", "bash", "grep", "find", "ls", toolcall.Name, StructuredTool, SupervisorTool}

// apply takes from a step what reaches outside, or refuses it. A nil Seal does nothing.
func (s *Seal) apply(resolved *ResolvedStep) error {
	if s == nil {
		return nil
	}
	agent := resolved.Agent
	if len(agent.Extensions)+len(agent.SubagentOnlyExtensions) > 0 {
		return fmt.Errorf("the extensions of %s run outside the sandbox, where they could see later history; use an agent without them", agent.Name)
	}
	switch resolved.Runtime.(type) {
	case native.Runtime, pi.Runtime: // these have only the tools that we give them
	default:
		return fmt.Errorf("%s runs through %s, which could see later history; use a model that git-baton calls itself", agent.Name, resolved.Runtime.Name())
	}
	agent.Tools = slices.DeleteFunc(slices.Clone(agent.Tools), func(name string) bool { return !slices.Contains(sealedTools, name) })
	if agent.Scope != agents.Project {
		agent.SkillPath = nil
	}
	return nil
}
