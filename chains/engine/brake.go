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
	// mostQuestions is how many of a fan-out's items may wait for an answer before the next is likely to ask the same.
	mostQuestions = 3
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
	asking      int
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
		if prior, _ := b.run.Step(member.ID()); b.unproven && prior.Status == trail.Failed {
			failed = append(failed, i)
		} else {
			others = append(others, i)
		}
	}
	return append(others, failed...)
}

// perform performs a member, unless it is not to start.
func (b *brake) perform(ctx context.Context, perform performer, member step.Spec) (trail.Step, error) {
	prior, _ := b.run.Step(member.ID())
	if err := b.admit(prior); err != nil {
		return trail.Step{}, err
	}
	ended, err := perform(ctx, member)
	b.note(member, prior, ended, err)
	return ended, err
}

// admit returns why a member, whose last attempt is prior, is not to start, or nil.
func (b *brake) admit(prior trail.Step) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	// Failing is often quicker than finishing, so those at work have their say first.
	for b.hopeless() && b.running > 0 {
		b.ended.Wait()
	}
	if b.hopeless() {
		b.reason = b.hopelessPause()
	}
	switch {
	case b.reason != nil:
		return b.reason
	// One that has asked may have its answer by now, and otherwise pauses again for nothing.
	case b.asking >= mostQuestions && !step.Asks(prior) && !prior.Finished():
		return step.Pause("no more items were started, since several wait for an answer")
	}
	b.running++
	return nil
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
func (b *brake) note(member step.Spec, prior, ended trail.Step, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	b.ended.Broadcast()
	b.unproven = b.unproven && !ended.Finished()
	if ended.Status == trail.Failed && prior.Status != trail.Failed {
		b.failed = append(b.failed, ended)
	}
	if member.FanOut != nil && step.Asks(ended) {
		b.asking++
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
