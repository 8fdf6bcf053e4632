package ui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// WatchRun follows a run, which look reads, until it is no longer running.
func WatchRun(ctx context.Context, s *Stream, look func() (*trail.Run, audit.Summary, error)) error {
	live, changes := frame{out: s}, changeLog(s)
	defer live.draw("", nil)
	for {
		run, summary, err := look()
		if err != nil || summary.Status != trail.Running {
			return err
		}
		if s.live {
			lines := liveBoard(s, withTitles(run, summary.Steps), summary.Usage, "Ctrl-C leaves it running", s.room()-1)
			live.draw("", append([]Styled{runHeading(s, run.ID)}, lines...))
		} else {
			for _, step := range summary.Steps {
				changes(string(step.ID), joinSome(": ", string(step.Status), step.Doing))
			}
		}
		if !wait(ctx, redrawInterval) {
			return ctx.Err()
		}
	}
}

// WatchRuns follows the runs that list reads: on a terminal until ctx ends, and
// elsewhere until none is running.
func WatchRuns(ctx context.Context, s *Stream, list func() ([]audit.Summary, error)) error {
	live, changes := frame{out: s}, changeLog(s)
	var table []Styled
	defer func() { live.draw(joined(table), nil) }()
	for {
		runs, err := list()
		if err != nil {
			return err
		}
		if s.live {
			table = Align(runRows(s, runs[:min(len(runs), s.room()-1)]), s.Width())
			live.draw("", append(table, s.Faint("  Watching for runs · Ctrl-C leaves them running")))
		} else {
			for _, run := range slices.Backward(runs) {
				changes(string(run.ID), fmt.Sprintf("%s %d/%d", run.Status, finished(run.Steps), len(run.Steps)))
			}
			if !slices.ContainsFunc(runs, func(run audit.Summary) bool { return run.Status == trail.Running }) {
				return nil
			}
		}
		if !wait(ctx, time.Second/2) {
			return ctx.Err()
		}
	}
}

// changeLog returns a function that prints a line when a name's state is new.
// An empty state is noted and not printed.
func changeLog(s *Stream) func(name, state string) {
	last := map[string]string{}
	return func(name, state string) {
		if state != "" && state != last[name] {
			s.Printf("%s: %s\n", name, state)
		}
		last[name] = state
	}
}
