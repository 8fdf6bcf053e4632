package audit

import (
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// checkPlan compares the steps that have commits with the chain in run.json.
func (v *verifier) checkPlan(steps []trail.Step, partly bool) {
	record, err := trail.ReadRecord(v.repo, v.run, v.start)
	if err != nil {
		v.report("", v.start, "%v", err)
		return
	}
	v.record = record
	reached := 0
	for _, step := range steps {
		if step.AtLanding() && !step.InTip {
			continue
		}
		position, agent := step.ID.Position(), ""
		if step.InTip {
			reached = max(reached, lastEntryPassed(step, partly))
		}
		declared, known := record.Chain.At(position)
		if declared != nil {
			agent = declared.Name()
		}
		switch {
		case !known && (!step.ByUser() || trail.EntryOf(position) > 0): // the user can have their say before the first entry
			v.report(step.ID, step.Commit, "the chain in %s has no step %s", trail.RecordFile, step.ID.Position())
		case step.ByUser():
			if step.Agent != "" && step.Agent != "user" {
				v.report(step.ID, step.Commit, "it has the place of the user's say, but is by %q", step.Agent)
			}
		case record.Inherits(position):
			v.report(step.ID, step.Commit, "%s says that the run has this step from %s", trail.RecordFile, record.Parent.Run)
		case position.Has(chains.Fix):
			if _, planned := record.Agents[step.Agent]; !planned && step.Agent != "" && !step.IsCommand() && !step.Auxiliary() {
				v.report(step.ID, step.Commit, "its agent is %q, which %s does not have", step.Agent, trail.RecordFile)
			}
		case step.Auxiliary() || step.Agent == "" && step.ID == position.ID() && (agent == "" || !step.InTip):
			// A child is its parent's choice, and a commit about a whole entry has no agent.
		case step.Agent != agent || step.ID != position.Step(agent):
			v.report(step.ID, step.Commit, "its agent is %q, but %s has %q there", step.Agent, trail.RecordFile, agent)
		}
	}
	if trail.IsLast(v.tip) {
		reached = len(record.Chain.Entries)
	}
	for position, entry := range chains.Walk("", record.Chain.Entries[:min(reached, len(record.Chain.Entries))]) {
		if !record.Inherits(position) {
			v.checkPresent(position, entry)
		}
	}
}

// lastEntryPassed returns the last entry that must be whole if the tip holds step.
// A child may go on from the middle of an entry, and repairs come before their check.
func lastEntryPassed(step trail.Step, partly bool) int {
	position := step.ID.Position()
	if partly || position.Has(chains.Fix) {
		return trail.EntryOf(position) - 1
	}
	return trail.EntryOf(position)
}

// checkPresent requires the commits of an entry that the run has passed.
func (v *verifier) checkPresent(position chains.Position, entry *chains.Entry) {
	require := func(id chains.StepID) {
		if step := v.steps[id]; !step.InTip || !step.Finished() {
			v.report(id, v.tip, "%s has this step and the run is past it, but holds no finished commit of it", trail.RecordFile)
		}
	}
	switch {
	case v.steps[position.ID()].Status == trail.Skipped:
	case entry.Pick() != chains.MergeAll:
		require(position.ID())
		if group := v.steps[position.ID()]; group.InTip {
			v.checkPick(group)
		}
	case entry.Loop != nil:
		// A round can end after any entry, so only the first is certain.
		v.checkPresent(position.In(chains.Round, 1).In(chains.Declared, 1), &entry.Loop.Entries[0])
	default:
		for _, slot := range entry.Slots(position) {
			if !slot.Many && !v.excused(position, entry, slot.ID) {
				require(slot.ID)
			}
		}
		if entry.Step == nil {
			require(position.ID())
		}
	}
}

// excused reports whether a group may lack a member's commit: it set the member aside, or a parent run did it.
func (v *verifier) excused(position chains.Position, entry *chains.Entry, id chains.StepID) bool {
	if !entry.SkipsFailures() {
		return false
	}
	if done, _ := v.repo.Lookup(v.start.Tree, v.run.StepFile(id, trail.OutputFile)); done.Exists() && v.record.Retries(position) {
		return true
	}
	// If the list cannot be read, the member is reported as lacking.
	missing, _ := (&trail.Run{Record: v.record, Repo: v.repo}).MissingIn(v.steps[position.ID()])
	return slices.ContainsFunc(missing, func(m trail.Missing) bool { return m.Step == id })
}

// checkPick requires that a group holds the code of the member that it names, and no other.
func (v *verifier) checkPick(group trail.Step) {
	winner := v.steps[group.Pick.Winner]
	if !winner.InTip || !winner.Finished() || winner.ID.Position().Parent() != group.ID.Position() {
		v.report(group.ID, group.Commit, "it says that it picked %q, which is no finished member that the run holds", group.Pick.Winner)
		return
	}
	other, err := changedPaths(v.repo, v.run, winner.Commit.Tree, group.Commit.Tree)
	if err != nil {
		v.report(group.ID, group.Commit, "it cannot be compared with %s: %v", winner.ID, err)
	} else if len(other) > 0 {
		v.report(group.ID, group.Commit, "it says that it picked %s, but differs from it in %s", winner.ID, trail.ShortList(other))
	}
}
