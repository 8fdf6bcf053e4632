package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// outageAfter is how many members in a row must find the model unavailable for that to be no fault of theirs.
const outageAfter = 4

// brake keeps a group's waiting members from starting once it is plain that each
// would end as the last did. They stay pending, and do not pause or fail by the thousand.
type brake struct {
	mu          sync.Mutex
	unavailable int
	reason      error
}

// perform performs a member, unless it is not to start.
func (b *brake) perform(ctx context.Context, perform performer, member step.Spec) (trail.Step, error) {
	b.mu.Lock()
	reason := b.reason
	b.mu.Unlock()
	if reason != nil {
		return trail.Step{}, reason
	}
	ended, err := perform(ctx, member)
	b.note(err)
	return ended, err
}

// note takes in how a member ended.
func (b *brake) note(err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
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
