// Package chains holds a chain as data: it reads expressions, Markdown and
// JSON into one type, checks it before anything is spent, and fills in its
// templates. It runs nothing.
package chains

import (
	"iter"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/source"
)

// The limits of a chain.
const (
	MaxEntries = 500
	MaxItems   = 10_000
	// MaxConcurrency is the most steps of a group that may be asked to run at once.
	MaxConcurrency = 1000
	MaxRounds      = 20
)

// Chain is a list of entries that run in order. As JSON it is a .chain.json file.
type Chain struct {
	// Name is qualified by the package, if the file names one.
	Name        string
	Description string
	Entries     []Entry
	// Source is the file, or "builtin"; an expression has none.
	Source string
	Scope  agents.Scope
	// Saved is set for a chain from a file. If none of its steps places
	// {task}, every step is to be given the task.
	Saved bool
	// Warnings are about its file, for the run that uses it to show.
	Warnings source.Problems

	dir      string // where its schema files are looked for first
	confined bool   // it came with the project, so it may name no file outside
}

// Entry is exactly one of a step, a group, a fan-out and a loop.
type Entry struct {
	Step   *Step
	Group  *Group
	FanOut *FanOut
	Loop   *Loop
	// When skips the entry unless it holds.
	When *Condition
	Pos  source.Pos
}

// Group is steps that start from the same commit and run side by side.
type Group struct {
	Steps []Step
	GroupOptions
}

// GroupOptions are what a group and a fan-out have in common.
type GroupOptions struct {
	// As names the members' joined output.
	As string
	// Concurrency is 0 unless the chain sets it.
	Concurrency int
	FailFast    bool
	OnConflict  OnConflict
	OnFailure   OnFailure
	Pick        Pick
}

// Pick says who chooses the one member that a group keeps.
type Pick string

// MergeAll, the default, keeps every member.
const (
	MergeAll  Pick = ""
	PickJudge Pick = "judge"
	PickAsk   Pick = "ask"
)

// OnConflict says what happens when members change the same lines.
type OnConflict string

// Resolve, the default, hands a conflict to a step; Stop pauses the run.
const (
	Resolve OnConflict = ""
	Stop    OnConflict = "stop"
)

// Members returns the steps with each repeated as its count says.
func (g *Group) Members() []Step {
	members := make([]Step, 0, len(g.Steps))
	for _, step := range g.Steps {
		copies := max(step.Count, 1)
		step.Count, step.groupAs = 0, g.As
		for range copies {
			members = append(members, step)
		}
	}
	return members
}

// Loop repeats its entries until a condition holds.
type Loop struct {
	Entries   []Entry
	Until     *Condition
	MaxRounds int
}

// Steps yields every step as declared, those of groups and loops included.
func (c *Chain) Steps() iter.Seq[*Step] {
	var steps []*Step
	for entry := range allEntries(c.Entries) {
		steps = append(steps, entry.steps()...)
	}
	return slices.Values(steps)
}

// Uses reports whether any step places the variable, such as "task".
func (c *Chain) Uses(variable string) bool {
	for entry := range allEntries(c.Entries) {
		if entry.FanOut != nil && entry.FanOut.names(variable) {
			continue
		}
		for _, step := range entry.steps() {
			if slices.Contains(step.variables(), variable) {
				return true
			}
		}
	}
	return false
}

// NeedsFormat2 reports whether the chain has an option that a reader of format 1 would ignore.
func (c *Chain) NeedsFormat2() bool {
	for entry := range allEntries(c.Entries) {
		if entry.Pick() != MergeAll || slices.ContainsFunc(entry.steps(), func(s *Step) bool { return s.Approve || s.Repair != "" }) {
			return true
		}
	}
	return false
}

// NeedsFormat3 reports whether the chain has an option that a reader of format 2 would ignore or refuse.
func (c *Chain) NeedsFormat3() bool {
	for entry := range allEntries(c.Entries) {
		if f := entry.FanOut; entry.SkipsFailures() || f != nil && (f.From.Output == "" || f.Sample > 0) {
			return true
		}
	}
	return false
}

// FanOuts returns the chain's fan-outs, those in loops included.
func (c *Chain) FanOuts() (all []*FanOut) {
	for entry := range allEntries(c.Entries) {
		if entry.FanOut != nil {
			all = append(all, entry.FanOut)
		}
	}
	return all
}

// Clone returns a copy whose entries and steps can be changed freely.
func (c *Chain) Clone() *Chain {
	clone := *c
	clone.Entries = cloneEntries(c.Entries)
	return &clone
}

func cloneEntries(entries []Entry) []Entry {
	entries = slices.Clone(entries)
	for i := range entries {
		switch e := &entries[i]; {
		case e.Step != nil:
			e.Step = new(*e.Step)
		case e.Group != nil:
			e.Group = &Group{Steps: slices.Clone(e.Group.Steps), GroupOptions: e.Group.GroupOptions}
		case e.FanOut != nil:
			e.FanOut = new(*e.FanOut)
		case e.Loop != nil:
			e.Loop = new(*e.Loop)
			e.Loop.Entries = cloneEntries(e.Loop.Entries)
		}
	}
	return entries
}

// allEntries yields each entry, a loop before those inside it.
func allEntries(entries []Entry) iter.Seq[*Entry] {
	var all []*Entry
	for i, entry := range entries {
		all = append(all, &entries[i])
		if entry.Loop != nil {
			all = slices.AppendSeq(all, allEntries(entry.Loop.Entries))
		}
	}
	return slices.Values(all)
}

// steps returns the entry's own steps: none for a loop.
func (e *Entry) steps() []*Step {
	var steps []*Step
	switch {
	case e.Step != nil:
		steps = append(steps, e.Step)
	case e.FanOut != nil:
		steps = append(steps, &e.FanOut.Step)
	case e.Group != nil:
		for i := range e.Group.Steps {
			steps = append(steps, &e.Group.Steps[i])
		}
	}
	return steps
}

// options returns those of a group or fan-out, else nil.
func (e *Entry) options() *GroupOptions {
	switch {
	case e.Group != nil:
		return &e.Group.GroupOptions
	case e.FanOut != nil:
		return &e.FanOut.GroupOptions
	}
	return nil
}

// Pick returns who chooses among the members of a group or fan-out.
func (e *Entry) Pick() Pick {
	if options := e.options(); options != nil {
		return options.Pick
	}
	return MergeAll
}

// groupCopies makes a group of a step that has a count.
func (e *Entry) groupCopies() {
	if step := e.Step; step != nil && step.Count > 1 {
		e.Group = &Group{GroupOptions: GroupOptions{As: step.As}}
		step.As = ""
		e.Step, e.Group.Steps = nil, []Step{*step}
	}
}

// liftPick gives a group the pick that is written on a member, as in worker[count=3,pick=judge].
func (e *Entry) liftPick(problems *source.Problems) {
	for _, step := range e.steps() {
		switch options := e.options(); {
		case step.pick == MergeAll:
		case options == nil:
			problems.Errorf(step.Pos, "pick chooses among steps that run side by side; put it on a group, or give this step a count")
		case options.Pick != MergeAll && options.Pick != step.pick:
			problems.Errorf(step.Pos, "pick is %s here and %s elsewhere in the group; give it once", step.pick, options.Pick)
		default:
			options.Pick = step.pick
		}
		step.pick = MergeAll
	}
}

// conditions returns the entry's when and until.
func (e *Entry) conditions() []*Condition {
	all := []*Condition{e.When}
	if e.Loop != nil {
		all = append(all, e.Loop.Until)
	}
	return slices.DeleteFunc(all, func(c *Condition) bool { return c == nil })
}

// finish follows parsing in every syntax: it applies the limit on entries and
// fills in the default tasks.
func (c *Chain) finish(problems *source.Problems) {
	size := 0
	for entry := range allEntries(c.Entries) {
		entry.groupCopies()
		entry.liftPick(problems)
		weight := 0
		for _, step := range entry.steps() {
			weight += max(step.Count, 1)
		}
		if size += max(weight, 1); size > MaxEntries {
			problems.Errorf(entry.Pos, "more than the limit of %d entries in a chain", MaxEntries)
			return
		}
	}
	// Where no step of a file places the task, all are given it; placing it
	// in the first would take it from the others.
	first := "{task}"
	if c.Saved && !c.Uses("task") {
		first = ""
	}
	for entry := range allEntries(c.Entries) {
		for _, step := range entry.steps() {
			if options := entry.options(); options != nil {
				step.groupAs = options.As
			}
			switch {
			case step.Task != "" || step.Sh != "":
			case entry.FanOut != nil:
				step.Task = "{" + entry.FanOut.Item + "}"
			default:
				step.Task = first
			}
		}
		if entry.Loop == nil {
			first = "{previous}"
		}
	}
}

// UnmarshalJSON reads what MarshalJSON wrote. It reads no file.
func (c *Chain) UnmarshalJSON(data []byte) error {
	var record struct{ Saved *bool }
	if err := source.Unmarshal(data, &record); err != nil {
		return err
	}
	parsed, problems := parseJSON("", string(data), record.Saved == nil || *record.Saved)
	if err := problems.Err(); err != nil {
		return err
	}
	*c = *parsed
	return nil
}
