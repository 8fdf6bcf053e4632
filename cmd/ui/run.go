package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// RunStatus is a run with what a person needs to take the next step.
type RunStatus struct {
	audit.Summary
	Changes   []gitops.FileStat
	Questions []engine.Question
	Approval  *engine.Approval
	// Landed says that there is nothing left to land.
	Landed bool
}

// Ending prints how a run ended: the diffstat, the cost and the next command.
func Ending(s *Stream, run RunStatus) {
	s.Printf("\n")
	s.sample(run.Sample, run.ID)
	if len(run.Changes) > 0 {
		s.DiffStat(run.Changes, mostFiles)
	}
	for _, pick := range run.Picks {
		s.Printf("%s\n", s.wrap(joinSome(": ", pickWords(pick), pick.Reason), 0))
	}
	s.Printf("%s %s %s: %s, %s, %s\n", s.RunMark(run.Summary), run.ID, s.standing(run.Summary), Count(len(run.Steps), "step"), Tokens(run.Usage), Cost(run.Usage))
	if run.Error != nil {
		s.Printf("%s\n", indented(s.wrap(*run.Error, 2)))
	}
	shardTable(s, run.Shards)
	printNext(s, run)
}

func printNext(s *Stream, run RunStatus) {
	var rows []Row
	suggest := func(command, why string) {
		rows = append(rows, Row{"  " + s.Cyan("git baton "+strings.Replace(command, "RUN", run.ID.Short(), 1)), s.Faint(why)})
	}
	switch {
	case run.Status == trail.Running:
		suggest("status RUN --watch", "follow it")
		suggest("stop RUN", "stop it, keeping its work")
	case len(run.FollowedBy) > 0 && run.Work != audit.Landed:
		suggest("status "+run.FollowedBy[0].Short(), "see the newest run that goes on from it")
	case run.Sample != nil:
		suggestAfterSample(suggest, run.Sample)
	case run.Status == trail.Incomplete && !run.HeldBack:
		suggestAfterSkipping(suggest, run)
	case run.Approval != nil:
		step := string(run.Approval.Step)
		suggest("show RUN "+cmp.Or(run.Approval.Handoff, step), "read it")
		suggest("resume RUN", "approve it and go on")
		if name := run.Approval.Handoff; name != "" {
			suggest("resume RUN --with "+name+"=FILE", "go on with your own text")
		}
		suggest("continue RUN --agent "+step+" 'a note'", "send it back")
	case len(run.Questions) > 0:
		asker := string(run.Questions[0].Step)
		if !strings.Contains(asker, "-") { // a group's number would read as the answer
			asker = "step " + asker
		}
		if run.Questions[0].FanOut != "" {
			suggest("resume RUN 'your answer'", "answer every item that asks, and tell those yet to start")
			asker = "only " + asker
		}
		suggest("reply RUN 'your answer'", "answer "+asker+" and go on")
	case run.Status == trail.Blocked:
		suggest("report RUN --format md", "read the findings")
	case engine.HigherCap(run.Summary) != "":
		suggest("resume RUN --max-cost "+engine.HigherCap(run.Summary), "go on under a higher cap")
	case awaitsShards(run.Summary):
		suggest("resume RUN --wait", "wait for the shards, merge their items and go on")
		suggest("resume RUN --here", "do the items that are left in this clone")
		suggest("status RUN", "see how far each shard is")
	case !run.Status.HasResult():
		suggest("resume RUN", "go on; no finished step runs again")
		if run.Status == trail.Failed {
			suggest("continue RUN 'what to change'", "go on with a correction")
		}
	case run.HeldBack && run.Work != audit.Landed:
		suggest("show "+run.VerdictRun.Short()+" "+string(run.VerdictStep), "read why it is not ready")
		suggest("continue RUN 'what to change'", "have that mended, and reviewed again")
		suggest("land RUN --force", "land it as it is")
	case len(run.Changes) > 0 && !run.Landed:
		suggest("diff RUN", "read the change")
		if at := slices.IndexFunc(run.Steps, func(step audit.StepSummary) bool { return step.NotPicked && step.Commit != "" }); at >= 0 {
			suggest("diff RUN --step "+string(run.Steps[at].ID.Position()), "read one that was not picked")
		}
		suggest("try RUN", "open a shell in the result")
		suggest("continue RUN 'what to change'", "have more done")
		suggest("land RUN", "bring it onto your branch")
	default:
		suggest("log RUN", "see what each step read and wrote")
	}
	s.Printf("Next:\n")
	s.Table(rows)
}

// Steps prints a line for each step of a run.
func Steps(s *Stream, run audit.Summary) {
	rows := make([]Row, len(run.Steps))
	for i, step := range run.Steps {
		rows[i] = Row{Sprintf("%s %s", s.StepMark(step), step.ID), cmp.Or(s.stepNote(step), s.Status(step.Status))}
		if step.From != "" {
			rows[i] = append(rows[i], "", "", "", Safe(step.Title))
		} else if step.Status != trail.Pending && step.Status != trail.Skipped {
			about := cmp.Or(step.Doing, step.Title)
			rows[i] = append(rows[i], Safe(Duration(step.Took())), Safe(Tokens(step.Usage)), Safe(Cost(step.Usage)), Safe(about))
		}
	}
	s.Table(rows)
}

// Runs prints a line for each run.
func Runs(s *Stream, runs []audit.Summary) { s.Table(runRows(s, runs)) }

func runRows(s *Stream, runs []audit.Summary) []Row {
	rows := make([]Row, len(runs))
	for i, run := range runs {
		rows[i] = Row{
			Sprintf("%s %s", s.RunMark(run), run.ID), s.standing(run), Sprintf("%d/%d", finished(run.Steps), len(run.Steps)),
			Safe(Cost(run.Usage)), s.Faint(humanize.Time(run.Created)), Safe(runTitle(run)),
		}
	}
	return rows
}
