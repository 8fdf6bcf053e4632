package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gitbaton/agents/spend"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
)

// begin reads the shard's log, and says in it that this worker has started.
func (s *shift) begin(ctx context.Context) error {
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
		s.lastErr = s.send(ctx, remoteRetries)
	} else {
		s.lastErr = retry(ctx, remoteRetries, func() error { return s.look(ctx) })
	}
	return s.lastErr
}

// remoteRetries is how many times a remote that fails is tried again, which takes half a minute.
const remoteRetries = 6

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
	items := slices.Sorted(maps.Keys(s.outbox))
	var winners []trail.Step
	for _, item := range items {
		if first := s.pushed[item]; first.Finished() {
			winners = append(winners, first)
		} else {
			report.Steps = append(report.Steps, s.outbox[item]...)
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
	return s.run.Borrow(winners) // which drops the attempts that came second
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
		switch stop := s.busy[item]; {
		case stop != nil && attempt.Finished():
			stop(errors.New("another worker has finished it"))
		case stop == nil && (attempt.Commit.Hash == known.Commit.Hash || replaces(attempt, known)):
			borrowed = append(borrowed, steps...) // the log keeps them now, so this worker's refs of them can go
		}
	}
	if offer := s.link.Offer; !s.read[offer.Commit.Hash] {
		steps, err := offer.Steps(s.run.Repo)
		if err != nil {
			return err
		}
		for _, offered := range steps {
			if offered.ByUser() { // the items that are yet to start hear what the user has said since
				borrowed = append(borrowed, offered)
			}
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
