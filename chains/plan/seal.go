package plan

import (
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/chains/toolcall"
)

// Seal keeps steps from all that lies outside their repository: the web, MCP
// servers, extensions, and the packages on this machine.
type Seal struct {
	// Closed are folders that stay closed even if they lie in one of the system's.
	Closed []string
}

// sealedTools reach only the worktree and the sandbox. No runtime adds tools of its own.
var sealedTools = []string{"read", "write", "edit", "bash", "grep", "find", "ls", toolcall.Name, StructuredTool, SupervisorTool}

// apply takes from a step what reaches outside, or refuses it. A nil Seal does nothing.
func (s *Seal) apply(resolved *ResolvedStep) error {
	if s == nil {
		return nil
	}
	agent := resolved.Agent
	if len(agent.AllExtensions()) > 0 {
		return fmt.Errorf("the extensions of %s run outside the sandbox, where they could see later history; use an agent without them", agent.Name)
	}
	agent.Tools = slices.DeleteFunc(slices.Clone(agent.Tools), func(name string) bool { return !slices.Contains(sealedTools, name) })
	if agent.Scope != agents.Project {
		agent.SkillPath = nil
	}
	return nil
}
