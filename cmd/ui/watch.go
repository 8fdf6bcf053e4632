package ui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains/trail"
)

// WatchRun follows a run, which look reads, until it is no longer running.
func (s *Stream) WatchRun(ctx context.Context, look func() (*trail.Run, trail.Summary, error)) error {
	w := watch{frame: frame{out: s}}
	defer w.erase()
	for {
		run, summary, err := look()
		if err != nil || summary.Status != trail.Running {
			return err
		}
		if s.live {
			board := s.liveBoard(titled(run, summary.Steps), summary.Usage, "Ctrl-C leaves it running", s.room()-1)
			w.draw("", append([]Styled{s.runHeading(run.ID)}, board...))
		} else {
			for _, step := range summary.Steps {
				w.tell(string(step.ID), strings.TrimSuffix(string(step.Status)+": "+step.Doing, ": "))
			}
		}
		if !wait(ctx, beat) {
			return ctx.Err()
		}
	}
}

// WatchRuns follows the runs that list reads: on a terminal until ctx ends, and
// elsewhere until none is running.
func (s *Stream) WatchRuns(ctx context.Context, list func() ([]trail.Summary, error)) error {
	w := watch{frame: frame{out: s}}
	var table []Styled
	defer func() { w.draw(joined(table), nil) }()
	for {
		runs, err := list()
		if err != nil {
			return err
		}
		if s.live {
			table = Align(s.runRows(runs[:min(len(runs), s.room()-1)]), s.Width())
			w.draw("", append(table, s.Faint("  Watching for runs · Ctrl-C leaves them running")))
		} else {
			for _, run := range slices.Backward(runs) {
				w.tell(string(run.ID), fmt.Sprintf("%s %d/%d", run.Status, finished(run.Steps), len(run.Steps)))
			}
			if !slices.ContainsFunc(runs, func(run trail.Summary) bool { return run.Status == trail.Running }) {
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
	frame
	told map[string]string
}

func (w *watch) tell(name, state string) {
	if w.told == nil {
		w.told = map[string]string{}
	}
	if w.told[name] != state {
		w.out.Printf("%s: %s\n", name, state)
	}
	w.told[name] = state
}
