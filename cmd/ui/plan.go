package ui

import (
	"strings"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// Plan prints what a run would do.
func (s *Stream) Plan(plan engine.Preview) {
	s.Printf("%s\n", s.planHeading(plan))
	var rows []Row
	for _, step := range plan.Steps {
		rows = append(rows, Row{"  " + s.Bold(string(step.ID)), Safe(strings.TrimSuffix(step.Model+":"+step.Thinking, ":")), s.Faint(handoffs(step))})
	}
	for i, line := range Align(rows, 0) {
		s.Printf("%s\n", line)
		s.Table([]Row{{Safe("    " + trail.Title(plan.Steps[i].Task))}})
	}
}

func (s *Stream) planHeading(plan engine.Preview) Styled {
	heading := Sprintf("%s from %s", s.Bold(plan.Name), shortHash(plan.Base))
	if plan.Branch != "" {
		heading += Sprintf(", for the branch %s", plan.Branch)
	}
	return heading
}

func handoffs(step engine.PreviewStep) string {
	var parts []string
	if len(step.Reads) > 0 {
		parts = append(parts, "reads "+strings.Join(step.Reads, ", "))
	}
	if step.Output != "" {
		parts = append(parts, "writes "+step.Output)
	}
	return strings.Join(parts, "; ")
}
