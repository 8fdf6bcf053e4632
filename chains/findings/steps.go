package findings

import (
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// AnsweringSteps returns the steps that give a chain's findings: the agents'
// steps of the last entry that has any. The path numbers that entry, after the
// loops that it is in.
func AnsweringSteps(entries []chains.Entry) (steps []*chains.Step, path []int) {
	for i, entry := range slices.Backward(entries) {
		if entry.Loop != nil {
			steps, path = AnsweringSteps(entry.Loop.Entries)
		} else {
			steps = slices.Collect((&chains.Chain{Entries: entries[i : i+1]}).Steps())
			steps = slices.DeleteFunc(steps, func(step *chains.Step) bool { return step.Sh != "" })
		}
		if len(steps) > 0 {
			return steps, slices.Insert(path, 0, i+1)
		}
	}
	return nil, nil
}

// stepsToRead returns the finished steps whose output holds the findings.
func stepsToRead(run *trail.Run) []trail.Step {
	_, answering := AnsweringSteps(run.Chain.Entries)
	var agents, commands []trail.Step
	var round chains.Position
	for _, step := range run.Steps() {
		position := step.ID.Position()
		if step.Status != trail.Done || step.Agent == "" || position.Has(chains.Child) || position.Has(chains.Merging) {
			continue
		}
		if step.IsCommand() {
			if position.Parts()[0].Number == len(run.Chain.Entries) {
				commands = append(commands, step)
			}
			continue
		}
		for _, entry := range []chains.Position{position, position.Parent()} {
			if !slices.Equal(pathOf(entry), answering) {
				continue
			}
			if entry != round { // a loop's later round replaces the one before
				round, agents = entry, nil
			}
			agents = append(agents, step)
			break
		}
	}
	return append(agents, commands...)
}

// pathOf returns a position's numbers without those of its rounds.
func pathOf(position chains.Position) (path []int) {
	for _, part := range position.Parts() {
		if part.Kind != chains.Round {
			path = append(path, part.Number)
		}
	}
	return path
}
