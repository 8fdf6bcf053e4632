package ui

import (
	"cmp"
	"strings"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
)

// notReadyMark takes the place of the tick for work that was judged not ready.
const notReadyMark = "!"

// RunMark is Mark for a run.
func (s *Stream) RunMark(run audit.Summary) Styled {
	if run.Status == trail.Done && run.NotReady() {
		return s.Yellow(notReadyMark)
	}
	return s.Mark(run.Status)
}

// StepMark is Mark for a step.
func (s *Stream) StepMark(step audit.StepSummary) Styled {
	switch {
	case step.NotPicked && step.Status != trail.Failed:
		return s.Mark(trail.Skipped)
	case step.Status == trail.Done && step.Verdict == verdict.NotReady:
		return s.Yellow(notReadyMark)
	}
	return s.Mark(step.Status)
}

// verdictWords returns a verdict as people read it.
func verdictWords(v verdict.Verdict) string { return strings.ReplaceAll(string(v), "-", " ") }

// pickWords says who kept a member.
func pickWords(pick audit.Pick) string {
	by := map[trail.Chooser]string{trail.ByJudge: "picked by the judge", trail.ByUser: "picked by the user", trail.BySupervisor: "picked by the supervisor"}
	return string(pick.Winner) + " was " + cmp.Or(by[pick.By], "the only one left")
}

// standing returns a run's state, the verdict on it, and where its work is.
func (s *Stream) standing(run audit.Summary) Styled {
	state, colour := string(run.Status), func(text string) Styled { return s.inColourOf(run.Status, text) }
	if run.Work == audit.Landed {
		state, colour = "landed", s.Green
	}
	if run.Status == trail.Incomplete && run.Work == audit.Landed {
		state, colour = "landed incomplete", s.Yellow
	}
	if run.Status == trail.Incomplete && len(run.Missing) > 0 {
		state += " (lacks " + Count(len(run.Missing), "item") + ")"
	}
	switch {
	case run.Verdict == nil || run.Status == trail.Running:
	case run.NotReady() && run.Status == trail.Done:
		state, colour = state+", not ready", s.Yellow
	default:
		state += ", " + verdictWords(*run.Verdict)
	}
	switch {
	case run.Work == audit.Waiting && !run.HeldBack:
		return colour(state) + ", " + s.Cyan("waiting to land")
	case run.Work == audit.PartlyLanded:
		return colour(state) + ", " + s.Cyan("partly landed")
	case run.Work == audit.Followed || run.Status == trail.Incomplete && len(run.FollowedBy) > 0:
		return colour(state) + ", " + s.Faint("followed by "+run.FollowedBy[0].Short())
	}
	return colour(state)
}

// stepNote returns what a step's state does not say, or nothing.
func (s *Stream) stepNote(step audit.StepSummary) Styled {
	switch {
	case step.NotPicked && step.Status != trail.Failed:
		return s.Faint("not picked")
	case step.From != "":
		return s.Faint("kept from " + step.From.Short())
	case step.Verdict == verdict.NotReady:
		return s.Yellow(verdictWords(step.Verdict))
	}
	return s.Green(verdictWords(step.Verdict))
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
	case trail.Retried:
		return "retries what " + name + " set aside"
	case trail.Redone:
		return "redoes " + name + " from " + string(parent.Step)
	}
	return "starts from " + name
}
