package chains

import (
	"cmp"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Position is a place in a run: "2" for the chain's second entry, "2.1" for
// that group's first member, "3.r2.1" for the first entry of a loop's second
// round. The empty one is the chain itself.
type Position string

// Kind says what the last part of a position counts.
type Kind string

// The kinds of position.
const (
	Declared Kind = ""  // an entry, or a member of one
	Round    Kind = "r" // a round of a loop, or of the repairs that a step asks for
	Child    Kind = "c" // a step that another delegated
	Merging  Kind = "m" // a group's judge, a resolver of its conflict or, with no number, the check of its merge
	Fix      Kind = "f" // a repair after a failed --verify
	User     Kind = "u" // what the user did after an entry
	Sampled  Kind = "s" // the user's word to go on after a fan-out's sample
)

// PositionPart is one level of a position.
type PositionPart struct {
	Kind   Kind
	Number int
}

// In returns the position of the nth of a kind within p, counting from 1.
func (p Position) In(kind Kind, n int) Position { return p.below(string(kind) + strconv.Itoa(n)) }

// MergeCheck returns the position at which a group's merge is checked.
func (p Position) MergeCheck() Position { return p.below(string(Merging)) }

func (p Position) below(part string) Position {
	if p == "" {
		return Position(part)
	}
	return p + "." + Position(part)
}

// Parts returns the levels, outermost first. There is at least one.
func (p Position) Parts() (parts []PositionPart) {
	for text := range strings.SplitSeq(string(p), ".") {
		kind := strings.TrimRight(text, "0123456789")
		number, _ := strconv.Atoi(text[len(kind):]) // 0 if it has none
		parts = append(parts, PositionPart{Kind(kind), number})
	}
	return parts
}

// Last returns the innermost level.
func (p Position) Last() PositionPart { return p[strings.LastIndexByte(string(p), '.')+1:].Parts()[0] }

// Parent returns the position that holds p.
func (p Position) Parent() Position { return p[:max(strings.LastIndexByte(string(p), '.'), 0)] }

// Has reports whether p is, or lies within, a position of that kind.
func (p Position) Has(kind Kind) bool { return strings.Contains(string(p), "."+string(kind)) }

// Delegated reports whether p lies among the children of the step at parent.
func (p Position) Delegated(parent Position) bool {
	return strings.HasPrefix(string(p), string(parent.below(string(Child))))
}

// Undelegated returns the outermost step that p is a child of, or else p.
func (p Position) Undelegated() Position {
	outermost, _, _ := strings.Cut(string(p), "."+string(Child))
	return Position(outermost)
}

// Depth counts the groups and parents that p is inside. The steps of a loop
// follow one another, so a loop does not count, nor does what follows an entry.
func (p Position) Depth() int {
	count := func(kind Kind) int { return strings.Count(string(p), "."+string(kind)) }
	return max(0, strings.Count(string(p), ".")-2*count(Round)-count(Fix)-count(User))
}

// StepID names a step of a run, as in "2.1-reviewer". It is safe as part of a
// ref and as a folder's name. A commit about a whole entry has its position alone.
type StepID string

// ID returns the id of the commit about the entry at p.
func (p Position) ID() StepID { return StepID(p) }

// Step returns the id of an agent's step at p.
func (p Position) Step(agent string) StepID {
	const longest = 60
	agent = strings.TrimPrefix(agent, "baton.") // a private builtin goes by its role
	words := strings.FieldsFunc(agent, func(r rune) bool { return r != '.' && !isNameRune(r) })
	safe := strings.Join(words, "-")
	safe = safe[:min(len(safe), longest)]
	safe = strings.Join(strings.FieldsFunc(safe, func(r rune) bool { return r == '.' }), ".")
	if stem, ok := strings.CutSuffix(safe, ".lock"); ok {
		safe = stem + "-lock"
	}
	return StepID(string(p) + "-" + cmp.Or(safe, "step"))
}

// Position returns the id without its agent.
func (id StepID) Position() Position {
	position, _, _ := strings.Cut(string(id), "-")
	return Position(position)
}

// GoesBy reports whether name is the step's id, position or agent.
func (id StepID) GoesBy(name string) bool {
	position, agent, _ := strings.Cut(string(id), "-")
	return name == string(id) || name == position || name == agent
}

// Compare orders ids as the chain does. An entry's own commit, and a step that
// has children, come after what they hold. The repairs that a step asks for
// come after it, and last of all what the user did.
func (id StepID) Compare(other StepID) int {
	ours, theirs := id.Position().Parts(), other.Position().Parts()
	for i := range min(len(ours), len(theirs)) {
		if order := cmp.Or(cmp.Compare(ours[i].Kind, theirs[i].Kind), cmp.Compare(ours[i].Number, theirs[i].Number)); order != 0 {
			return order
		}
	}
	switch {
	case len(ours) < len(theirs) && id.precedes(theirs[len(ours)].Kind):
		return -1
	case len(theirs) < len(ours) && other.precedes(ours[len(theirs)].Kind):
		return 1
	}
	return cmp.Or(cmp.Compare(len(theirs), len(ours)), cmp.Compare(id, other))
}

// precedes reports whether the step comes before the positions of a kind that lie within its own.
func (id StepID) precedes(kind Kind) bool {
	return kind == User || kind == Round && id != id.Position().ID()
}

// What follows is the one place that says which position each part of a chain has.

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
	rest := positionReader(position.Parts())
	entry := rest.entry(c.Entries)
	switch {
	case entry == nil:
		return nil, false
	case entry.Step != nil:
		step = entry.Step
		if _, ok := rest.take(Round, step.Repairs()); ok {
			n, ok := rest.take(Declared, 2)
			if !ok {
				return nil, false
			}
			if n == 0 {
				step = c.Repairer(step)
			}
		}
	case entry.Group != nil:
		members := entry.Slots("")
		if n, ok := rest.take(Declared, len(members)); ok {
			step = members[n].Step
		}
	case entry.FanOut != nil:
		if _, ok := rest.take(Declared, entry.FanOut.MaxItems); ok {
			step = &entry.FanOut.Step
		}
	}
	return step, len(rest) == 0 || slices.Contains([]Kind{Merging, Fix, User, Sampled}, rest[0].Kind) || step != nil && rest[0].Kind == Child
}

// EntryAt returns the entry whose own position this is, or nil.
func (c *Chain) EntryAt(position Position) *Entry {
	rest := positionReader(position.Parts())
	if entry := rest.entry(c.Entries); len(rest) == 0 {
		return entry
	}
	return nil
}

// PickAt returns who chooses among the members of the group at a position.
// It is MergeAll wherever there is no group that picks.
func (c *Chain) PickAt(position Position) Pick {
	if entry := c.EntryAt(position); entry != nil {
		return entry.Pick()
	}
	return MergeAll
}

// FanOutAt returns the fan-out at a position, or nil.
func (c *Chain) FanOutAt(position Position) *FanOut {
	if entry := c.EntryAt(position); entry != nil {
		return entry.FanOut
	}
	return nil
}

// positionReader holds the parts of a position that are yet to be read.
type positionReader []PositionPart

// take reads the next part, if it is of that kind and no greater than most.
func (r *positionReader) take(kind Kind, most int) (index int, ok bool) {
	parts := *r
	if len(parts) == 0 || parts[0].Kind != kind || parts[0].Number < 1 || parts[0].Number > most {
		return 0, false
	}
	*r = parts[1:]
	return parts[0].Number - 1, true
}

// entry reads up to the innermost entry, through the rounds of loops. It is nil if there is none.
func (r *positionReader) entry(entries []Entry) *Entry {
	at, ok := r.take(Declared, len(entries))
	if !ok {
		return nil
	}
	if loop := entries[at].Loop; loop != nil {
		if _, ok := r.take(Round, loop.MaxRounds); ok {
			return r.entry(loop.Entries)
		}
	}
	return &entries[at]
}
