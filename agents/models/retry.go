package models

import (
	"context"
	"math"
	"math/rand/v2"
	"time"
)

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
