package step

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// runTaskLimit is how much of the run's task a step is given beside its own.
const runTaskLimit = 16 << 10

// runTask returns the run's task, unless the step's own has it. A run that was given
// none takes its first step's, which says nothing of the whole if that step is
// a command or one of a group.
func (t *attempt) runTask() string {
	task := strings.TrimSpace(t.run.Task)
	if t.spec.isPathItem() && !slices.Contains(chains.Variables(t.spec.Step.Task), "task") && !repeats(t.task, task) {
		// It is all that the item is asked, however short or long.
		return t.spec.shorten(task, plan.TaskLimit(t.resolved.Models[0].Model), t.run.ID.Dir()+"/"+trail.RecordFile)
	}
	if strings.Contains(t.task, task) || t.spec.Outputs != nil && slices.Contains(chains.Variables(t.spec.Step.Task), "task") {
		return ""
	}
	for _, slot := range t.run.Chain.Slots() {
		if slot.Step.Sh == t.run.Task || slot.Step.Task == t.run.Task && inGroup(slot.ID.Position()) {
			return ""
		}
	}
	return t.spec.shorten(task, runTaskLimit, t.run.ID.Dir()+"/"+trail.RecordFile)
}

// inGroup reports whether a position is that of a group's or a fan-out's member.
func inGroup(position chains.Position) bool {
	parent := position.Parent()
	return parent != "" && position.Last().Kind == chains.Declared && parent.Last().Kind == chains.Declared
}

// authors names the steps that an output is from. Those of a group come with
// their titles, in the order of the output's numbered parts.
func authors(out Output) string {
	const most = 20
	if len(out.From) == 1 {
		return string(out.From[0].ID)
	}
	return list.Describe(most, out.From, func(from trail.Step) string { return fmt.Sprintf("%s (%s)", from.ID, from.Title()) })
}

// quotedAuthors names the steps whose outputs the step's task places.
func (t *attempt) quotedAuthors() string {
	if t.spec.Outputs == nil {
		return ""
	}
	var names []string
	for _, variable := range chains.Variables(t.spec.Step.Task) {
		var out Output
		if variable == "previous" {
			out = t.spec.Outputs.Previous
		} else if as, named := strings.CutPrefix(variable, "outputs."); named {
			out = t.spec.Outputs.Named[as]
		}
		if len(out.From) > 0 && strings.TrimSpace(out.Text) != "" {
			names = append(names, authors(out))
		}
	}
	return strings.Join(list.Distinct(names), "; ")
}

// writerOf returns the step that left a handoff as it is. It is zero where a merge joined several.
func (t *attempt) writerOf(handoff trail.Handoff) trail.Step {
	for _, earlier := range slices.Backward(t.run.Done()) {
		if earlier.Agent != "" && slices.Contains(earlier.Wrote, handoff) {
			return earlier
		}
	}
	return trail.Step{}
}
