package ui

// TRANSITIONAL: this whole file.

import (
	"context"

	"gitbaton/chains/trail"
)

type RunStatus = Standing

var (
	Ending      = (*Stream).Ending
	Steps       = (*Stream).Steps
	Runs        = (*Stream).Runs
	Plan        = (*Stream).Plan
	DemoOpening = (*Stream).DemoOpening
	DemoCommand = (*Stream).DemoCommand
	DemoChecks  = (*Stream).DemoChecks
	DemoGraph   = (*Stream).DemoGraph
	DemoTour    = (*Stream).DemoTour
)

func WatchRun(ctx context.Context, s *Stream, look func() (*trail.Run, trail.Summary, error)) error {
	return s.WatchRun(ctx, look)
}
func WatchRuns(ctx context.Context, s *Stream, list func() ([]trail.Summary, error)) error {
	return s.WatchRuns(ctx, list)
}
