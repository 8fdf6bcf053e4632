package ui

import (
	"strings"

	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

// Plan prints what a run would do.
func Plan(s *Stream, preview plan.Preview) {
	s.Printf("%s\n", planHeading(s, preview))
	var rows []Row
	for _, step := range preview.Steps {
		rows = append(rows, Row{"  " + s.Bold(string(step.ID)), Safe(strings.TrimSuffix(step.Model+":"+step.Thinking, ":")), s.Faint(handoffs(step))})
	}
	for i, line := range Align(rows, 0) {
		s.Printf("%s\n", line)
		s.Table([]Row{{Safe("    " + trail.Title(preview.Steps[i].Task))}})
	}
}

func planHeading(s *Stream, preview plan.Preview) Styled {
	heading := Sprintf("%s from %s", s.Bold(preview.Name), shortHash(preview.Base))
	if preview.Branch != "" {
		heading += Sprintf(", for the branch %s", preview.Branch)
	}
	return heading
}

func handoffs(step plan.PreviewStep) string {
	return joinSome("; ", labelled("reads", strings.Join(step.Reads, ", ")), labelled("writes", step.Output))
}
