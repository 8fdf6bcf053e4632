package app

import (
	"context"
	"errors"
	"time"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/land"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/hooks/review"
)

// Mode says how a run that is started or resumed goes on.
type Mode struct {
	// Background hands it to a process of its own.
	Background bool
	// Timeout pauses it after that long.
	Timeout time.Duration
	// Missing is for a run that is spread.
	Missing engine.Missing
}

// Result is what came of starting or resuming a run.
type Result struct {
	// Plan is set, and nothing else, for a dry run.
	Plan *plan.Plan
	// RunState is where the run stands. It is empty if the run did not go on.
	RunState
	// Refused is the run that was found but could not be resumed.
	Refused trail.ID
	// Background says that another process runs it. Warnings are then the
	// run's, which no Frontend gets to watch.
	Background bool
	Warnings   []string
	// Landing is set if the run was to land when done, and is done. With an
	// error, it is the landing that failed.
	Landing *land.Result
}

// drive carries a run on, here or in the background, and releases it.
func drive(ctx context.Context, e *engine.Engine, x *engine.Execution, mode Mode, front Frontend) (Result, error) {
	if front.BeforeRun != nil {
		front.BeforeRun(x, mode.Background)
	}
	if mode.Background {
		result := Result{Background: true, Warnings: x.Warnings}
		err := runInBackground(ctx, e, x, mode)
		if err == nil {
			result.RunState, err = readState(ctx, e.Runs, x.Trail.ID)
		}
		return result, err
	}
	// Landing comes before the run is released, so `status --wait` waits for it.
	defer x.Release()
	host, done := front.StartWatching(x.Trail)
	host.Timeout, host.Missing = mode.Timeout, mode.Missing
	// This is here for a review that is resumed by hand, too.
	if x.Options().Review {
		host.Extension = review.Steps{}
	}
	summary, err := x.Run(ctx, host)
	done()
	if summary.ID == "" {
		return Result{}, err
	}
	// An offer that cannot be read is in the summary already, as the reason why the run failed.
	summary, _ = audit.WithShards(context.WithoutCancel(ctx), x.Trail, summary)
	result := Result{RunState: RunState{Run: x.Trail, Summary: summary}}
	willLand := summary.Status.HasResult() && x.Options().Land
	if front.AfterRun != nil {
		err = errors.Join(err, front.AfterRun(result.RunState, err, willLand))
	}
	if err != nil || !willLand {
		return result, err
	}
	landed, err := landFinished(ctx, e, x, front)
	result.Landing = &landed
	return result, err
}
