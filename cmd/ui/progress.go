package ui

import (
	"context"
	"time"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// Progress shows a run as it goes, on stderr.
type Progress interface {
	// Host returns what the engine reports to. It asks a step's question on
	// a terminal; a caller that must never ask sets its Ask to nil.
	Host() engine.Host
	// Close ends the view, after the run.
	Close()
}

// Progress starts showing a run.
func (u *UI) Progress(run *trail.Run) Progress {
	u.Err.Printf("%s\n", u.Err.runHeading(run.ID))
	if u.Err.live {
		return newLiveProgress(u, run)
	}
	return &plainProgress{ui: u, out: u.Err, doing: map[string]string{}}
}

func (s *Stream) runHeading(id trail.ID) Styled { return Sprintf("%s %s", s.Faint("run"), id) }

// news is the line for a notice or a warning.
func (s *Stream) news(event engine.Event) Styled {
	if event.Kind == engine.Warning {
		return s.warning(event.Text)
	}
	return Sprintf("%s %s", s.Faint(string(event.Step.ID)+":"), event.Text)
}

// plainProgress is a line for each thing that happens, for logs and pipes.
type plainProgress struct {
	ui    *UI
	out   *Stream
	doing map[string]string
}

func (p *plainProgress) Host() engine.Host {
	host := engine.Host{OnEvent: p.show}
	if p.ui.Interactive() {
		host.Ask = p.ask
	}
	return host
}

// ask serves a terminal that cannot be drawn on, such as an editor's.
func (p *plainProgress) ask(ctx context.Context, question engine.Question) (string, error) {
	p.ui.dropTyped()
	p.out.Printf("%sYour answer (none pauses the run): ", p.out.question(question))
	return p.ui.readLine(ctx), context.Cause(ctx)
}

func (p *plainProgress) Close() {}

func (p *plainProgress) show(event engine.Event) {
	step := event.Step
	switch event.Kind {
	case engine.StepStarted:
		p.out.Printf("%s: started: %s\n", step.ID, step.Title)
	case engine.StepChanged:
		if step.Doing != "" && step.Doing != p.doing[string(step.ID)] {
			p.out.Printf("%s: %s\n", step.ID, step.Doing)
		}
		p.doing[string(step.ID)] = step.Doing
	case engine.StepEnded:
		delete(p.doing, string(step.ID))
		if event.Status == trail.Skipped {
			p.out.Printf("%s: %s\n", step.ID, p.out.Status(event.Status))
			return
		}
		usage := trail.UsageOf(step.Usage)
		p.out.Printf("%s: %s in %s, %s, %s\n", step.ID, p.out.Status(event.Status), Duration(time.Since(step.Started)), Tokens(usage), Cost(usage))
	case engine.Notice, engine.Warning:
		p.out.Printf("%s\n", p.out.news(event))
	}
}
