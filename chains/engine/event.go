package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Host is whoever an execution reports to. Every field is optional.
type Host struct {
	// OnEvent is told of progress, one event at a time. It must not block.
	OnEvent func(Event)
	// Ask puts a step's question, one at a time, while other steps go on.
	// Without Ask, or with an empty answer, the step pauses.
	Ask func(context.Context, Question) (string, error)
	// Timeout pauses the run after that long.
	Timeout time.Duration
	// Limit is a cost cap that several runs share. It replaces the run's own, and
	// what the run has spent before does not count against it.
	Limit *spend.Limit
	// Extension, if set, adds to the steps of agents.
	Extension step.Extension
	// Missing is for a run that is spread.
	Missing Missing

	// placer, if set, is a worker's.
	placer placer
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	// StepStarted comes before a step's other events.
	StepStarted EventKind = iota
	// StepChanged tells of a new tool call, model or usage.
	StepChanged
	// StepEnded has the Status, and in Text the reason if it is not done. It
	// comes alone for a step that is skipped.
	StepEnded
	// StepQueued names a fan-out's member, which no plan could, before it starts.
	StepQueued
	// Notice is news in Text: an agent's update, a retry, a fallback.
	Notice
	// Warning is something in Text that the user should put right.
	Warning
)

// Event is one piece of a run's progress.
type Event struct {
	Kind   EventKind
	Step   trail.Activity
	Status trail.Status
	Text   string
}

// progress is the step.Reporter of a run. It knows what is under way, and tells the host and other processes.
type progress struct {
	lock    *trail.Lock
	onEvent func(Event)

	mu    sync.Mutex
	steps map[chains.StepID]trail.Activity
	stale bool
	// queue holds the members that were queued since it was last published.
	queue  []trail.Activity
	warned map[string]bool
}

// newProgress publishes at once, which tells other processes that the run has started.
func newProgress(lock *trail.Lock, onEvent func(Event)) *progress {
	p := &progress{lock: lock, onEvent: onEvent, steps: map[chains.StepID]trail.Activity{}, warned: map[string]bool{}, stale: true}
	p.publish()
	return p
}

func (p *progress) post(event Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Kind {
	case StepQueued:
		p.queue = append(p.queue, event.Step)
	case StepStarted, StepChanged:
		p.steps[event.Step.ID], p.stale = event.Step, true
	case StepEnded:
		delete(p.steps, event.Step.ID)
		p.stale = true
	case Warning:
		if p.warned[event.Text] {
			return
		}
		p.warned[event.Text] = true
	}
	if p.onEvent != nil {
		p.onEvent(event)
	}
}

func (p *progress) Started(step trail.Activity) {
	p.post(Event{Kind: StepStarted, Step: step})
	p.publishQueue()
	p.publish()
}

func (p *progress) Changed(step trail.Activity) { p.post(Event{Kind: StepChanged, Step: step}) }

func (p *progress) Notice(step trail.Activity, text string) {
	p.post(Event{Kind: Notice, Step: step, Text: text})
}

func (p *progress) Ended(step trail.Activity, status trail.Status, reason string) {
	p.post(Event{Kind: StepEnded, Step: step, Status: status, Text: reason})
}

func (p *progress) Warn(format string, args ...any) {
	p.post(Event{Kind: Warning, Text: fmt.Sprintf(format, args...)})
}

// publish writes what has changed, for `status`. A run does not fail for want of it.
func (p *progress) publish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stale {
		p.stale = p.lock.Publish(slices.Collect(maps.Values(p.steps))) != nil
	}
}

// publishQueue waits for a step's start, by when a fan-out has queued all its members.
func (p *progress) publishQueue() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) > 0 && p.lock.PublishQueue(p.queue) == nil {
		p.queue = nil
	}
}
