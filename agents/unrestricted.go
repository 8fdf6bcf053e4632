package agents

import "slices"

// Unrestricted tells whether the agent has the default tools, not a list of
// its own. It then gets its extensions' tools without naming them.
func (a *Agent) Unrestricted() bool {
	usual := defaultTools()
	return a.ExtensionTools || len(a.Tools) >= len(usual) && slices.Equal(a.Tools[:len(usual)], usual)
}
