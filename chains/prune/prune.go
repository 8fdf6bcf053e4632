// Package prune removes old runs.
package prune

import (
	"context"

	"gitbaton/chains/trail"
)

// Reviews is TRANSITIONAL: a forwarder, until the code has moved here.
func Reviews(ctx context.Context, runs *trail.Trail) error { return runs.TrimReviews(ctx) }
