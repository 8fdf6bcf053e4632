package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// gather returns once every item has ended, or else says why the run cannot go on yet.
func (s *spreader) gather(ctx context.Context, g *gathering) error {
	// Where all had failed already, resuming is the user's word to try them again.
	again := !slices.ContainsFunc(g.fan.members, func(member step.Spec) bool {
		known, _ := g.run.Step(member.ID())
		return known.Status != trail.Failed
	})
	if err := s.performTold(ctx, g); err != nil {
		return err
	}
	if _, err := g.look(ctx); err != nil {
		return err
	}
	again = again && len(g.held) == 0 && len(g.open()) == 0
	fresh := again || len(g.open()) > 0 && (!g.offered() || g.seen.Offer.Shards != s.x.options.Spread)
	command := s.x.engine.Settings.Spread.Command
	starts := command != "" && s.missing == StartShards
	var err error
	switch {
	case fresh:
		err = s.offerAfresh(ctx, g, again)
	case len(g.open()) > 0:
		err = s.revise(ctx, g, starts)
	}
	switch {
	case err != nil || len(g.open()) == 0:
	case starts:
		err = s.startAndAwait(ctx, g, command)
	case s.missing == AwaitShards && !fresh: // nobody can have started the shards of a new offer
		err = s.await(ctx, g, nil)
	}
	return g.conclude(err)
}

// performTold goes on here with the items that the user has answered or corrected.
func (s *spreader) performTold(ctx context.Context, g *gathering) error {
	var told []step.Spec
	for i, member := range g.fan.members {
		if latest := g.fan.latest(i + 1); latest.ID != "" && !latest.Finished() && step.Told(g.run, latest) {
			told = append(told, member)
		}
	}
	_, errs := performAll(ctx, g.run, g.fan.runner.Perform, due(g.run, told), g.fan.options)
	if err := groupError(errs); !step.IsHalted(err) {
		return err
	}
	return nil // their commits say how they ended
}

// open lists the items that a worker may yet push.
func (g *gathering) open() (items []int) {
	for i := range g.fan.members {
		latest := g.latest(i + 1)
		_, offered := slices.BinarySearch(g.seen.Offer.Items, i+1)
		// A failure that is older than the offer is there to be tried again.
		retried := latest.Status == trail.Failed && offered && g.offered() && !g.pushed[latest.Commit.Hash]
		if !g.fan.final(latest) || retried {
			items = append(items, i+1)
		}
	}
	return items
}

// offerAfresh replaces any offer with one of the items that are open, or with again of all.
func (s *spreader) offerAfresh(ctx context.Context, g *gathering, again bool) (err error) {
	if !g.seen.Empty() {
		if err := g.withdraw(ctx); err != nil {
			return err
		}
	}
	clear(g.ledgers)
	clear(g.pushed)
	offer := share.Offer{FanOut: g.fan.position, Shards: s.x.options.Spread, Items: g.open(), Spent: Spent(g.run), Terms: s.terms(share.Terms{})}
	if again {
		for i := range g.fan.members {
			offer.Items = append(offer.Items, i+1)
		}
	}
	if len(offer.Items) == 0 {
		return nil
	}
	if err := g.fan.runner.Limit.Check(); err != nil {
		return err
	}
	g.seen, err = g.exchange.Publish(ctx, g.run, s.x.options.Sharing.WithSnapshot, g.seen, offer, g.unpushed())
	return err
}

// revise tells workers of new terms, and of items that were done here. With
// starts it does so in any case, as how the last workers ended is then old news.
func (s *spreader) revise(ctx context.Context, g *gathering, starts bool) (err error) {
	offer, steps := g.seen.Offer, g.unpushed()
	carried := map[gitops.Hash]bool{}
	for _, hash := range offer.Commit.Parents {
		carried[hash] = true
	}
	news := slices.ContainsFunc(steps, func(step trail.Step) bool { return !carried[step.Commit.Hash] && step.ID != lossStep(offer.FanOut) })
	terms := s.terms(offer.Terms)
	if !news && !starts && terms == offer.Terms {
		return nil
	}
	offer.Terms, offer.Round = terms, offer.Round+1
	g.seen, err = g.exchange.Publish(ctx, g.run, s.x.options.Sharing.WithSnapshot, g.seen, offer, steps)
	return err
}

// terms returns those of the run's options. Where they name none, an offer keeps its own.
func (s *spreader) terms(offered share.Terms) share.Terms {
	options := s.x.options
	return share.Terms{
		Cap:   cmp.Or(options.MaxCost, offered.Cap, s.x.engine.Cap(options)),
		Model: cmp.Or(options.Model, offered.Model), Thinking: cmp.Or(options.Thinking, offered.Thinking),
	}
}

// unpushed returns the steps that neither the run's tip nor a log holds.
func (g *gathering) unpushed() []trail.Step {
	return slices.DeleteFunc(g.run.Kept(), func(kept trail.Step) bool { return kept.Agent == "" || g.pushed[kept.Commit.Hash] })
}

// openByShard groups the open items by the shard that has them, in order. A shard with none is left out.
func (g *gathering) openByShard() (shards []openShard) {
	open := g.open()
	for _, log := range g.seen.Logs {
		items := slices.DeleteFunc(g.seen.Offer.ItemsOf(log.Shard), func(item int) bool {
			_, isOpen := slices.BinarySearch(open, item)
			return !isOpen
		})
		if len(items) == 0 {
			continue
		}
		last := log.Last()
		// A worker that was stopped, as when its machine is taken away, is for its engine to start again.
		ended := last.Round == g.seen.Offer.Round && slices.Contains([]trail.Status{trail.Done, trail.Failed, trail.Paused}, last.Status)
		shards = append(shards, openShard{shard: log.Shard, items: items, last: last, ended: ended})
	}
	return shards
}

// openShard is a shard with items that a worker may yet push.
type openShard struct {
	shard trail.Shard
	items []int
	last  share.Report
	// ended says that its worker has given up on them.
	ended bool
}

// over reports whether waiting would bring nothing more.
func (g *gathering) over() bool {
	return !slices.ContainsFunc(g.openByShard(), func(shard openShard) bool { return !shard.ended })
}

// conclude returns nil if the items can be joined, or else why not. cause is what ended the wait for them.
func (g *gathering) conclude(cause error) error {
	if !g.offered() && cause != nil {
		return cause
	}
	missing := slices.DeleteFunc(g.open(), func(item int) bool {
		latest := g.latest(item)
		return latest.Status == trail.Failed && g.pushed[latest.Commit.Hash]
	})
	if len(missing) == 0 || g.over() {
		if err := g.release(); err != nil {
			return err
		}
	}
	if len(missing) == 0 && len(g.open()) == 0 {
		return nil
	}
	if len(missing) == 0 || cause != nil && !isPause(cause) {
		return cause
	}
	lines := []string{fmt.Sprintf("%d of %d items are missing: %s", len(missing), len(g.fan.members), g.names(missing))}
	if cause != nil {
		lines = append(lines, cause.Error())
	}
	for _, shard := range g.openByShard() {
		if shard.ended && shard.last.Error != "" {
			lines = append(lines, fmt.Sprintf("shard %s has %s: %s", shard.shard, shard.last.Status, shard.last.Error))
		}
	}
	const mostLines = 7
	return step.Pause(strings.Join(lines[:min(len(lines), mostLines)], "\n"))
}

// names lists the first few of some items, as the user knows them.
func (g *gathering) names(items []int) string {
	names := make([]string, len(items))
	for i, item := range items {
		member := g.fan.member(item)
		names[i] = string(member.Position)
		if member.FanOut.NamesItems() {
			names[i] += " (" + trail.Title(member.Item.Key) + ")"
		}
	}
	return trail.ShortList(names)
}
