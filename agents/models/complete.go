package models

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// Complete returns the model's next message. A cut, stalled or empty reply is
// never returned: like a busy provider it is tried again, here and nowhere else.
// The message's Usage covers every attempt, and is filled on an error too.
func (r *Registry) Complete(ctx context.Context, choice Choice, req Request) (Message, error) {
	result := Message{Role: Assistant, Provider: choice.Provider, Model: choice.ID, API: choice.API}
	state, err := r.state(choice.Model)
	if err != nil {
		return result, fmt.Errorf("%s: %w", choice.Model, &failure{remedy: fallBack, message: err.Error()})
	}
	release := func() {}
	if req.SharedPrefix != "" {
		req.CacheKey = req.prefixKey()
		if release, err = state.awaitPrefix(ctx, req.CacheKey); err != nil {
			return result, err
		}
		defer release()
	}
	whole := req.Messages
	req.Messages = state.history(whole)
	for retries := 0; ; {
		level, err := state.waitUntilFree(ctx, state.endpoint.clamp(choice.Thinking))
		if err == nil && req.Admit != nil {
			err = req.Admit(ctx)
		}
		if err != nil {
			return result, err
		}
		a := attempt{endpoint: state.endpoint, request: req, level: level, client: r.client, begun: release}
		reply, f := a.run(ctx, &r.keys, r.retry.idle)
		release()
		result.Usage = result.Usage.Plus(reply.Usage)
		if req.OnUsage != nil {
			req.OnUsage(reply.Usage)
		}
		if f == nil {
			result.Parts, result.Stop = reply.Parts, reply.Stop
			return result, nil
		}
		if ctx.Err() != nil {
			return result, ctx.Err()
		}

		blamesImages := f.blamesImages()
		// Providers quote keys in their errors.
		f.message = choice.String() + ": " + oneLine(r.Mask(f.message)) + f.advice
		if f.lack != 0 {
			f.message += r.suggest(r.provider(choice.Provider), choice.ID, f.lack)
		}
		var wait time.Duration
		switch {
		case f.remedy == dropThinking && level != "":
			f.message += "; going on without a thinking level"
		case f.remedy == dropReasoning && state.markStale(req.Messages):
			f.message += "; going on without the earlier reasoning"
			req.Messages = state.history(whole)
		case blamesImages && state.refuseImages(req.Messages):
			f.message += "; going on without images"
			req.Messages = state.history(whole)
		case f.remedy > backOff:
			return result, f
		case r.retry.maxRetryAfter > 0 && f.retryAfter > r.retry.maxRetryAfter:
			return result, fmt.Errorf("%w; it asks for a wait of %s", f, f.retryAfter.Round(time.Second))
		case retries >= r.retry.retries:
			return result, fmt.Errorf("%w; gave up after attempt %d", f, retries+1)
		default:
			wait = f.retryAfter
			if wait <= 0 {
				wait = r.retry.delay(retries)
			}
			retries++
		}
		state.record(f, level, wait)
		if req.OnRetry != nil {
			req.OnRetry(f, wait)
		}
		if err := sleep(ctx, wait); err != nil {
			return result, err
		}
	}
}

// retryPolicy says how often a request is repeated, and how long the waits are.
type retryPolicy struct {
	retries             int
	baseDelay, maxDelay time.Duration
	// maxRetryAfter is the longest Retry-After that we wait for, and idle how long
	// a reply may fail to grow. Zero is no limit.
	maxRetryAfter, idle time.Duration
}

// IdleLimit returns how long a reply may fail to grow before it counts as stalled; 0 is for ever.
func (r *Registry) IdleLimit() time.Duration { return r.retry.idle }

// milliseconds converts without overflowing.
func milliseconds(ms float64) time.Duration {
	return time.Duration(max(0, min(ms, 1e12)) * float64(time.Millisecond))
}

// delay doubles with each retry. Its jitter keeps parallel steps from returning together.
func (p retryPolicy) delay(retry int) time.Duration {
	full := min(float64(p.baseDelay)*math.Pow(2, float64(min(retry, 32))), float64(p.maxDelay))
	return time.Duration(full * (1 - rand.Float64()/4))
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
