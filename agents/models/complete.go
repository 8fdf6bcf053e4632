package models

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"
)

// An adapter makes one request in its protocol. It returns a reply only if the
// provider said that it was whole, but on an error still what usage it saw.
type adapter func(context.Context, *exchange) (Message, error)

func adapterFor(api API) adapter {
	switch api {
	case OpenAICompletions:
		return askCompletions
	case OpenAIResponses:
		return askResponses
	case AnthropicMessages:
		return askAnthropic
	case GoogleGenerative:
		return askGoogle
	}
	return nil
}

// line is what all callers of one model share.
type line struct {
	*endpoint

	mu sync.Mutex
	// busyUntil holds every caller back once the provider has turned one away.
	busyUntil time.Time
	// refused holds the levels that the model turned out not to take.
	refused map[Thinking]bool
	// stale holds the seals of replies whose reasoning it no longer accepts.
	stale map[string]bool
}

// portable returns a conversation as this model may be sent it.
func (l *line) portable(messages []Message) []Message {
	l.mu.Lock()
	defer l.mu.Unlock()
	return portable(messages, l.model, l.stale)
}

// disown has the reasoning in messages left out from now on, and reports whether
// there was any. Anthropic binds a signature to all that came before it, which
// compacting or masking changes; others bind it to the key.
func (l *line) disown(messages []Message) (found bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		if seal := m.seal(); seal != "" {
			l.stale[seal], found = true, true
		}
	}
	return found
}

func (r *Registry) line(m Model) (*line, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if l := r.lines[m.String()]; l != nil {
		return l, nil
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
	r.lines[m.String()] = &line{endpoint: e, refused: map[Thinking]bool{}, stale: map[string]bool{}}
	return r.lines[m.String()], nil
}

// await waits until the model is not known to be busy, and returns the level to ask for.
func (l *line) await(ctx context.Context, level Thinking) (Thinking, error) {
	for {
		l.mu.Lock()
		wait, refused := time.Until(l.busyUntil), l.refused[level]
		l.mu.Unlock()
		if refused {
			level = ""
		}
		if err := sleep(ctx, wait); err != nil || wait <= 0 {
			return level, err
		}
	}
}

// heed shares what a failure taught with the model's other callers.
func (l *line) heed(f *failure, level Thinking, wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if until := time.Now().Add(wait); f.remedy == backOff && until.After(l.busyUntil) {
		l.busyUntil = until
	}
	if f.remedy == dropThinking {
		l.refused[level] = true
	}
}

// Complete returns the model's next message. A cut, stalled or empty reply is
// never returned: like a busy provider it is tried again, here and nowhere else.
// The message's Usage covers every attempt, and is filled on an error too.
func (r *Registry) Complete(ctx context.Context, choice Choice, req Request) (Message, error) {
	spent := Message{Role: Assistant, Provider: choice.Provider, Model: choice.ID, API: choice.API}
	l, err := r.line(choice.Model)
	if err != nil {
		return spent, fmt.Errorf("%s: %w", choice.Model, &failure{remedy: fallBack, message: err.Error()})
	}
	whole := req.Messages
	req.Messages = l.portable(whole)
	for retries := 0; ; {
		level, err := l.await(ctx, l.clamp(choice.Thinking))
		if err == nil && req.Admit != nil {
			err = req.Admit(ctx)
		}
		if err != nil {
			return spent, err
		}
		reply, f := r.attempt(ctx, &exchange{endpoint: l.endpoint, Request: req, level: level, base: r.transport})
		spent.Usage = spent.Usage.Plus(reply.Usage)
		if req.OnUsage != nil {
			req.OnUsage(reply.Usage)
		}
		if f == nil {
			spent.Parts, spent.Stop = reply.Parts, reply.Stop
			return spent, nil
		}
		if ctx.Err() != nil {
			return spent, ctx.Err()
		}

		// Providers quote keys in their errors.
		f.message = choice.String() + ": " + oneLine(r.Mask(f.message))
		var wait time.Duration
		switch {
		case f.remedy == dropThinking && level != "":
			f.message += "; going on without a thinking level"
		case f.remedy == dropReasoning && l.disown(req.Messages):
			f.message += "; going on without the earlier reasoning"
			req.Messages = l.portable(whole)
		case f.remedy > backOff:
			return spent, f
		case r.patience.longestAsked > 0 && f.after > r.patience.longestAsked:
			return spent, fmt.Errorf("%w; it asks for a wait of %s", f, f.after.Round(time.Second))
		case retries >= r.patience.retries:
			return spent, fmt.Errorf("%w; gave up after attempt %d", f, retries+1)
		default:
			if wait = f.after; wait <= 0 {
				wait = r.patience.delay(retries)
			}
			retries++
		}
		l.heed(f, level, wait)
		if req.OnRetry != nil {
			req.OnRetry(f, wait)
		}
		if err := sleep(ctx, wait); err != nil {
			return spent, err
		}
	}
}

func (r *Registry) attempt(ctx context.Context, x *exchange) (Message, *failure) {
	if err := x.authorize(ctx, &r.keys); err != nil {
		return Message{}, &failure{remedy: fallBack, message: err.Error()}
	}
	ctx, finish := x.begin(ctx, r.patience.idle)
	defer finish()
	reply, err := adapterFor(x.API)(ctx, x)

	switch u := &reply.Usage; {
	case u.Cost > 0: // The provider's own figure.
	case u.InputTotal()+u.Output == 0:
		u.Unpriced = err == nil
	case x.Cost == nil:
		u.Unpriced = true
	default:
		u.Cost = x.Cost.cost(*u)
	}
	if err == nil {
		err = settle(&reply)
	}
	if err != nil {
		return reply, x.explain(ctx, err)
	}
	return reply, nil
}

// settle evens out what servers differ in: calls with no id or no arguments, and
// a plain stop after calls.
func settle(reply *Message) error {
	seen := map[string]bool{"": true}
	for _, part := range reply.Parts {
		if part.Kind != ToolCall {
			continue
		}
		if seen[part.Call.ID] {
			part.Call.ID = rand.Text()[:9] // Mistral takes no other length.
		}
		seen[part.Call.ID] = true
		if reply.Stop != StopLength {
			reply.Stop = StopTools
			if strings.TrimSpace(part.Call.Args) == "" {
				part.Call.Args = "{}"
			}
		}
	}
	if reply.Stop != StopLength && len(reply.Calls()) == 0 && strings.TrimSpace(reply.Answer()) == "" {
		return errEmpty
	}
	return nil
}
