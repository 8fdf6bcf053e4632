package trail

import (
	"cmp"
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
	// Run is set where another chain was started on that result. Only a follow-up of Run can try it again.
	Run ID `json:"run,omitempty"`
}

// In returns the run that can try the member again, given the one whose result lacks it.
func (m Missing) In(lacking ID) ID { return cmp.Or(m.Run, lacking) }

// ItemsOf names each of missing.
func ItemsOf(missing []Missing) []string {
	names := make([]string, len(missing))
	for i, m := range missing {
		names[i] = m.Item
	}
	return names
}

// Missing returns what the groups of the run's chain have set aside so far, in order.
func (r *Run) Missing() ([]Missing, error) {
	byGroup, _, err := r.missingByGroup()
	return slices.Concat(byGroup...), err
}

// missingByGroup has a list for each group with onFailure=skip. The tip holds the first merged of them.
func (r *Run) missingByGroup() (byGroup [][]Missing, merged int, err error) {
	for position, entry := range chains.Walk("", r.Chain.Entries) {
		if !entry.SkipsFailures() {
			continue
		}
		var missing []Missing
		if group, _ := r.Step(position.ID()); group.InTip {
			if missing, err = r.MissingIn(group); err != nil {
				return nil, 0, err
			}
			merged = len(byGroup) + 1
		}
		byGroup = append(byGroup, missing)
	}
	return byGroup, merged, nil
}

// MissingIn returns what a group has merged without.
func (r *Run) MissingIn(group Step) (missing []Missing, err error) {
	text, err := r.StepText(group, MissingFile)
	if err != nil || text == "" {
		return nil, err
	}
	err = json.Unmarshal([]byte(text), &missing)
	if err == nil && slices.ContainsFunc(missing, func(m Missing) bool { return m.Step.Position().Parent() != group.ID.Position() || m.Run != "" }) {
		err = errors.New("it lists a step that is not one of the group's")
	}
	if err != nil {
		return nil, fmt.Errorf("the %s of step %s of run %s is damaged: %w", MissingFile, group.ID, r.ID, err)
	}
	return missing, nil
}

// SetAside returns a test of whether a step is a failed member that its group
// goes on without. A group in which all have failed has failed itself. A retry
// then still has its parent's result, and goes on unless that would cost a whole fan-out.
func (r *Run) SetAside() func(Step) bool {
	goesOn := map[chains.Position]bool{}
	return func(step Step) bool {
		group := step.ID.Position().Parent()
		if step.Status != Failed || step.ID.Position().Last().Kind != chains.Declared || !r.Chain.SkipsFailuresAt(group) {
			return false
		}
		if _, known := goesOn[group]; !known {
			goesOn[group] = r.Retries(group) && r.RepeatedFanOut() == "" || !r.allFailed(group)
		}
		return goesOn[group]
	}
}

// allFailed reports whether each member of a group that has a commit has failed.
func (r *Run) allFailed(group chains.Position) bool {
	return !slices.ContainsFunc(r.Members(group), func(member Step) bool { return member.Status != Failed })
}

// Retries reports whether the run is there to try again what the group at a position set aside.
func (r Record) Retries(group chains.Position) bool {
	return r.Parent != nil && r.Parent.Kind == Retried && group == EntryAt(r.Parent.Entries+1)
}

// RepeatedFanOut returns the first fan-out of agents after the group that the run retries, or "".
// All its items run again, since any of them may have read what the retry changes.
func (r Record) RepeatedFanOut() chains.Position {
	if r.Parent == nil || r.Parent.Kind != Retried {
		return ""
	}
	for _, slot := range r.Chain.Slots() {
		if entry := EntryOf(slot.ID.Position()); slot.Many && slot.Step.Sh == "" && entry > r.Parent.Entries+1 {
			return EntryAt(entry)
		}
	}
	return ""
}

// keeps reports whether the run has the step at a position from its parent, if the
// parent finished it: in an inherited entry, or in the group that it retries, as a member or the user's say.
func (r Record) keeps(position chains.Position) bool {
	parts := position.Parts()
	entry := EntryAt(parts[0].Number)
	isMember := len(parts) > 1 && (parts[1].Kind == chains.Declared || parts[1].Kind == chains.Sampled)
	return r.Inherits(position) || r.Retries(entry) && (isMember || position.Parent() == instructionsAt(entry))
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
