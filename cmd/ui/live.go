package ui

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
)

const stopHint = "Ctrl-C stops, and keeps the work"

// liveProgress is a board of the run's steps, kept up to date on a terminal.
// Events only change its state, so a slow terminal never holds a step up.
type liveProgress struct {
	ui   *UI
	run  *trail.Run
	stop func()

	// drawing is held by whoever has the terminal: the painter or a question.
	drawing sync.Mutex
	frame   frame

	mu      sync.Mutex
	steps   []audit.StepSummary
	running map[chains.StepID]trail.Activity
	spent   models.Usage // by the steps that are not running
	news    []Styled     // not printed yet
}

func newLiveProgress(u *UI, run *trail.Run) *liveProgress {
	p := &liveProgress{ui: u, run: run, frame: frame{out: u.Err}, running: map[chains.StepID]trail.Activity{}, spent: run.Usage()}
	p.steps = p.recorded()
	for i, step := range p.steps {
		if !step.Status.Finished() {
			p.steps[i].Status, p.steps[i].Usage = trail.Pending, audit.Usage{}
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var painter sync.WaitGroup
	painter.Go(func() { p.paint(ctx) })
	p.stop = func() { cancel(); painter.Wait() }
	return p
}

// recorded returns the steps as the run's commits have them. A run that cannot
// be read fails with its own error, so the view need not.
func (p *liveProgress) recorded() []audit.StepSummary {
	summary, _ := audit.Summarize(p.run, trail.Liveness{})
	return withTitles(p.run, summary.Steps)
}

// withTitles gives the steps that have not begun what is known of their titles.
func withTitles(run *trail.Run, steps []audit.StepSummary) []audit.StepSummary {
	titles := map[chains.StepID]string{}
	known := func(name string) (string, bool) {
		switch name {
		case "task":
			return trail.Title(run.Task), true
		case "verify":
			command, err := run.Repo.ReadFile(run.Start.Tree, run.ID.InputFile(name))
			return trail.Title(string(command)), err == nil
		}
		return "…", slices.Contains(run.Inputs, name)
	}
	for _, slot := range run.Chain.Slots() {
		command := strings.Replace(slot.Step.Sh, plan.RunVerify, "{verify}", 1)
		if text := run.Chain.Foresee(cmp.Or(slot.Step.Label, command, slot.Step.Task), known); text != "…" {
			titles[slot.ID] = trail.Title(text)
		}
	}
	for i, step := range steps {
		steps[i].Title = cmp.Or(step.Title, titles[step.ID])
	}
	return steps
}

func (p *liveProgress) close() {
	p.stop()
	p.frame.draw(p.takeNews()+joined(board(p.ui.Err, p.recorded(), p.ui.Err.room())), nil)
}

func (p *liveProgress) note(event engine.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch step := event.Step; event.Kind {
	case engine.StepStarted, engine.StepChanged:
		// Most calls end between two drawings, so the last one stays, as the title.
		if last, ok := p.running[step.ID]; ok {
			step.Title = cmp.Or(last.Doing, last.Title)
		}
		p.running[step.ID] = step
	case engine.StepQueued:
		p.place(step, trail.Pending)
	case engine.StepEnded:
		delete(p.running, step.ID)
		p.spent = p.spent.Plus(step.Usage)
		p.place(step, event.Status)
	default:
		p.news = append(p.news, newsLine(p.ui.Err, event))
	}
}

// place puts a step on the board, or brings it up to date there.
func (p *liveProgress) place(step trail.Activity, status trail.Status) {
	at, found := slices.BinarySearchFunc(p.steps, step.ID, func(s audit.StepSummary, id chains.StepID) int { return s.ID.Compare(id) })
	if !found {
		p.steps = slices.Insert(p.steps, at, audit.StepSummary{})
	}
	p.steps[at] = audit.StepSummary{
		ID: step.ID, Status: status, Title: cmp.Or(step.Title, p.steps[at].Title),
		Usage: audit.UsageOf(step.Usage), DurationMs: time.Since(step.Started).Milliseconds(),
	}
	if status == trail.Running {
		p.steps[at].Doing, p.steps[at].Latest = step.Doing, step.Latest
	}
}

func (p *liveProgress) lines(hint string, height int) []Styled {
	p.mu.Lock()
	defer p.mu.Unlock()
	spent := p.spent
	for _, step := range p.running {
		p.place(step, trail.Running)
		spent = spent.Plus(step.Usage)
	}
	return liveBoard(p.ui.Err, p.steps, audit.UsageOf(spent), hint, height)
}

func (p *liveProgress) takeNews() Styled {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer func() { p.news = nil }()
	return joined(p.news)
}

func (p *liveProgress) paint(ctx context.Context) {
	for wait(ctx, redrawInterval) {
		if p.drawing.TryLock() {
			p.frame.draw(p.takeNews(), p.lines(stopHint, p.ui.Err.room()))
			p.drawing.Unlock()
		}
	}
}

// wait reports whether d has passed without ctx ending.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// ask takes the terminal for a question. News waits, so that nothing comes
// between the question and its answer.
func (p *liveProgress) ask(ctx context.Context, question engine.Question) (string, error) {
	if !p.ui.Interactive() { // it has been sent to the background since
		return "", nil
	}
	p.drawing.Lock()
	defer p.drawing.Unlock()
	out := p.ui.Err
	p.frame.draw(p.takeNews()+questionText(out, question), nil)
	answer, err := p.ui.answer(ctx, func(height int) []Styled { return p.lines("", height) })
	if answer != "" {
		out.Printf("%s %s\n", out.Cyan(">"), strings.TrimLeft(indented(out.wrap(answer, 2)), " "))
	}
	out.Printf("\n")
	return answer, err
}
