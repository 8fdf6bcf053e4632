package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

const (
	// outageAfter is how many members in a row must find the model unavailable for that to be no fault of theirs.
	outageAfter = 4
	// hopelessAfter is how many of a fan-out's first items must fail for the fault to lie with its task or its check.
	hopelessAfter = 5
)

// brake keeps a group's waiting members from starting once it is plain that each
// would end as the last did. They stay pending, and do not pause or fail by the thousand.
type brake struct {
	run *trail.Run

	mu sync.Mutex
	// ended is signalled whenever running goes down.
	ended       sync.Cond
	running     int
	unavailable int
	// unproven is set while the members are agents in a fan-out, of which none has finished.
	unproven bool
	// failed holds those that have failed for the first time.
	failed []trail.Step
	reason error
}

func newBrake(run *trail.Run, members []step.Spec) *brake {
	b := &brake{run: run}
	b.ended.L = &b.mu
	if len(members) > 0 && members[0].FanOut != nil && members[0].Step.Sh == "" {
		b.unproven = !slices.ContainsFunc(run.Members(members[0].Position.Parent()), trail.Step.Finished)
	}
	return b
}

// order returns the indexes of members in the order to start them. Those that have
// failed come last, so that a run which was paused for them tries others when it is resumed.
func (b *brake) order(members []step.Spec) []int {
	var others, failed []int
	for i, member := range members {
		if b.unproven && b.hasFailed(member) {
			failed = append(failed, i)
		} else {
			others = append(others, i)
		}
	}
	return append(others, failed...)
}

func (b *brake) hasFailed(member step.Spec) bool {
	prior, _ := b.run.Step(member.ID())
	return prior.Status == trail.Failed
}

// perform performs a member, unless it is not to start.
func (b *brake) perform(ctx context.Context, perform performer, member step.Spec) (trail.Step, error) {
	if err := b.admit(); err != nil {
		return trail.Step{}, err
	}
	failedBefore := b.hasFailed(member)
	ended, err := perform(ctx, member)
	b.note(ended, err, failedBefore)
	return ended, err
}

// admit returns why no member is to start, or nil.
func (b *brake) admit() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Failing is often quicker than finishing, so those at work have their say first.
	for b.hopeless() && b.running > 0 {
		b.ended.Wait()
	}
	if b.hopeless() {
		b.reason = b.hopelessPause()
	}
	if b.reason == nil {
		b.running++
	}
	return b.reason
}

func (b *brake) hopeless() bool {
	return b.reason == nil && b.unproven && len(b.failed) >= hopelessAfter
}

func (b *brake) hopelessPause() error {
	first := slices.MinFunc(b.failed, func(a, b trail.Step) int { return a.ID.Compare(b.ID) })
	why, err := b.run.StepText(first, trail.ErrorFile)
	if err != nil {
		why = first.Error
	}
	return step.Pause(fmt.Sprintf("no more items were started, since %d failed and none has finished; %s: %s\n"+
		"If the check is wrong, start again with `git baton redo %s %d --verify COMMAND`. Resuming tries the others, and a text corrects their task",
		len(b.failed), first.ID, gist(why), b.run.ID.Short(), trail.EntryOf(first.ID.Position())))
}

// note takes in how a member ended.
func (b *brake) note(ended trail.Step, err error, failedBefore bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	b.ended.Broadcast()
	b.unproven = b.unproven && !ended.Finished()
	if ended.Status == trail.Failed && !failedBefore {
		b.failed = append(b.failed, ended)
	}
	halted, _ := errors.AsType[step.Halted](err)
	switch cause := halted.Cause; {
	case errors.As(cause, new(*spend.CapError)), errors.As(cause, new(*models.PlanLimitError)):
		b.reason = step.ErrNotStarted
	case !errors.Is(cause, models.ErrUnavailable):
		b.unavailable = 0
	default:
		b.unavailable++
		if b.unavailable == outageAfter {
			b.reason = step.Pause(fmt.Sprintf("no more steps were started, since %d in a row got no answer: %s", outageAfter, trail.Brief(halted.Step.Error, trail.LongestTrailer)))
		}
	}
}
