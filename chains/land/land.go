// Package land brings a run's work to the user's branch or files, and takes it back.
package land

import (
	"context"

	"gitbaton/chains/trail"
)

// TRANSITIONAL: forwarders, until the code has moved here.
type (
	Request = trail.LandOptions
	Result  = trail.Landed
)

const (
	Already     = trail.Already
	Uncommitted = trail.Uncommitted
)

func Run(ctx context.Context, run *trail.Run, request Request) (Result, error) {
	return run.Land(ctx, request)
}

func HasLanded(ctx context.Context, run *trail.Run) (bool, error) { return run.Landed(ctx) }
