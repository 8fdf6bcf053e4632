package models

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"gitbaton/agents/source"
)

// patience is how long we bear with a provider. A zero idle or longestAsked is
// no limit.
type patience struct {
	retries                            int
	first, longest, longestAsked, idle time.Duration
}

// readPatience reads Pi's retry settings, with Pi's defaults.
func readPatience(path string) (patience, error) {
	var s struct {
		// HTTPIdleTimeoutMs is a number or "disabled".
		HTTPIdleTimeoutMs any
		Retry             struct {
			Enabled                      bool
			MaxRetries                   int
			BaseDelayMs, MaxAgentDelayMs float64
			Provider                     struct{ MaxRetryDelayMs float64 }
		}
	}
	s.HTTPIdleTimeoutMs = 300_000.0
	s.Retry.Enabled, s.Retry.MaxRetries, s.Retry.BaseDelayMs = true, 3, 2000
	s.Retry.MaxAgentDelayMs, s.Retry.Provider.MaxRetryDelayMs = 60_000, 60_000
	doc, err := readFile(path, &s)
	if err != nil {
		return patience{}, err
	}
	idle, isNumber := s.HTTPIdleTimeoutMs.(float64)
	if !isNumber && s.HTTPIdleTimeoutMs != "disabled" {
		return patience{}, source.Problem{Pos: doc.Pos("/httpIdleTimeoutMs"), Message: `httpIdleTimeoutMs must be a number or "disabled"`}
	}
	if !s.Retry.Enabled {
		s.Retry.MaxRetries = 0
	}
	return patience{
		retries:      s.Retry.MaxRetries,
		first:        milliseconds(s.Retry.BaseDelayMs),
		longest:      milliseconds(s.Retry.MaxAgentDelayMs),
		longestAsked: milliseconds(s.Retry.Provider.MaxRetryDelayMs),
		idle:         milliseconds(idle),
	}, nil
}

// IdleLimit returns how long a reply may fail to grow before it counts as stalled; 0 is for ever.
func (r *Registry) IdleLimit() time.Duration { return r.patience.idle }

// milliseconds converts without overflowing.
func milliseconds(ms float64) time.Duration {
	return time.Duration(max(0, min(ms, 1e12)) * float64(time.Millisecond))
}

// delay doubles with each retry. Its jitter keeps parallel steps from returning together.
func (p patience) delay(retry int) time.Duration {
	full := min(float64(p.first)*math.Pow(2, float64(min(retry, 32))), float64(p.longest))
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
