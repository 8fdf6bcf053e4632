package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// performAll performs steps at once, and returns how each ended.
func performAll(ctx context.Context, run *trail.Run, perform performer, members []step.Spec, options chains.GroupOptions) ([]trail.Step, []error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	steps, errs := make([]trail.Step, len(members)), make([]error, len(members))
	var running errgroup.Group
	running.SetLimit(cmp.Or(options.Concurrency, -1))
	brake := newBrake(run, members)
	for _, i := range brake.order(members) {
		member := members[i]
		running.Go(func() error {
			steps[i], errs[i] = brake.perform(ctx, perform, member)
			// A member that could not be prepared or committed has no status.
			if options.FailFast && errs[i] != nil && cmp.Or(steps[i].Status, trail.Failed) == trail.Failed {
				cancel(fmt.Errorf("cancelled, since %s failed and the group has failFast", member.ID()))
			}
			return nil
		})
	}
	_ = running.Wait() // each member's error is in errs
	return steps, errs
}

// groupError picks the error that stands for a group: first one that no commit
// records. A member that never started adds nothing to the failure that cancelled it.
func groupError(errs []error) error {
	var recorded error
	for _, err := range errs {
		if step.IsHalted(err) {
			recorded = cmp.Or(recorded, err)
		} else if err != nil && !errors.Is(err, step.ErrNotStarted) {
			return err
		}
	}
	return cmp.Or(recorded, cmp.Or(errs...))
}

// itemsAtOnce returns how many of a fan-out's items work at once. None is started only to
// wait for one of the run's slots, where it would not learn how those before it have ended.
func itemsAtOnce(runner *step.Runner, fanOut *chains.FanOut) int {
	const usual = 4
	return min(cmp.Or(fanOut.Concurrency, usual), runner.Settings.Run.Concurrency)
}
