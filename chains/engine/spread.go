package engine

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/share"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Missing says what a run that is spread does about items that no worker has pushed.
type Missing int

// The choices of Missing.
const (
	// StartShards runs the user's spread.command and waits. Without one, the run pauses.
	StartShards Missing = iota
	// AwaitShards waits for workers that something else has started.
	AwaitShards
	// DoHere takes the items back, and does them in this clone.
	DoHere
)

// A placer decides where the items of fan-outs are done.
type placer interface {
	// place comes before the items are joined, and returns what gives the commit of each.
	place(ctx context.Context, fan fan) (performer, error)
	// joined comes once the tip holds a fan-out, also if it did already.
	joined(ctx context.Context, position chains.Position)
	// expects reports whether this process may come to show the item with a number.
	expects(item int) bool
}

// fan is a fan-out that the run has reached.
type fan struct {
	runner   *step.Runner
	position chains.Position
	members  []step.Spec
	options  chains.GroupOptions
}

// performerOf returns what gives the commits of a group's members.
func (f *flow) performerOf(ctx context.Context, position chains.Position, members []step.Spec, options chains.GroupOptions) (performer, error) {
	if f.placer == nil || len(members) == 0 || members[0].FanOut == nil {
		return f.runner.Perform, nil
	}
	return f.placer.place(ctx, fan{runner: f.runner, position: position, members: members, options: options})
}

// member returns the spec of the item with a number.
func (f fan) member(item int) step.Spec { return f.members[item-1] }

// latest returns the run's newest commit of an item, or the zero Step.
func (f fan) latest(item int) trail.Step {
	latest, _ := f.runner.Run.Step(f.member(item).ID())
	return latest
}

// fits reports whether an offer is of this fan-out.
func (f fan) fits(offer share.Offer) bool {
	return offer.Base() == f.runner.Run.Tip().Hash && offer.FanOut == f.position && offer.Items[len(offer.Items)-1] <= len(f.members)
}

// final reports whether no worker is to try an item again after an attempt:
// it is done, or waits for the user, or failed in a group that goes on without it.
func (f fan) final(attempt trail.Step) bool {
	goesOn := f.options.OnFailure == chains.SkipMember || f.options.Pick != chains.MergeAll
	return attempt.Finished() || step.Asks(attempt) || goesOn && attempt.Status == trail.Failed
}

// admit returns the steps of a pushed attempt, the item's own last. It fails with
// a [share.Mismatch] unless it is of this run, shard, item, base and scope.
func (f fan) admit(offer share.Offer, shard trail.Shard, attempt share.Attempt) ([]trail.Step, error) {
	if !offer.Gives(shard, attempt.Item) {
		return nil, share.Mismatch("it is no item of that shard")
	}
	spec := f.member(attempt.Item)
	steps, err := share.Admit(f.runner.Run, spec.Base, spec.ID(), attempt)
	if err != nil || !attempt.Step.Finished() { // what an unfinished one did out of scope is undone as it goes on
		return steps, err
	}
	outside, err := f.runner.OutOfScope(spec, attempt.Step.Commit.Tree)
	if err == nil && len(outside) > 0 {
		err = share.Mismatch(fmt.Sprintf("it changes %s, outside its scope", outside[0].Path))
	}
	return steps, err
}

// replaces reports whether an attempt takes the place of the one that is known.
// The first that is finished stays. Of others, the one that has worked longer is
// the later, since each counts the time of those before it, whatever clocks say.
func replaces(attempt, known trail.Step) bool {
	return !known.Finished() && (known.ID == "" || attempt.Finished() || attempt.Duration > known.Duration)
}

// carried returns the steps of an offer that are news to a run.
func carried(run *trail.Run, offer share.Offer) ([]trail.Step, error) {
	steps, err := offer.Steps(run.Repo)
	return slices.DeleteFunc(steps, func(offered trail.Step) bool {
		known, _ := run.Step(offered.ID)
		return !replaces(offered, known)
	}), err
}

// checkSpread fails if a new run that is to be spread could not be shared.
func checkSpread(ctx context.Context, run *trail.Run) error {
	if run.Options.Spread == 0 || !hasFanOut(run) {
		return nil
	}
	exchange, err := share.OpenExchange(ctx, run.Repo, run.ID, run.Options.Sharing.Remote)
	if err != nil {
		return fmt.Errorf("--spread needs a remote: %w", err)
	}
	return exchange.Check(ctx, run, run.Options.Sharing.WithSnapshot)
}

// hasFanOut reports whether a run has a fan-out that it does not inherit.
func hasFanOut(run *trail.Run) bool {
	return slices.ContainsFunc(run.Chain.Slots(), func(slot chains.Slot) bool { return slot.Many && !run.Inherits(slot.ID.Position()) })
}

// spreader is the placer of a run that is spread: it offers the items, and takes in what workers push.
type spreader struct {
	x        *Execution
	progress *progress
	missing  Missing
}

// placerFor returns nil for a run that does all its items itself. One that is
// spread is given what its offer carries, which it lacks if it was only fetched.
func (x *Execution) placerFor(ctx context.Context, host Host, progress *progress) (placer, error) {
	if host.placer != nil || x.options.Spread == 0 {
		return host.placer, nil
	}
	if !hasFanOut(x.Trail) {
		if x.Trail.Parent == nil { // a follow-up has the option from its parent
			progress.Warn("nothing is spread, since the chain has no fan-out; `git baton each` makes one of a list of files")
		}
		return nil, nil
	}
	s := &spreader{x: x, progress: progress, missing: host.Missing}
	seen, err := share.LastSeen(ctx, x.Trail.Repo, x.Trail.ID)
	// An offer that cannot be read is reported at its fan-out, once it has been fetched anew.
	if err != nil || seen.Offer.Base() != x.Trail.Tip().Hash {
		return s, nil //nolint:nilerr // see above
	}
	steps, err := carried(x.Trail, seen.Offer)
	if err != nil {
		return nil, err
	}
	return s, x.Trail.KeepAll(steps)
}

func (s *spreader) exchange(ctx context.Context) (*share.Exchange, error) {
	return share.OpenExchange(ctx, s.x.Trail.Repo, s.x.Trail.ID, s.x.options.Sharing.Remote)
}

func (s *spreader) expects(int) bool { return true }

func (s *spreader) place(ctx context.Context, fan fan) (performer, error) {
	exchange, err := s.exchange(ctx)
	if err != nil {
		return nil, err
	}
	g := &gathering{
		fan: fan, run: s.x.Trail, exchange: exchange, progress: s.progress,
		read: map[gitops.Hash]bool{}, pushed: map[gitops.Hash]bool{}, held: map[int][]trail.Step{}, ledgers: map[trail.Shard]share.Ledger{},
	}
	if s.missing == DoHere {
		return fan.runner.Perform, s.takeBack(ctx, g)
	}
	if err := s.gather(ctx, g); err != nil {
		return nil, err
	}
	return func(_ context.Context, member step.Spec) (trail.Step, error) {
		ended, _ := g.run.Step(member.ID())
		if !ended.Finished() {
			return ended, step.Halted{Step: ended}
		}
		return ended, nil
	}, nil
}

// takeBack ends the offer, keeping what was pushed. A remote that cannot be
// reached does not keep the user from doing the items themselves.
func (s *spreader) takeBack(ctx context.Context, g *gathering) error {
	err := g.withdraw(ctx)
	if err != nil && ctx.Err() == nil {
		s.progress.Warn("items that workers have finished may be done again: %v", err)
		return g.release()
	}
	return err
}

// joined clears the remote. What stays there does no harm, so a failure is only a warning.
func (s *spreader) joined(ctx context.Context, position chains.Position) {
	run := s.x.Trail
	seen, err := share.LastSeen(ctx, run.Repo, run.ID)
	if err != nil || seen.Offer.FanOut != position {
		return
	}
	exchange, err := s.exchange(ctx)
	if err == nil {
		err = exchange.Close(ctx, run)
	}
	if err != nil {
		s.progress.Warn("the shards' refs stay until `git baton gc`: %v", err)
	}
}
