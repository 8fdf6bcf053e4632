package runtime

import (
	"cmp"
	"slices"

	"gitbaton/agents"
)

const (
	// defaultTurns is far more than honest work takes. It is there to end an
	// agent that goes round in circles.
	defaultTurns = 300
	defaultGrace = 1
)

// budget counts turns and tool calls against the agent's limits.
type budget struct {
	maxTurns, grace int
	tools           agents.ToolBudget
	turns, calls    int
	nudged          bool
}

func newBudget(agent *agents.Agent) *budget {
	turns := cmp.Or(agent.TurnBudget, &agents.TurnBudget{MaxTurns: defaultTurns, GraceTurns: defaultGrace})
	tools := cmp.Or(agent.ToolBudget, &agents.ToolBudget{})
	return &budget{maxTurns: turns.MaxTurns, grace: turns.GraceTurns, tools: *tools}
}

// withBudget ends a system prompt with the agent's own limits, if it has any,
// so that it can plan its work within them.
func withBudget(system string, agent *agents.Agent) string {
	if turns := agent.TurnBudget; turns != nil {
		system += "\n\n" + note("budget-turns.md", turns.MaxTurns)
	}
	if tools := agent.ToolBudget; tools != nil && max(tools.Soft, tools.Hard) > 0 {
		system += "\n\n" + note("budget-tools.md", cmp.Or(tools.Soft, tools.Hard))
	}
	return system
}

func (b *budget) turnsLeft() int { return b.maxTurns + b.grace - b.turns }

// warnings returns what the model should hear before its next turn.
func (b *budget) warnings() []string {
	var texts []string
	if b.tools.Soft > 0 && b.calls >= b.tools.Soft && !b.nudged {
		b.nudged = true
		texts = append(texts, note("tools-soft.md", b.calls))
	}
	// With no grace, the warning comes before the last turn rather than never.
	if left := b.turnsLeft(); left == max(b.grace, 1) {
		texts = append(texts, note("last-turns.md", left))
	}
	return texts
}

// allow counts a call and reports whether it may run. By default only looking
// around is blocked, so that the agent can still finish its change.
func (b *budget) allow(tool string) bool {
	b.calls++
	if b.tools.Hard == 0 || b.calls <= b.tools.Hard {
		return true
	}
	blocked := b.tools.Blocked()
	return !slices.Contains(blocked, tool) && !slices.Contains(blocked, "*")
}
