package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// lastReportTime is how long a worker that was told to end tries to push what it has.
const lastReportTime = 25 * time.Second

// end pushes the last report, and says how the shard stands. walkErr is that of the walk through the chain.
func (s *shift) end(ctx context.Context, walkErr error) Worked {
	status, reason := s.outcome(ctx, walkErr)
	s.report.Status, s.report.Error = status, trail.Brief(s.mask(reason), trail.LongestTrailer)
	sending := context.WithoutCancel(ctx)
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		sending, cancel = context.WithTimeout(sending, lastReportTime)
		defer cancel()
	}
	err, retries := s.lastErr, remoteRetries
	if err != nil && ctx.Err() == nil {
		retries = 0 // it has been tried for a while already
	}
	if !errors.Is(err, share.ErrWithdrawn) {
		err = s.send(sending, retries)
	}
	worked := Worked{ID: s.run.ID, Shard: s.shard.String(), Status: status, Failed: []chains.StepID{}, Usage: audit.UsageOf(s.usage)}
	switch {
	case errors.Is(err, share.ErrWithdrawn):
		worked.Status, worked.Withdrawn, reason = trail.Done, true, ""
	case err != nil:
		worked.Status, reason = trail.Failed, fmt.Sprintf("%v\nThe work is kept in this clone; start the shard here again to push it", err)
	}
	if reason != "" {
		worked.Error = &reason
	}
	s.count(&worked)
	return worked
}

// outcome returns the status of the last report, and the reason for it.
func (s *shift) outcome(ctx context.Context, walkErr error) (trail.Status, string) {
	if walkErr != nil {
		return step.Outcome(ctx, walkErr)
	}
	if s.fan == nil {
		for _, halted := range s.run.Unfinished() {
			if why, err := s.run.StepText(halted, trail.ErrorFile); err == nil && halted.Agent == "" {
				return halted.Status, why
			}
		}
		return trail.Failed, "the run does not come to the fan-out that it offers"
	}
	var open []trail.Step
	for _, item := range s.offer.ItemsOf(s.shard) {
		if latest := s.fan.latest(item); !s.settled(item) && (!s.fan.final(latest) || s.outbox[item] == nil) {
			open = append(open, latest)
		}
	}
	if len(open) == 0 {
		return trail.Done, ""
	}
	if s.failure != nil && !step.IsHalted(s.failure) && !errors.Is(s.failure, step.ErrNotStarted) {
		return step.Outcome(ctx, s.failure)
	}
	for _, status := range []trail.Status{trail.Failed, trail.Paused} {
		if at := slices.IndexFunc(open, func(item trail.Step) bool { return item.Status == status }); at >= 0 {
			return status, step.Halted{Step: open[at]}.Error()
		}
	}
	return trail.Stopped, cmp.Or(s.failure, context.Canceled).Error()
}

func (s *shift) count(worked *Worked) {
	items := s.offer.ItemsOf(s.shard)
	for _, item := range items {
		if attempt := s.pushed[item]; attempt.Finished() {
			worked.Done++
		} else if attempt.Status == trail.Failed {
			worked.Failed = append(worked.Failed, attempt.ID)
		}
	}
	worked.Items, worked.Earlier = len(items), worked.Done
	for _, finished := range s.finished {
		if s.pushed[finished.ID.Position().Last().Number].Commit.Hash == finished.Commit.Hash {
			worked.Earlier--
		}
	}
}
