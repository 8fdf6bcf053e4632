package ui

import (
	"cmp"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// RunMark is Mark for a run.
func (s *Stream) RunMark(run audit.Summary) Styled { return s.Mark(run.Status) }

// StepMark is Mark for a step.
func (s *Stream) StepMark(step audit.StepSummary) Styled { return s.Mark(step.Status) }

// standing returns a run's state, and where its work is.
func (s *Stream) standing(run audit.Summary) Styled {
	text := s.Status(run.Status)
	switch run.Work {
	case audit.Landed:
		text = s.Green("landed")
	case audit.Waiting:
		text += ", " + s.Yellow("waiting to land")
	case audit.Followed:
		text += ", " + s.Faint("followed by "+run.FollowedBy[0].Short())
	}
	return text
}

// stepNote returns what a step's state does not say, or nothing.
func (s *Stream) stepNote(step audit.StepSummary) Styled {
	if step.From != "" {
		return s.Faint("kept from " + step.From.Short())
	}
	return ""
}

// runTitle returns what a run was asked, after a sign if it follows another.
func runTitle(run audit.Summary) string {
	if run.Parent == nil {
		return run.Title()
	}
	return "↳ " + run.Title()
}

// relation says how a run goes on from its parent, which name stands for if given.
func relation(parent *trail.Parent, name string) string {
	if parent == nil {
		return ""
	}
	name = cmp.Or(name, parent.Run.Short())
	switch parent.Kind {
	case trail.Continued:
		return "continues " + name
	case trail.Redone:
		return "redoes " + name + " from " + string(parent.Step)
	}
	return "starts from " + name
}
