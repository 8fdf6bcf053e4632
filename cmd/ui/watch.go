package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// WatchRun follows a run, which look reads, until it is no longer running.
func WatchRun(ctx context.Context, s *Stream, look func() (*trail.Run, audit.Summary, error)) error {
	w := watch{frame: frame{out: s}, told: map[string]string{}}
	defer w.frame.draw("", nil)
	for {
		run, summary, err := look()
		if err != nil || summary.Status != trail.Running {
			return err
		}
		if s.live {
			lines := liveBoard(s, withTitles(run, summary.Steps), summary.Usage, "Ctrl-C leaves it running", s.room()-1)
			w.frame.draw("", append([]Styled{runHeading(s, run.ID)}, lines...))
		} else {
			for _, step := range summary.Steps {
				w.tell(string(step.ID), strings.TrimSuffix(string(step.Status)+": "+step.Doing, ": "))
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
	w := watch{frame: frame{out: s}, told: map[string]string{}}
	var table []Styled
	defer func() { w.frame.draw(joined(table), nil) }()
	for {
		runs, err := list()
		if err != nil {
			return err
		}
		if s.live {
			table = Align(runRows(s, runs[:min(len(runs), s.room()-1)]), s.Width())
			w.frame.draw("", append(table, s.Faint("  Watching for runs · Ctrl-C leaves them running")))
		} else {
			for _, run := range slices.Backward(runs) {
				w.tell(string(run.ID), fmt.Sprintf("%s %d/%d", run.Status, finished(run.Steps), len(run.Steps)))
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

// watch is a frame on a terminal, and elsewhere a line for each change.
type watch struct {
	frame frame
	told  map[string]string
}

func (w *watch) tell(name, state string) {
	if w.told[name] != state {
		w.frame.out.Printf("%s: %s\n", name, state)
	}
	w.told[name] = state
}
