package trail

import (
	"slices"

	"gitbaton/chains"
)

// ReasonFile, in the folder of a group that picks, says why its winner was kept.
const ReasonFile = "reason.md"

// Pick is the choice of the one member that a group keeps.
type Pick struct {
	Winner chains.StepID
	By     Chooser
	// Reason is the start of ReasonFile.
	Reason string
}

// Chooser says who made a pick.
type Chooser string

// The choosers. ByDefault is for the only member that finished.
const (
	ByJudge      Chooser = "judge"
	ByUser       Chooser = "user"
	BySupervisor Chooser = Chooser(Supervisor)
	ByDefault    Chooser = "default"
)

// Members returns those members of the group at a position that have a commit, in order.
func (r *Run) Members(group chains.Position) []Step {
	return slices.DeleteFunc(r.Steps(), func(step Step) bool {
		position := step.ID.Position()
		return position.Parent() != group || position.Last().Kind != chains.Declared
	})
}

// Out reports whether a group that picks goes on without the step: it lost,
// it judged, or it failed while another member did not. Its ref keeps it
// readable, and nothing of it is left to do or to land.
func (r *Run) Out(step Step) bool {
	if step.InTip {
		return false
	}
	member := step.ID.Position()
	for member != "" && r.Chain.PickAt(member.Parent()) == chains.MergeAll {
		member = member.Parent()
	}
	// What the user does after the group is no part of it.
	if member == "" || member.Last().Kind == chains.User {
		return false
	}
	group := member.Parent()
	if joined, _ := r.Step(group.ID()); joined.Finished() {
		return true
	}
	return step.Status == Failed && slices.ContainsFunc(r.Members(group), func(other Step) bool { return other.Status != Failed })
}
