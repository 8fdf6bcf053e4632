package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const (
	// reportEvery bounds how much of its spending a worker that is killed takes with it.
	reportEvery = 30 * time.Second
	// lastReportTime is how long a worker that was told to end tries to push what it has.
	lastReportTime = 25 * time.Second
)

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
	// waiting counts the items whose turn has not come, and busy holds those that are under way.
	waiting int
	busy    map[int]bool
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
	// An item that waited for a slot would start on old news.
	options := fan.options
	options.Concurrency = min(options.Concurrency, fan.runner.Settings.Run.Concurrency)
	s.waiting = len(members)
	_, errs := performAll(ctx, func(ctx context.Context, member step.Spec) (trail.Step, error) {
		ended, err := s.perform(ctx, member)
		if errors.Is(err, share.ErrWithdrawn) {
			cancel(err)
		}
		return ended, err
	}, members, options)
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
	s.mu.Lock()
	settled = s.settled(item)
	s.busy[item] = !settled
	s.mu.Unlock()
	prior := s.fan.latest(item)
	if settled {
		s.fan.runner.Report.Ended(trail.Activity{ID: member.ID(), Agent: member.Step.Name()}, trail.Skipped, "")
		return prior, nil
	}
	ended, err := s.fan.runner.Perform(ctx, member)
	s.mu.Lock()
	delete(s.busy, item)
	if ended.ID != "" {
		s.outbox[item] = append(s.run.Children(member.Position), ended)
		s.usage = s.usage.Plus(usageSince(prior.Usage, ended.Usage))
	}
	if ended.Finished() && !prior.Finished() {
		s.finished = append(s.finished, ended)
	}
	last := s.waiting == 0
	s.mu.Unlock()
	if last && ctx.Err() == nil {
		_ = s.exchange(ctx) // what stays in the outbox goes with the last report, which says if it cannot
	}
	return ended, err
}

// settled reports whether the remote has an attempt at an item that is final. The caller holds mu.
func (s *shift) settled(item int) bool { return s.fan.final(s.pushed[item]) }

func usageSince(before, now models.Usage) models.Usage {
	now.Input, now.Output, now.Cost = now.Input-before.Input, now.Output-before.Output, now.Cost-before.Cost
	now.CacheRead, now.CacheWrite = now.CacheRead-before.CacheRead, now.CacheWrite-before.CacheWrite
	return now
}

// begin reads the shard's log, and says in it that this worker has started.
func (s *shift) begin(ctx context.Context) error {
	s.outbox, s.busy = map[int][]trail.Step{}, map[int]bool{}
	if err := s.look(ctx); err != nil {
		return err
	}
	// A clone that has lost its transcripts still answers for what it has reported.
	if lacking := s.link.Log.Spent()[s.report.Worker].Minus(s.own()); lacking.Total() > 0 {
		s.limit.Add(lacking)
	}
	return s.send(ctx, 0)
}

// own returns what this worker has spent.
func (s *shift) own() spend.Amount {
	own := s.limit.Spent().Minus(s.others)
	// The subtraction leaves dust, which would look like news, or like less than nothing.
	own.Dollars = max(math.Round(own.Dollars*1e9)/1e9, 0)
	return own
}

// exchange pushes what has ended, and returns once this worker knows all that the
// log held when it was called. Calls that come during one exchange share the next.
func (s *shift) exchange(ctx context.Context) error {
	asked := s.rounds.Load()
	s.exchanging.Lock()
	defer s.exchanging.Unlock()
	if s.rounds.Load() > asked || s.lastErr != nil { // an exchange has tried for a while before it fails
		return s.lastErr
	}
	s.rounds.Add(1)
	s.mu.Lock()
	unsent := len(s.outbox) > 0
	s.mu.Unlock()
	if unsent || s.own() != s.link.Log.Spent()[s.report.Worker] {
		s.lastErr = s.send(ctx, patience)
	} else {
		s.lastErr = retry(ctx, patience, func() error { return s.look(ctx) })
	}
	return s.lastErr
}

// patience is how many times a remote that fails is tried again, which takes half a minute.
const patience = 6

func retry(ctx context.Context, times int, try func() error) error {
	for failures := 0; ; failures++ {
		err := try()
		if err == nil || errors.Is(err, share.ErrWithdrawn) || failures == times {
			return err
		}
		// Workers that a busy remote refused together must not come back together.
		pause := time.Second / 2 << failures
		if sleep(ctx, pause/2+rand.N(pause)) != nil {
			return err
		}
	}
}

// send pushes a report. Where another worker has pushed first, it reads that and tries again at once.
func (s *shift) send(ctx context.Context, retries int) error {
	return retry(ctx, retries, func() error {
		for {
			before := s.link.Log.Tip
			err := s.push(ctx)
			if err == nil {
				return s.takeIn()
			}
			if lookErr := s.look(ctx); errors.Is(lookErr, share.ErrWithdrawn) {
				return lookErr
			}
			if s.link.Log.Tip == before {
				return err
			}
		}
	})
}

func (s *shift) push(ctx context.Context) error {
	report := s.report
	report.Spent = s.own()
	s.mu.Lock()
	var items []int
	for _, item := range s.offer.ItemsOf(s.shard) {
		if steps := s.outbox[item]; len(steps) > 0 && !s.pushed[item].Finished() {
			report.Steps, items = append(report.Steps, steps...), append(items, item)
		} else {
			delete(s.outbox, item)
		}
	}
	s.mu.Unlock()
	if err := s.link.Append(ctx, report); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		delete(s.outbox, item)
	}
	return nil
}

func (s *shift) look(ctx context.Context) error {
	if err := s.link.Look(ctx); err != nil {
		return err
	}
	ledger := s.link.Log.Spent()
	delete(ledger, s.report.Worker)
	others := ledger.Total()
	s.limit.Add(others.Minus(s.others))
	s.others = others
	return s.takeIn()
}

// takeIn reads what is new in the offer and the log. It admits what the run
// would, so that an item whose commit the run would refuse is done again.
func (s *shift) takeIn() error {
	if s.fan == nil {
		return nil
	}
	var borrowed []trail.Step
	note := func(item int, steps []trail.Step) {
		s.mu.Lock()
		defer s.mu.Unlock()
		attempt, known := steps[len(steps)-1], s.fan.latest(item)
		if replaces(attempt, s.pushed[item]) {
			s.pushed[item] = attempt
		}
		// The log keeps it now, so the ref that this worker has of it can go.
		if !s.busy[item] && (attempt.Commit.Hash == known.Commit.Hash || replaces(attempt, known)) {
			borrowed = append(borrowed, steps...)
		}
	}
	if offer := s.link.Offer; !s.read[offer.Commit.Hash] {
		steps, err := offer.Steps(s.run.Repo)
		if err != nil {
			return err
		}
		for _, attempt := range (share.Report{Steps: steps}).Attempts(offer.FanOut) {
			if attempt.Step.Finished() && s.expects(attempt.Item) && attempt.Step.ID == s.fan.member(attempt.Item).ID() {
				note(attempt.Item, []trail.Step{attempt.Step})
			}
		}
		s.read[offer.Commit.Hash] = true
	}
	for _, report := range s.link.Log.Reports {
		if s.read[report.Commit.Hash] {
			continue
		}
		for _, attempt := range report.Attempts(s.offer.FanOut) {
			steps, err := s.fan.admit(s.offer, s.shard, attempt)
			if err == nil {
				note(attempt.Item, steps)
			} else if !errors.As(err, new(share.Mismatch)) {
				return fmt.Errorf("read the shard's log: %w", err)
			}
		}
		s.read[report.Commit.Hash] = true
	}
	return s.run.Borrow(borrowed)
}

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
	err, retries := s.lastErr, patience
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
