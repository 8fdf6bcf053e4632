package engine

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// reportEvery bounds how much of its spending a worker that is killed takes with it.
const reportEvery = 30 * time.Second

// shift is one process's work on a shard. It is the placer that does the
// shard's items of the offered fan-out, and then ends the walk.
type shift struct {
	run   *trail.Run
	shard trail.Shard
	// offer is the one that it began with.
	offer share.Offer
	limit *spend.Limit
	mask  func(string) string

	// rounds counts the exchanges with the remote that have begun.
	rounds atomic.Int64
	// exchanging is held for each, and guards the fields below it.
	exchanging sync.Mutex
	link       *share.Link
	// report is the next, but for its steps and its spending.
	report  share.Report
	lastErr error
	read    map[gitops.Hash]bool
	// others is what the other workers have spent.
	others spend.Amount
	// fan is set once the walk has reached it, and failure once its items have ended.
	fan     *fan
	failure error

	mu sync.Mutex
	// pushed holds the newest attempt at each item that the log has.
	pushed map[int]trail.Step
	// outbox holds the attempts that have ended since the last push, by item.
	outbox map[int][]trail.Step
	// waiting counts the items whose turn has not come, and busy stops those that are under way.
	waiting int
	busy    map[int]context.CancelCauseFunc
	// finished and usage are those of this process.
	finished []trail.Step
	usage    models.Usage
}

func (s *shift) expects(item int) bool { return s.offer.Gives(s.shard, item) }

func (s *shift) joined(context.Context, chains.Position) {}

func (s *shift) place(ctx context.Context, fan fan) (performer, error) {
	if !fan.fits(s.offer) {
		return nil, fmt.Errorf("the offer is of fan-out %s, but the run stands at %s", s.offer.FanOut, fan.position)
	}
	s.exchanging.Lock()
	s.fan = &fan
	err := s.takeIn()
	members := s.inOrder(fan)
	s.exchanging.Unlock()
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		for sleep(ctx, reportEvery) == nil {
			if err := s.exchange(ctx); errors.Is(err, share.ErrWithdrawn) {
				cancel(err)
			}
		}
	})
	s.waiting = len(members)
	_, errs := performAll(ctx, s.run, func(ctx context.Context, member step.Spec) (trail.Step, error) {
		ended, err := s.perform(ctx, member)
		if errors.Is(err, share.ErrWithdrawn) {
			cancel(err)
		}
		return ended, err
	}, members, fan.options)
	if s.failure = groupError(errs); ctx.Err() != nil {
		s.failure = context.Cause(ctx)
	}
	cancel(nil)
	reporting.Wait()
	return nil, step.Halted{} // what comes after the items is the run's own to do
}

// inOrder returns the shard's members. The second worker to start takes them
// from the end, so that two who run at once meet only where the work runs out.
func (s *shift) inOrder(fan fan) (members []step.Spec) {
	for _, item := range s.offer.ItemsOf(s.shard) {
		members = append(members, fan.member(item))
	}
	switch rank := slices.Index(s.link.Log.Workers(), s.report.Worker); {
	case rank == 1:
		slices.Reverse(members)
	case rank > 1:
		rand.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	return members
}

// perform does an item, unless the remote shows that nobody need.
func (s *shift) perform(ctx context.Context, member step.Spec) (trail.Step, error) {
	item := member.Position.Last().Number
	s.mu.Lock()
	s.waiting--
	settled, unsent := s.settled(item), len(s.outbox) > 0
	s.mu.Unlock()
	// One exchange pushes the item that made way for this one, and looks at this one.
	if !settled || unsent {
		if err := s.exchange(ctx); err != nil {
			return trail.Step{Status: trail.Stopped}, err
		}
	}
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	if !s.take(item, cancel) {
		s.fan.runner.Report.Ended(trail.Activity{ID: member.ID(), Agent: member.Step.Name()}, trail.Skipped, "")
		return s.fan.latest(item), nil
	}
	prior := s.fan.latest(item)
	ended, err := s.fan.runner.Perform(attempt, member)
	if last := s.post(item, prior, ended); last && ctx.Err() == nil {
		_ = s.exchange(ctx) // what stays in the outbox goes with the last report, which says if it cannot
	}
	return ended, err
}

// take marks an item as under way, unless it is settled.
func (s *shift) take(item int, cancel context.CancelCauseFunc) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.settled(item) {
		return false
	}
	s.busy[item] = cancel
	return true
}

// post puts an attempt in the outbox, and reports whether no item is left whose look would push it.
func (s *shift) post(item int, prior, ended trail.Step) (last bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.busy, item)
	if ended.ID != "" {
		s.outbox[item] = append(s.run.Children(ended.ID.Position()), ended)
		s.usage = s.usage.Plus(usageSince(prior.Usage, ended.Usage))
	}
	if ended.Finished() && !prior.Finished() {
		s.finished = append(s.finished, ended)
	}
	return s.waiting == 0
}

// settled reports whether the remote has an attempt at an item that is final. The caller holds mu.
func (s *shift) settled(item int) bool { return s.fan.final(s.pushed[item]) }

func usageSince(before, now models.Usage) models.Usage {
	now.Input, now.Output, now.Cost = now.Input-before.Input, now.Output-before.Output, now.Cost-before.Cost
	now.CacheRead, now.CacheWrite = now.CacheRead-before.CacheRead, now.CacheWrite-before.CacheWrite
	return now
}
