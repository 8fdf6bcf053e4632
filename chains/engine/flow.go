package engine

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// flow walks a chain's entries in order, carrying their outputs forward. An
// entry that already has its commit only gives its output again.
type flow struct {
	run      *trail.Run
	runner   *step.Runner
	progress *progress
	depth    step.Depth
	outputs  step.Outputs
	// cap is the dollars that the run may spend.
	cap float64
	// placer is nil unless the run is spread, or this is one of its shards.
	placer placer
	// ask puts a question to the user. It is nil where there is nobody to answer.
	ask func(context.Context, Question) (string, error)
}

// chain walks the whole chain.
func (f *flow) chain(ctx context.Context) error {
	if err := f.runner.TryVerify(ctx, f.spec("0", nil)); err != nil {
		return f.recordError(ctx, "1", err)
	}
	_, err := f.entries(ctx, "", f.run.Chain.Entries, nil)
	return err
}

// entries runs a list of entries. Inside a loop, it stops and reports true as
// soon as until holds.
func (f *flow) entries(ctx context.Context, within chains.Position, entries []chains.Entry, until *chains.Condition) (bool, error) {
	for position, entry := range chains.Walk(within, entries) {
		last := within == "" && entry == &entries[len(entries)-1] && !needsApproval(position, entry)
		ran, err := f.entry(ctx, position, entry, last)
		if err == nil {
			err = f.hearUser(ctx, position, entry, ran)
		}
		met := false
		if err == nil && until != nil && ran && slices.Contains(namesOf(entry), until.Output) {
			met, err = f.holds(until, true)
		}
		if err != nil {
			return false, f.recordError(ctx, position, err)
		}
		if met {
			return true, nil
		}
	}
	return false, nil
}

func (f *flow) entry(ctx context.Context, position chains.Position, entry *chains.Entry, last bool) (ran bool, err error) {
	if entry.When != nil {
		if wanted, err := f.holds(entry.When, false); err != nil {
			return false, err
		} else if !wanted {
			return false, f.skip(position, entry, last)
		}
	}
	switch taken, isTaken := f.takenMember(position); {
	case isTaken:
		err = f.take(entry, taken)
	case entry.Step != nil:
		err = f.reviewed(ctx, position, entry.Step, last)
	case entry.Group != nil:
		err = f.group(ctx, position, entry.Group, last)
	case entry.FanOut != nil:
		err = f.fanOut(ctx, position, entry.FanOut, last)
	default:
		err = f.loop(ctx, position, entry.Loop)
	}
	return true, err
}

// spec prepares a step to start from the run's tip.
func (f *flow) spec(position chains.Position, declared *chains.Step) step.Spec {
	return step.Spec{Position: position, Step: declared, Base: f.run.Tip(), Depth: f.depth, Outputs: &f.outputs}
}

func (f *flow) single(ctx context.Context, position chains.Position, declared *chains.Step, last bool) error {
	spec := f.spec(position, declared)
	spec.Last = last
	if f.run.IsFollowUp(position) {
		// It is told of the step that it follows up instead.
		spec.Follows, spec.Outputs = f.run.FollowUp, &step.Outputs{Named: f.outputs.Named}
	}
	perform := f.advance
	if trail.IsCheck(declared) {
		perform = f.check
	}
	done, err := perform(ctx, spec)
	if err != nil {
		return err
	}
	f.outputs.Previous, err = f.runner.OutputOf(declared, done)
	f.name(declared.As, f.outputs.Previous)
	return err
}

// advance performs a step on the run's tip, and makes its commit the tip.
func (f *flow) advance(ctx context.Context, spec step.Spec) (trail.Step, error) {
	spec.Base, spec.Advance = f.run.Tip(), true
	done, err := f.runner.Perform(ctx, spec)
	if err != nil || done.InTip {
		return done, err
	}
	// It finished in an attempt that could not move the tip.
	if done.Commit.Parents[0] != spec.Base.Hash {
		return done, fmt.Errorf("%s was moved while %s ran; move it back to %s and resume", f.run.ID.Ref(), done.ID, done.Commit.Parents[0])
	}
	return done, f.run.Advance(done)
}

func (f *flow) name(as string, out step.Output) {
	if as != "" {
		f.outputs.Named[as] = out
	}
}

func (f *flow) loop(ctx context.Context, position chains.Position, loop *chains.Loop) error {
	for round := 1; round <= loop.MaxRounds; round++ {
		met, err := f.entries(ctx, position.In(chains.Round, round), loop.Entries, loop.Until)
		if err == nil && !met && loop.Until != nil {
			// What it tests may come from before the loop, or have been skipped.
			met, err = f.holds(loop.Until, true)
		}
		if err != nil || met {
			return err
		}
	}
	if loop.Until == nil {
		return nil
	}
	return fmt.Errorf("the loop used all %d of its rounds (maxRounds) before %s", loop.MaxRounds, loop.Until)
}

// holds tests a condition on any member of its output, or on every one.
func (f *flow) holds(condition *chains.Condition, every bool) (bool, error) {
	values := f.outputs.Named[condition.Output].Values
	if len(values) == 0 {
		values = []string{""}
	}
	for _, value := range values {
		if holds, err := condition.Holds(value); err != nil || holds != every {
			return holds, err
		}
	}
	return every, nil
}

// namesOf lists the outputs that an entry names.
func namesOf(entry *chains.Entry) (names []string) {
	switch {
	case entry.Step != nil:
		names = []string{entry.Step.As}
	case entry.Group != nil:
		names = []string{entry.Group.As}
		for _, member := range entry.Group.Steps {
			names = append(names, member.As)
		}
	case entry.FanOut != nil:
		names = []string{entry.FanOut.As, entry.FanOut.Collect}
	default:
		for i := range entry.Loop.Entries {
			names = append(names, namesOf(&entry.Loop.Entries[i])...)
		}
	}
	return names
}

// skip puts on the record that an entry's condition did not hold.
func (f *flow) skip(position chains.Position, entry *chains.Entry, last bool) error {
	for _, name := range namesOf(entry) {
		f.name(name, step.Output{})
	}
	skipped := trail.Step{ID: position.ID(), Status: trail.Skipped}
	if entry.Step != nil {
		skipped.ID, skipped.Agent = position.Step(entry.Step.Name()), entry.Step.Name()
	}
	if known, _ := f.run.Step(skipped.ID); known.InTip || f.run.Inherits(position) {
		return nil
	}
	title := "Skipped: it runs when " + entry.When.String()
	err := f.commitOnTip(trail.Work{Step: skipped, Title: title, Last: last})
	f.progress.Ended(trail.Activity{ID: skipped.ID, Agent: skipped.Agent, Title: title}, trail.Skipped, "")
	return err
}

// recordError records why an entry cannot go on, unless a step already has.
func (f *flow) recordError(ctx context.Context, position chains.Position, cause error) error {
	if step.IsHalted(cause) {
		return cause
	}
	status, reason := step.Outcome(ctx, cause)
	entry := trail.Step{ID: position.ID(), Status: status, Error: f.runner.Models.Mask(reason)}
	if f.commitOnTip(trail.Work{Step: entry, Title: trail.Title(entry.Error), Files: map[string]string{trail.ErrorFile: entry.Error}}) != nil {
		return cause
	}
	return step.Halted{Step: entry}
}

// commitOnTip makes a commit about a whole entry, which becomes the run's tip if the entry is finished.
func (f *flow) commitOnTip(work trail.Work) error {
	f.run.Repo.AwaitPruning()
	tip := f.run.Tip()
	work.Before, work.Parents = tip.Tree, []gitops.Hash{tip.Hash}
	committed, err := f.run.Commit(work)
	if err != nil {
		return fmt.Errorf("commit %s: %w", work.ID, err)
	}
	if committed.Finished() {
		return f.run.Advance(committed)
	}
	return f.run.Keep(committed)
}
