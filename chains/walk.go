package chains

import "iter"

// This file is the one place that says which position each part of a chain has.

// Walk visits the entries that lie directly within a chain or a loop's round.
func Walk(within Position, entries []Entry) iter.Seq2[Position, *Entry] {
	return func(yield func(Position, *Entry) bool) {
		for i := range entries {
			if !yield(within.In(Declared, i+1), &entries[i]) {
				return
			}
		}
	}
}

// Slot is a step that a chain is known to have before it runs.
type Slot struct {
	ID   StepID
	Step *Step
	// Many marks the first member of a fan-out, which may have any number.
	Many bool
}

// Slots lists the chain's steps, with a loop's first round only.
func (c *Chain) Slots() []Slot { return slotsOf("", c.Entries) }

func slotsOf(within Position, entries []Entry) (slots []Slot) {
	for position, entry := range Walk(within, entries) {
		slots = append(slots, entry.Slots(position)...)
	}
	return slots
}

// Slots lists the steps of the entry at a position.
func (e *Entry) Slots(position Position) (slots []Slot) {
	switch {
	case e.Step != nil:
		return []Slot{{ID: position.Step(e.Step.Name()), Step: e.Step}}
	case e.FanOut != nil:
		return []Slot{{ID: position.In(Declared, 1).Step(e.FanOut.Step.Name()), Step: &e.FanOut.Step, Many: true}}
	case e.Loop != nil:
		return slotsOf(position.In(Round, 1), e.Loop.Entries)
	}
	for i := range e.Group.Steps {
		step := &e.Group.Steps[i]
		for range max(step.Count, 1) {
			slots = append(slots, Slot{ID: position.In(Declared, len(slots)+1).Step(step.Name()), Step: step})
		}
	}
	return slots
}

// At returns the step that the chain has at a position, or that a child there
// descends from. It is nil for a whole group or loop, and for a group's
// resolvers. Known is false if no run of the chain can have the position.
func (c *Chain) At(position Position) (step *Step, known bool) {
	return stepAt(c.Entries, position.Parts())
}

func stepAt(entries []Entry, parts []PositionPart) (step *Step, known bool) {
	// take reads the next part, if it is of that kind and no greater than most.
	take := func(kind Kind, most int) (index int, ok bool) {
		if len(parts) == 0 || parts[0].Kind != kind || parts[0].Number < 1 || parts[0].Number > most {
			return 0, false
		}
		index, parts = parts[0].Number-1, parts[1:]
		return index, true
	}
	at, ok := take(Declared, len(entries))
	if !ok {
		return nil, false
	}
	switch entry := &entries[at]; {
	case entry.Step != nil:
		step = entry.Step
	case entry.Group != nil:
		members := entry.Slots("")
		if n, ok := take(Declared, len(members)); ok {
			step = members[n].Step
		}
	case entry.FanOut != nil:
		if _, ok := take(Declared, entry.FanOut.MaxItems); ok {
			step = &entry.FanOut.Step
		}
	default:
		if _, ok := take(Round, entry.Loop.MaxRounds); ok {
			return stepAt(entry.Loop.Entries, parts)
		}
	}
	return step, len(parts) == 0 || parts[0].Kind == Merging || step != nil && parts[0].Kind == Child
}
