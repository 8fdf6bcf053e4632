package ui

import (
	"context"
	"time"

	"gitbaton/chains/audit"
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
	u.Err.Printf("%s\n", runHeading(u.Err, run.ID))
	if u.Err.live {
		return newLiveProgress(u, run)
	}
	return &plainProgress{ui: u, out: u.Err, doing: changeLog(u.Err)}
}

// host takes away the means to ask where there is nobody to answer.
func (u *UI) host(host engine.Host) engine.Host {
	if !u.Interactive() {
		host.Ask = nil
	}
	return host
}

func runHeading(s *Stream, id trail.ID) Styled { return Sprintf("%s %s", s.Faint("run"), id) }

// newsLine is the line for a notice or a warning.
func newsLine(s *Stream, event engine.Event) Styled {
	if event.Kind == engine.Warning {
		return s.warning(event.Text)
	}
	return Sprintf("%s %s", s.Faint(string(event.Step.ID)+":"), event.Text)
}

// plainProgress is a line for each thing that happens, for logs and pipes.
type plainProgress struct {
	ui    *UI
	out   *Stream
	doing func(step, toolCall string)
}

func (p *plainProgress) Host() engine.Host {
	return p.ui.host(engine.Host{OnEvent: p.show, Ask: p.ask})
}

// ask serves a terminal that cannot be drawn on, such as an editor's.
func (p *plainProgress) ask(ctx context.Context, question engine.Question) (string, error) {
	return p.ui.prompt(ctx, questionText(p.out, question)+"Your answer (none pauses the run): ")
}

func (p *plainProgress) Close() {}

func (p *plainProgress) show(event engine.Event) {
	step := event.Step
	switch event.Kind {
	case engine.StepStarted:
		p.out.Printf("%s: started: %s\n", step.ID, step.Title)
	case engine.StepChanged:
		p.doing(string(step.ID), step.Doing)
	case engine.StepEnded:
		p.doing(string(step.ID), "")
		if event.Status == trail.Skipped {
			p.out.Printf("%s: %s\n", step.ID, p.out.Status(event.Status))
			return
		}
		usage := audit.UsageOf(step.Usage)
		p.out.Printf("%s: %s in %s, %s, %s\n", step.ID, p.out.Status(event.Status), Duration(time.Since(step.Started)), Tokens(usage), Cost(usage))
	case engine.Notice, engine.Warning:
		p.out.Printf("%s\n", newsLine(p.out, event))
	}
}
