package trail

import (
	"cmp"
	"gitbaton/chains"
	"gitbaton/gitops"
)

// userName stands in an agent's place for what the user did.
const userName = "user"

// Speaker is who approves, corrects or chooses where a run asks the user to.
type Speaker string

// The speakers. A Supervisor is a model that calls the subagent tool, which
// shows nothing of whether it has asked the user.
const (
	User       Speaker = ""
	Supervisor Speaker = "supervisor"
)

// Name returns the speaker as the record names them.
func (s Speaker) Name() string { return cmp.Or(string(s), userName) }

// ByUser reports whether the step is the user's say: an approval, or handoffs that were replaced.
func (s Step) ByUser() bool {
	kind := s.ID.Position().Last().Kind
	return kind == chains.User || kind == chains.Sampled
}

// UserWork returns the step by which the user has their say after an entry, to
// be committed on the tip. It replaces handoffs, by name.
func (r *Run) UserWork(entry chains.Position, by Speaker, title string, handoffs map[string]string) Work {
	if by != User {
		title += " (by the " + by.Name() + ")"
	}
	tip := r.Tip()
	return Work{
		Step:  Step{ID: r.NextUserPosition(entry).Step(userName), Agent: userName, Status: Done, By: by},
		Title: title, Parents: []gitops.Hash{tip.Hash}, Before: tip.Tree, Handoffs: handoffs,
	}
}

// UserSteps returns what the user has done after an entry, in order.
func (r *Run) UserSteps(entry chains.Position) (steps []Step) {
	for {
		step, done := r.Step(entry.In(chains.User, len(steps)+1).Step(userName))
		if !done {
			return steps
		}
		steps = append(steps, step)
	}
}

// NextUserPosition returns where the user's next step after an entry goes.
func (r *Run) NextUserPosition(entry chains.Position) chains.Position {
	return entry.In(chains.User, len(r.UserSteps(entry))+1)
}
