package agents

import "maps"

// A file in Claude Code's folders that has a builtin's name was not written to
// take its part: a planner there hands over no plan, and a reviewer gives no verdict.

// displace notes a builtin whose name one of Claude Code's agents has.
func (s *Set) displace(builtin *definition) {
	builtin.resolve(s.settings)
	s.displaced[builtin.Name] = builtin
}

// For returns the agents as a definition of some scope names them. To what is
// built in, Claude Code's agents replace no builtin.
func (s *Set) For(scope Scope) *Set {
	if scope != Builtin || len(s.displaced) == 0 {
		return s
	}
	view := *s
	view.byName, view.displaced = maps.Clone(s.byName), nil
	maps.Copy(view.byName, s.displaced)
	return &view
}

// Displaces tells whether the agent is one of Claude Code's that has a builtin's name.
func (s *Set) Displaces(a *Agent) bool { return a.ForClaude && s.displaced[a.Name] != nil }
