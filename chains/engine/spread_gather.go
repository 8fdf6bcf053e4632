package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// gathering takes into a run what workers have pushed of one fan-out.
type gathering struct {
	fan      fan
	run      *trail.Run
	exchange *share.Exchange
	progress *progress

	seen share.State
	// read holds the reports that have been judged, and pushed the steps that were admitted from them.
	read, pushed map[gitops.Hash]bool
	// held are the unfinished attempts, by item. The run is given them only when
	// no more are to come, since one would make it look failed while it waits.
	held map[int][]trail.Step
	// ledgers outlive the logs that a withdrawal deletes. before is what the run had spent when they began.
	ledgers map[trail.Shard]share.Ledger
	before  spend.Amount
}

// offered reports whether the remote has an offer of this fan-out.
func (g *gathering) offered() bool { return g.fan.fits(g.seen.Offer) }

// latest returns the newest attempt at an item, or the zero Step.
func (g *gathering) latest(item int) trail.Step {
	if steps := g.held[item]; len(steps) > 0 {
		return steps[len(steps)-1]
	}
	return g.fan.latest(item)
}

// look fetches the logs, and takes in the reports that are new. It reports whether there were any.
func (g *gathering) look(ctx context.Context) (news bool, err error) {
	var seen share.State
	// One more try gets past a `git baton status` that is fetching the same refs.
	if err := retry(ctx, 1, func() (err error) {
		seen, err = g.exchange.Look(ctx)
		return err
	}); err != nil {
		return false, err
	}
	g.seen = seen
	if !g.offered() {
		return false, nil
	}
	g.before = seen.Offer.Spent
	for _, log := range seen.Logs {
		if !log.Stray.IsZero() {
			g.progress.Warn("the log of shard %s holds commit %.10s, which is no report; what lies under it is passed over", log.Shard, log.Stray)
		}
		if len(log.Reports) > 0 {
			g.ledgers[log.Shard] = log.Spent()
		}
		for _, report := range log.Reports {
			if g.read[report.Commit.Hash] {
				continue
			}
			if err := g.takeIn(log.Shard, report); err != nil {
				return news, fmt.Errorf("read a report of shard %s: %w", log.Shard, err)
			}
			g.read[report.Commit.Hash], news = true, true
		}
	}
	// Those that are done, or wait for the user, are not held.
	return news, g.keep(func(latest trail.Step) bool { return latest.Status != trail.Failed && g.fan.final(latest) })
}

func (g *gathering) takeIn(shard trail.Shard, report share.Report) error {
	for _, attempt := range report.Attempts(g.fan.position) {
		steps, err := g.admit(shard, attempt)
		if mismatch, refused := errors.AsType[share.Mismatch](err); refused {
			g.progress.Warn("commit %.10s of shard %s is refused: %s", attempt.Step.Commit.Hash, shard, mismatch)
			continue
		} else if err != nil {
			return err
		}
		for _, step := range steps {
			g.pushed[step.Commit.Hash] = true
		}
		if replaces(attempt.Step, g.latest(attempt.Item)) {
			g.held[attempt.Item] = steps
		}
	}
	return nil
}

// admit is fan.admit, except that it does not check again what an earlier process has accepted.
func (g *gathering) admit(shard trail.Shard, attempt share.Attempt) ([]trail.Step, error) {
	if g.seen.Offer.Gives(shard, attempt.Item) && g.fan.latest(attempt.Item).Commit.Hash == attempt.Step.Commit.Hash {
		return append(attempt.Children, attempt.Step), nil
	}
	return g.fan.admit(g.seen.Offer, shard, attempt)
}

// keep gives the run those of the held attempts that are wanted.
func (g *gathering) keep(wanted func(trail.Step) bool) error {
	var steps, items []trail.Step
	for _, item := range slices.Sorted(maps.Keys(g.held)) {
		if latest := g.latest(item); wanted(latest) {
			steps, items = append(steps, g.held[item]...), append(items, latest)
			delete(g.held, item)
		}
	}
	var spent spend.Amount
	for _, step := range steps {
		known, _ := g.run.Step(step.ID)
		spent = spent.Plus(spend.Of(step.Usage)).Minus(spend.Of(known.Usage))
	}
	if err := g.run.KeepAll(steps); err != nil {
		return err
	}
	g.fan.runner.Limit.Add(spent)
	for _, item := range items {
		activity := trail.Activity{
			ID: item.ID, Agent: item.Agent, Model: item.Model, Title: item.Title(), Usage: item.Usage, Started: time.Now().Add(-item.Duration),
		}
		g.progress.Ended(activity, item.Status, item.Error)
	}
	return nil
}

// release gives the run all that was pushed, and puts on its record what else the workers spent.
func (g *gathering) release() error {
	if err := g.keep(func(trail.Step) bool { return true }); err != nil {
		return err
	}
	return g.recordLoss()
}

// withdraw takes in all that the remote holds, and deletes it there.
func (g *gathering) withdraw(ctx context.Context) (err error) {
	// A worker may push in between. Each try deletes the other logs, and so stops their workers.
	const tries = 5
	for range tries {
		if _, err := g.look(ctx); err != nil {
			return err
		}
		if g.seen.Empty() {
			return nil
		}
		if err := g.release(); err != nil {
			return err
		}
		if err = g.exchange.Withdraw(ctx, g.seen); err == nil {
			break
		}
	}
	g.seen = share.State{}
	return err
}

// lossAgent stands in an agent's place on the step that holds a fan-out's loss.
const lossAgent = "shards"

// lossStep returns the id of that step. A group's resolvers count from 1, so it is none of theirs.
func lossStep(fanOut chains.Position) chains.StepID {
	return fanOut.In(chains.Merging, 0).Step(lossAgent)
}

// recordLoss adds a step for what workers spent that no item shows: on items
// that were under way when one was killed, or that another pushed first.
func (g *gathering) recordLoss() error {
	lost := g.before.Minus(Spent(g.run))
	for _, ledger := range g.ledgers {
		lost = lost.Plus(ledger.Total())
	}
	// Each item's trailers round its cost, and its cached tokens.
	items := len(g.fan.members)
	var usage models.Usage
	if lost.Dollars > float64(items+1)*1e-6 {
		usage.Cost = lost.Dollars
	}
	if lost.Tokens > items {
		usage.Input, usage.Unpriced = lost.Tokens, true
	}
	if len(g.ledgers) == 0 || usage == (models.Usage{}) {
		return nil
	}
	id, tip := lossStep(g.fan.position), g.run.Tip()
	earlier, _ := g.run.Step(id)
	g.run.Repo.AwaitPruning()
	loss, err := g.run.Commit(trail.Work{
		Step:  trail.Step{ID: id, Agent: lossAgent, Model: g.model(), Status: trail.Done, Usage: earlier.Usage.Plus(usage)},
		Title: "Spent on attempts that were cut off or came second", Parents: []gitops.Hash{tip.Hash}, Before: tip.Tree,
	})
	if err != nil {
		return err
	}
	g.fan.runner.Limit.Add(spend.Of(usage))
	return g.run.Keep(loss)
}

// model returns one that the items have used.
func (g *gathering) model() (model string) {
	for i := range g.fan.members {
		model = cmp.Or(model, g.latest(i+1).Model)
	}
	return model
}
