package ui

import (
	"cmp"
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
	// Landed says that there is nothing left to land.
	Landed bool
}

// Ending prints how a run ended: the diffstat, the cost and the next command.
func Ending(s *Stream, run RunStatus) {
	s.Printf("\n")
	if len(run.Changes) > 0 {
		s.DiffStat(run.Changes, mostFiles)
	}
	s.Printf("%s %s %s: %s, %s, %s\n", s.Mark(run.Status), run.ID, s.Status(run.Status), Count(len(run.Steps), "step"), Tokens(run.Usage), Cost(run.Usage))
	if run.Error != nil {
		s.Printf("%s\n", indented(s.wrap(*run.Error, 2)))
	}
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
	case len(run.Questions) > 0:
		suggest("reply RUN 'your answer'", "answer "+string(run.Questions[0].Step)+" and go on")
	case run.Status == trail.Blocked:
		suggest("report RUN --format md", "read the findings")
	case engine.HigherCap(run.Summary) != "":
		suggest("resume RUN --max-cost "+engine.HigherCap(run.Summary), "go on under a higher cap")
	case run.Status != trail.Done:
		suggest("resume RUN", "go on; no finished step runs again")
	case len(run.Changes) > 0 && !run.Landed:
		suggest("diff RUN", "read the change")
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
		rows[i] = Row{Sprintf("%s %s", s.Mark(step.Status), step.ID), s.Status(step.Status)}
		if step.Status != trail.Pending && step.Status != trail.Skipped {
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
			Sprintf("%s %s", s.Mark(run.Status), run.ID), s.Status(run.Status), Sprintf("%d/%d", finished(run.Steps), len(run.Steps)),
			Safe(Cost(run.Usage)), s.Faint(humanize.Time(run.Created)), Safe(trail.Title(run.Task)),
		}
	}
	return rows
}
