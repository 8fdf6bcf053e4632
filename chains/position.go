package chains

import (
	"cmp"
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
	Round    Kind = "r" // a round of a loop
	Child    Kind = "c" // a step that another delegated
	Merging  Kind = "m" // a resolver of a group's conflict or, with no number, the check of its merge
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

// Depth counts the groups and parents that p is inside. The steps of a loop
// follow one another, so a loop does not count.
func (p Position) Depth() int {
	return max(0, strings.Count(string(p), ".")-2*strings.Count(string(p), "."+string(Round)))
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
// has children, come after what they hold.
func (id StepID) Compare(other StepID) int {
	ours, theirs := id.Position().Parts(), other.Position().Parts()
	for i := range min(len(ours), len(theirs)) {
		if order := cmp.Or(cmp.Compare(ours[i].Kind, theirs[i].Kind), cmp.Compare(ours[i].Number, theirs[i].Number)); order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(theirs), len(ours)), cmp.Compare(id, other))
}
