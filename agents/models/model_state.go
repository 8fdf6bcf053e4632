package models

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// modelState is what failed requests have shown about one model. All of its
// callers share it, so that each failure is met once.
type modelState struct {
	endpoint *endpoint

	mu sync.Mutex
	// busyUntil holds every caller back once the provider has turned one away.
	busyUntil time.Time
	// refused holds the thinking levels that the model does not take.
	refused map[Thinking]bool
	// stale holds the first signature of each reply whose reasoning it now rejects.
	stale map[string]bool
	// refusesImages is set once the provider has turned an image away.
	refusesImages bool
	// prefixes holds, for each shared prefix, a channel that is closed once it may be cached.
	prefixes map[string]chan struct{}
}

func (r *Registry) state(m Model) (*modelState, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.states[m.String()]; s != nil {
		return s, nil
	}
	p := r.provider(m.Provider)
	if p == nil {
		return nil, r.unknownProvider(m.Provider)
	}
	e, err := p.endpoint(m.ID)
	if err != nil {
		return nil, err
	}
	if e.model.Subscription {
		return nil, errors.New("only Pi can serve it")
	}
	s := &modelState{endpoint: e, refused: map[Thinking]bool{}, stale: map[string]bool{}, prefixes: map[string]chan struct{}{}}
	r.states[m.String()] = s
	return s, nil
}

// history returns a conversation as this model may be sent it.
func (s *modelState) history(messages []Message) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	history := historyFor(s.endpoint.model, messages, s.stale)
	if slices.Contains(s.endpoint.entry.Input, "image") && !s.refusesImages {
		keepImages(history, MaxImages, imageTooOld)
	} else {
		keepImages(history, 0, imageNotTaken)
	}
	return history
}

// markStale has the reasoning in messages left out from now on, and reports whether
// there was any. Anthropic binds a signature to all that came before it, which
// compacting or masking changes; others bind it to the key.
func (s *modelState) markStale(messages []Message) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range messages {
		if signature := m.firstSignature(); signature != "" {
			s.stale[signature] = true
			found = true
		}
	}
	return found
}

// refuseImages has images left out from now on, and reports whether messages had any.
func (s *modelState) refuseImages(messages []Message) (found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found = slices.ContainsFunc(messages, hasImages)
	s.refusesImages = s.refusesImages || found
	return found
}

// waitUntilFree waits until the model is not known to be busy, and returns the level to ask for.
func (s *modelState) waitUntilFree(ctx context.Context, level Thinking) (Thinking, error) {
	for {
		s.mu.Lock()
		wait, refused := time.Until(s.busyUntil), s.refused[level]
		s.mu.Unlock()
		if refused {
			level = ""
		}
		if err := sleep(ctx, wait); err != nil || wait <= 0 {
			return level, err
		}
	}
}

// record notes a failure at a level, after which the caller will wait.
func (s *modelState) record(f *failure, level Thinking, wait time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if until := time.Now().Add(wait); f.remedy == backOff && until.After(s.busyUntil) {
		s.busyUntil = until
	}
	if f.remedy == dropThinking {
		s.refused[level] = true
	}
}
