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

// board knows what is under way, and tells the host and other processes.
type board struct {
	lock    *trail.Lock
	onEvent func(Event)

	mu     sync.Mutex
	steps  map[chains.StepID]trail.Activity
	stale  bool
	warned map[string]bool
}

func (b *board) post(event Event) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch event.Kind {
	case StepQueued, StepStarted, StepChanged:
		b.steps[event.Step.ID], b.stale = event.Step, true
	case StepEnded:
		delete(b.steps, event.Step.ID)
		b.stale = true
	case Warning:
		if b.warned[event.Text] {
			return
		}
		b.warned[event.Text] = true
	}
	if b.onEvent != nil {
		b.onEvent(event)
	}
}

func (b *board) warn(format string, args ...any) {
	b.post(Event{Kind: Warning, Text: fmt.Sprintf(format, args...)})
}

// publish writes what has changed, for `status`. A run does not fail for want of it.
func (b *board) publish() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.stale {
		b.stale = b.lock.Publish(slices.Collect(maps.Values(b.steps))) != nil
	}
}
