package trail

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains"
)

// MissingFile, in the folder of a group with onFailure=skip, lists the members
// that its merge lacks. It is a file so that it stays with the folder, also
// where the commits are squashed or out of reach.
const MissingFile = "missing.json"

// Missing is a member that failed, and that its group went on without.
type Missing struct {
	Step chains.StepID `json:"step"`
	// Item is its path or key, or else its title.
	Item  string `json:"item"`
	Error string `json:"error"`
	// Commit holds the work that it left. Its run's refs keep that.
	Commit string `json:"commit"`
}

// ItemsOf names each of missing.
func ItemsOf(missing []Missing) []string {
	names := make([]string, len(missing))
	for i, m := range missing {
		names[i] = m.Item
	}
	return names
}

// Missing returns what the run's result lacks so far, in the chain's order.
func (r *Run) Missing() (all []Missing, err error) {
	for position, entry := range chains.Walk("", r.Chain.Entries) {
		if !entry.SkipsFailures() {
			continue
		}
		group, _ := r.Step(position.ID())
		if !group.InTip {
			continue
		}
		missing, err := r.MissingIn(group)
		if err != nil {
			return nil, err
		}
		all = append(all, missing...)
	}
	return all, nil
}

// MissingIn returns what a group has merged without.
func (r *Run) MissingIn(group Step) (missing []Missing, err error) {
	text, err := r.StepText(group, MissingFile)
	if err != nil || text == "" {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &missing)
	if err == nil && slices.ContainsFunc(missing, func(m Missing) bool { return m.Step.Position().Parent() != group.ID.Position() }) {
		err = errors.New("it lists a step that is not one of the group's")
	}
	if err != nil {
		return nil, fmt.Errorf("the %s of step %s of run %s is damaged: %w", MissingFile, group.ID, r.ID, err)
	}
	return missing, nil
}

// SetAside returns a test of whether a step is a failed member that its group
// goes on without. A group in which all have failed has failed itself.
func (r *Run) SetAside() func(Step) bool {
	goesOn := map[chains.Position]bool{}
	return func(step Step) bool {
		group := step.ID.Position().Parent()
		if step.Status != Failed || step.ID.Position().Last().Kind != chains.Declared || !r.Chain.SkipsFailuresAt(group) {
			return false
		}
		if _, known := goesOn[group]; !known {
			goesOn[group] = r.Retries(group) || slices.ContainsFunc(r.Members(group), func(other Step) bool { return other.Status != Failed })
		}
		return goesOn[group]
	}
}

// Retries reports whether the run is there to try again what the group at a position set aside.
func (r Record) Retries(group chains.Position) bool {
	return r.Parent != nil && r.Parent.Kind == Retried && group == EntryAt(r.Parent.Entries+1)
}

// keeps reports whether the run has the step at a position from its parent, if the
// parent finished it: in an inherited entry, or beside the members that it retries.
func (r Record) keeps(position chains.Position) bool {
	parts := position.Parts()
	isMember := len(parts) > 1 && (parts[1].Kind == chains.Declared || parts[1].Kind == chains.Sampled)
	return r.Inherits(position) || isMember && r.Retries(EntryAt(parts[0].Number))
}

// Retried returns what the run is there to try again, by step.
func (r *Run) Retried() (map[chains.StepID]Missing, error) {
	if r.Parent == nil || r.Parent.Kind != Retried {
		return nil, nil
	}
	under, err := r.Repo.ReadCommit(r.Start.Parents[0])
	if err != nil {
		return nil, fmt.Errorf("read the result of run %s: %w", r.Parent.Run, err)
	}
	missing, err := r.MissingIn(Step{ID: EntryAt(r.Parent.Entries + 1).ID(), Commit: under})
	byStep := make(map[chains.StepID]Missing, len(missing))
	for _, m := range missing {
		byStep[m.Step] = m
	}
	return byStep, err
}

// MissingFrom returns what the last runs of a line lack, given oldest first. A run
// answers for its parent's items, unless it began another chain on the parent's result.
func MissingFrom(runs []*Run) (all []Missing, err error) {
	for i, run := range runs {
		if i+1 < len(runs) && runs[i+1].Parent.Kind != StartedFrom {
			continue
		}
		missing, err := run.Missing()
		if err != nil {
			return nil, err
		}
		all = append(all, missing...)
	}
	return all, nil
}
