package plan

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains"
)

// placeBestOf turns the chain's first writing step into a group that a judge picks from.
// It comes after placeVerify.
func (p *Planner) placeBestOf(request *Request, bestOf string) error {
	if bestOf == "" {
		return nil
	}
	models, err := readBestOf(bestOf)
	if err != nil {
		return err
	}
	if models[0] != "" && request.Options.Model != "" {
		return errors.New("--model would replace the models of --best-of; leave out one of the two, or give --best-of a number")
	}
	request.Chain = request.Chain.Clone()
	writers, err := writersIn(request.Chain.Entries, p.agents.For(request.Chain.Scope))
	switch {
	case err != nil:
		return err
	case len(writers) == 0:
		return fmt.Errorf("--best-of repeats the step that changes code, such as a worker's, and %s has none; "+
			"to choose among other steps, write the group out, as in 'planner[count=3,pick=judge]'", request.Name())
	case writers[0].Step == nil:
		return fmt.Errorf("--best-of repeats one step, and %s changes code in steps that run side by side; "+
			"to keep only one of those, give their group the option pick=judge", request.Name())
	}
	request.Chain.Name = request.Name()
	entry := writers[0]
	member := *entry.Step
	if member.Repair != "" {
		return fmt.Errorf("--best-of cannot repeat %s, which has the option repair", member.Agent)
	}
	// Work that a later step completes cannot be held to the run's check yet.
	last := request.Chain.Entries[len(request.Chain.Entries)-1].Step
	if last != nil && last.Sh == RunVerify && len(writers) == 1 && member.Cwd == "" {
		member.Verify = append(slices.Clone(member.Verify), RunVerify)
	}
	group := &chains.Group{GroupOptions: chains.GroupOptions{As: member.As, Pick: chains.PickJudge}}
	member.As = ""
	for _, model := range models {
		group.Steps = append(group.Steps, member)
		if model != "" {
			group.Steps[len(group.Steps)-1].Model = model
		}
	}
	entry.Step, entry.Group = nil, group
	return nil
}

// readBestOf returns the model of each attempt, or "" for the step's own.
func readBestOf(text string) ([]string, error) {
	const most = 20
	models := strings.Split(text, ",")
	for i := range models {
		models[i] = strings.TrimSpace(models[i])
	}
	count, err := strconv.Atoi(models[0])
	switch {
	case err == nil && len(models) == 1 && count >= 2 && count <= most:
		return make([]string, count), nil
	case err != nil && len(models) >= 2 && len(models) <= most && !slices.Contains(models, ""):
		return models, nil
	}
	return nil, fmt.Errorf("--best-of %q must be a number from 2 to %d, or that many models with commas between them", text, most)
}

// writersIn lists the entries with a step whose job is to change code.
func writersIn(entries []chains.Entry, known *agents.Set) (found []*chains.Entry, err error) {
	for position, entry := range chains.Walk("", entries) {
		if entry.Loop != nil {
			inner, err := writersIn(entry.Loop.Entries, known)
			if err != nil {
				return nil, err
			}
			found = append(found, inner...)
			continue
		}
		for _, slot := range entry.Slots(position) {
			if slot.Step.Sh != "" {
				continue
			}
			agent, err := known.Get(slot.Step.Agent)
			if err != nil {
				return nil, err
			}
			// An agent that is let off the completion guard, as delegate is, may still be there to edit.
			applied := slot.Step.Apply(agent)
			applied.CompletionGuard, applied.Output = true, agent.Output
			if applied.Guarded() && (agent.CompletionGuard || agent.Has("edit") || agent.Has("write")) {
				found = append(found, entry)
				break
			}
		}
	}
	return found, nil
}
