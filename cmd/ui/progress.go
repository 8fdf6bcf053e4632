package ui

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// Progress starts showing a run on stderr. It returns what the engine reports to,
// and the function that ends the view after the run. The host asks a step's
// question on a terminal; a caller that must never ask sets its Ask to nil.
func (u *UI) Progress(run *trail.Run) (host engine.Host, done func()) {
	u.Err.Printf("%s\n", runHeading(u.Err, run.ID))
	host, done = engine.Host{OnEvent: eventLog(u.Err), Ask: u.askPlainly}, func() {}
	if u.Err.live {
		live := newLiveProgress(u, run)
		host, done = engine.Host{OnEvent: live.note, Ask: live.ask}, live.close
	}
	if !u.Interactive() {
		host.Ask = nil // there is nobody to answer
	}
	return host, done
}

func runHeading(s *Stream, id trail.ID) Styled { return Sprintf("%s %s", s.Faint("run"), id) }

// newsLine is the line for a notice or a warning.
func newsLine(s *Stream, event engine.Event) Styled {
	if event.Kind == engine.Warning {
		return s.warning(event.Text)
	}
	return Sprintf("%s %s", s.Faint(string(event.Step.ID)+":"), event.Text)
}

// askPlainly serves a terminal that cannot be drawn on, such as an editor's.
func (u *UI) askPlainly(ctx context.Context, question engine.Question) (string, error) {
	return u.prompt(ctx, questionText(u.Err, question)+"Your answer (none pauses the run): ")
}

// eventLog returns a function that prints a line for each thing that happens, for logs and pipes.
func eventLog(s *Stream) func(engine.Event) {
	doing := changeLog(s)
	return func(event engine.Event) {
		switch step := event.Step; event.Kind {
		case engine.StepStarted:
			s.Printf("%s: started: %s\n", step.ID, step.Title)
		case engine.StepChanged:
			doing(string(step.ID), step.Doing)
		case engine.StepEnded:
			doing(string(step.ID), "")
			if event.Status == trail.Skipped {
				s.Printf("%s: %s\n", step.ID, s.Status(event.Status))
				return
			}
			usage := audit.UsageOf(step.Usage)
			s.Printf("%s: %s in %s, %s, %s\n", step.ID, s.Status(event.Status), Duration(time.Since(step.Started)), Tokens(usage), Cost(usage))
		case engine.Notice, engine.Warning:
			s.Printf("%s\n", newsLine(s, event))
		}
	}
}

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
