package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// followUpInput starts the names of the inputs that hold follow-ups. As an
// input, the user's text stays text: braces in it are no variables.
const followUpInput = "follow_up_"

// ErrInGroup means that a run has stopped within a group whose members have work
// of their own, which only resuming it can keep.
var ErrInGroup = errors.New("has stopped within a group")

// Continue returns the request that gives text to one of parent's agents, on
// parent's result, and then runs again what followed that agent. By default it is
// the last that changed code; agent names another, or one of parent's steps.
func (p *Planner) Continue(parent *trail.Run, text, agent string) (Request, error) {
	request, err := childOf(parent, trail.Parent{Kind: trail.Continued, Text: text})
	if err != nil {
		return request, err
	}
	line := request.Line
	steps, err := line.stepsSoFar()
	if err != nil {
		return request, err
	}
	earlier, isNamed, err := toFollowUp(parent, steps, agent)
	if err != nil {
		return request, err
	}
	declared, _ := parent.Chain.At(earlier.ID.Position())
	if declared == nil {
		return request, fmt.Errorf("the chain of run %s has no step %s; `git baton verify %s` checks its record", parent.ID, earlier.ID, parent.ID.Short())
	}
	if line.FollowUp, err = parent.FollowUpOf(earlier, steps); err != nil {
		return request, err
	}
	next := *declared
	if agent != "" && !isNamed {
		if _, err := p.recorded(parent, agent); err != nil {
			return request, fmt.Errorf("--agent: %w\nThe run's own steps are %s", err, stepList(agentSteps(steps)))
		}
		next = chains.Step{Agent: agent, Cwd: declared.Cwd, Verify: declared.Verify, Approve: declared.Approve}
	}
	if !isNamed && parent.Chain.Entries[trail.EntryOf(earlier.ID.Position())-1].OverPaths() {
		line.FollowUp = nil // the text is about all the items, and not the one that happened to come last
	}
	input := followUpInput + strconv.Itoa(len(parent.Ancestors())+1)
	next.Task, next.Label, next.Count, next.As = "{"+input+"}", "", 0, ""
	request.Inputs[input] = text
	line.Parent.Step = earlier.ID
	line.Parent.Entries = insertFollowUp(request.Chain, earlier, &next, finishedEntries(parent))
	return request, nil
}

// stepsSoFar returns the parent's steps whose work the follow-up starts with, and
// its failed commands. An agent's unfinished work becomes the Base.
func (l *Line) stepsSoFar() ([]trail.Step, error) {
	run, steps := l.Run, l.Run.Done()
	for _, step := range run.Kept() {
		position := step.ID.Position()
		group, _ := run.Step(position.Parent().ID())
		switch {
		case step.IsCommand() && step.Status == trail.Failed && !group.InTip:
			steps = append(steps, step)
		case !step.IsAgent() || group.InTip: // a group that has picked has left its other members
		case position.Depth() > 0:
			changed, err := run.ChangedCode(step)
			if err != nil {
				return nil, err
			}
			if changed || len(agentSteps(steps)) == 0 {
				return nil, fmt.Errorf("run %s %w", run.ID, ErrInGroup)
			}
		case step.Commit.Parents[0] == run.Tip().Hash:
			steps, l.Base, l.Parent.Tip = append(steps, step), step.Commit, step.Commit.Hash.String()
		}
	}
	return steps, nil
}

// toFollowUp chooses the step whose work is taken up, and reports whether name is that step's.
func toFollowUp(run *trail.Run, steps []trail.Step, name string) (earlier trail.Step, isNamed bool, err error) {
	var lastAgent, lastAuthor trail.Step
	for _, step := range steps {
		if !step.IsAgent() || step.IsFix() {
			continue
		}
		lastAgent = step
		if !step.IsReview() {
			lastAuthor = step
		}
		if step.ID.GoesBy(name) || step.Agent == name {
			earlier, isNamed = step, true
		}
	}
	if isNamed {
		return earlier, true, nil
	}
	if lastAgent.ID == "" {
		return earlier, false, fmt.Errorf("no agent has worked in run %s; start one on its result with `git baton run AGENT TASK --from %s`", run.ID, run.ID.Short())
	}
	earlier, err = run.LastWriter(steps)
	switch {
	case earlier.ID != "" || err != nil:
		return earlier, false, err
	case lastAuthor.ID != "":
		return lastAuthor, false, nil
	}
	return lastAgent, false, nil
}

func agentSteps(steps []trail.Step) (ids []chains.StepID) {
	for _, step := range steps {
		if step.IsAgent() && !step.IsFix() {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

// insertFollowUp puts next into a chain, before all that followed the earlier
// step. It returns how many entries come before it, of which finished have run.
func insertFollowUp(chain *chains.Chain, earlier trail.Step, next *chains.Step, finished int) (before int) {
	position := earlier.ID.Position()
	at := trail.EntryOf(position) - 1
	entry, added := &chain.Entries[at], []chains.Entry{{Step: next}}
	declared, _ := chain.At(position)
	switch {
	case entry.Loop != nil:
		again, whole := restOfLoop(entry.Loop, position.Parts()[2].Number)
		if !whole && at < finished {
			added, at = append(added, again...), at+1
		}
	case entry.Step != nil && position.Has(chains.Round) && declared != entry.Step:
		// It repaired what this entry's review found, and that review runs again.
	case !earlier.InTip:
		next.As = declared.As
		chain.Entries = slices.Delete(chain.Entries, at, at+1)
	default:
		if next.Agent == declared.Agent { // later steps read the new answer under the old name
			next.As, declared.As = declared.As, ""
		}
		at++
	}
	chain.Entries = slices.Insert(chain.Entries, at, added...)
	return at
}

// restOfLoop prepares what follows a loop's nth entry. Where another entry's output
// ends the loop, it reports whole, and turns the loop to begin after the nth.
// Otherwise it returns the rest of one round, whose outputs keep no names.
func restOfLoop(loop *chains.Loop, nth int) (rest []chains.Entry, whole bool) {
	step := loop.Entries[nth-1].Step
	if step == nil || step.As != loop.Until.Output {
		loop.Entries = slices.Concat(loop.Entries[nth:], loop.Entries[:nth])
		return nil, true
	}
	return onceUnnamed((&chains.Chain{Entries: loop.Entries[nth:]}).Clone().Entries), false
}

// onceUnnamed takes the names from entries' outputs, and makes one round of each loop.
func onceUnnamed(entries []chains.Entry) (flat []chains.Entry) {
	for _, entry := range entries {
		switch {
		case entry.Step != nil:
			entry.Step.As = ""
		case entry.Group != nil:
			entry.Group.As = ""
			for i := range entry.Group.Steps {
				entry.Group.Steps[i].As = ""
			}
		case entry.FanOut != nil:
			entry.FanOut.As, entry.FanOut.Collect = "", ""
		default:
			flat = append(flat, onceUnnamed(entry.Loop.Entries)...)
			continue
		}
		flat = append(flat, entry)
	}
	return flat
}
