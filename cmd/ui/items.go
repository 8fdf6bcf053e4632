package ui

import (
	"fmt"
	"math"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// sample prints what each item of a sample changed, or else answered.
func (s *Stream) sample(sample *trail.Sample, run trail.ID) {
	if sample == nil {
		return
	}
	const mostLines = 80
	for _, item := range sample.Steps {
		s.Printf("%s %s %s\n", s.Mark(item.Status), s.Bold(item.Item), s.Faint(string(item.Step)))
		if item.Error != "" {
			s.Printf("%s\n", indented(s.wrap(item.Error, 2)))
		} else if item.Patch == "" {
			s.Printf("%s\n", indented(s.wrap("It changed nothing: "+item.Answer, 2)))
		}
		lines := s.colouredPatch(item.Patch)
		if len(lines) > mostLines {
			lines = append(lines[:mostLines], s.Faint("… git baton diff "+run.Short()+" --step "+string(item.Step.Position())))
		}
		s.Printf("%s\n", joined(lines))
	}
}

func suggestAfterSample(suggest func(command, why string), sample *trail.Sample) {
	resume := "resume RUN"
	if sample.OverCap() {
		const margin = 1.25 // a few items tell the rate only roughly
		resume += fmt.Sprintf(" --max-cost %g", math.Ceil(*sample.Projected*margin))
	}
	suggest(resume, fmt.Sprintf("keep these, and do the other %d", sample.Items-len(sample.Steps)))
	suggest(resume+" 'a correction'", "the same, and tell the others this")
	suggest("continue RUN 'a correction'", "do the sample again with it")
}

func suggestAfterSkipping(suggest func(command, why string), run RunStatus) {
	if len(run.FollowedBy) > 0 {
		suggest("status "+run.FollowedBy[0].Short(), "see the newest run that goes on from it")
		return
	}
	if len(run.Missing) > 0 {
		first := run.Missing[0]
		suggest("show "+first.In(run.ID).Short()+" "+string(first.Step.Position()), "read why one failed, and see its work")
	}
	suggest("continue "+trail.ToRetry(run.ID, run.Missing).Short(), "try again only what failed; add a text to help")
	if len(run.Changes) > 0 && !run.Landed && run.Work != audit.Landed {
		suggest("diff RUN", "read the rest")
		suggest("land RUN", "bring the rest onto your branch")
	}
}
