package plan

import (
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
)

// Redo returns the request that keeps the steps of parent's chain before and beside
// the named one, and runs the others anew. Where that step is a member that a group
// did not pick, it takes that member's work and runs what follows the group.
func Redo(parent *trail.Run, name, text string, handoffs map[string]string) (Request, error) {
	request, err := childOf(parent, trail.Parent{Kind: trail.Redone, Text: text})
	if err != nil {
		return request, err
	}
	named, err := stepsCalled(parent, name)
	if err != nil {
		return request, err
	}
	line, id := request.Line, named[0]
	entry := trail.EntryOf(id.Position())
	if reached := finishedEntries(parent) + 1; entry > reached {
		return request, fmt.Errorf("run %s has not got as far as %s; redo it from step %d or an earlier one, or resume it", parent.ID, id, reached)
	}
	line.Parent.Step, line.Parent.Entries, line.Handoffs = id, entry-1, handoffs
	if len(named) == 1 && id.GoesBy(name) && parent.Chain.PickAt(id.Position().Parent()) != chains.MergeAll {
		err = line.take(id)
	} else {
		err = line.keepBefore(named)
	}
	if err != nil {
		return request, err
	}
	for _, run := range parent.Line() {
		// A follow-up that is done again takes up the same work.
		if run.ID == trail.RunOf(line.Base) && run.IsFollowUp(trail.EntryAt(line.Parent.Entries+1)) {
			line.FollowUp = run.FollowUp
		}
	}
	return request, CheckHandoffs(parent, line.Base, handoffs)
}

// keepBefore starts the run where the named steps started. New handoffs start it
// where their whole entry did, since its other steps have read the old ones.
func (l *Line) keepBefore(named []chains.StepID) (err error) {
	l.Base, err = l.Run.Before(l.Parent.Entries + 1)
	if err == nil && len(l.Handoffs) == 0 {
		l.Reuse, err = l.Run.ReuseFor(named)
	}
	return err
}

// take starts the run on a member of a group that picks, in place of the group's choice.
func (l *Line) take(id chains.StepID) error {
	group := id.Position().Parent()
	anew := fmt.Sprintf("`git baton redo %s %d` runs the group anew", l.Run.ID.Short(), trail.EntryOf(group))
	member, known := l.Run.Step(id)
	switch {
	case group.Parent() != "":
		return fmt.Errorf("%s is inside a loop, so it cannot be taken alone; %s", id, anew)
	case l.Parent.Text != "":
		return fmt.Errorf("naming %s takes its work as it is, so no agent would act on the text; take it and then use `git baton continue`, or %s", id, anew)
	case !known && l.Run.Inherits(group):
		return fmt.Errorf("%s ran in an earlier run, which `git baton log %s` names; redo that one", id, l.Run.ID.Short())
	case member.Status != trail.Done:
		return fmt.Errorf("%s did not finish, so it cannot be taken; %s", id, anew)
	case member.InTip:
		return fmt.Errorf("%s is the member that the run already has; name another, or %s", id, anew)
	}
	l.Base, l.Parent.Entries = member.Commit, trail.EntryOf(group)
	return nil
}

// stepsCalled returns the steps of a run that go by a name. They lie in one entry of its chain.
func stepsCalled(run *trail.Run, name string) ([]chains.StepID, error) {
	var all []chains.StepID
	for _, slot := range run.Chain.Slots() {
		all = append(all, slot.ID)
	}
	for _, step := range run.WithInherited() {
		if _, known := run.Chain.At(step.ID.Position()); known && (step.IsAgent() || step.IsCommand() && !step.Auxiliary()) && !step.IsFix() {
			all = append(all, step.ID)
		}
	}
	slices.SortFunc(all, chains.StepID.Compare)
	all = list.Distinct(all)
	named := slices.DeleteFunc(slices.Clone(all), func(id chains.StepID) bool { return !isCalled(id, name) })
	switch {
	case len(named) == 0:
		return nil, fmt.Errorf("run %s: %w", run.ID, noSuchStep(name, all))
	case trail.EntryOf(named[0].Position()) != trail.EntryOf(named[len(named)-1].Position()):
		return nil, fmt.Errorf("%q stands for several steps of run %s; choose from %s", name, run.ID, stepList(named))
	}
	return named, nil
}
