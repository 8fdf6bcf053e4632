package engine

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// check performs a command that runs --verify. A failure goes back to the last
// agent that changed code, which has its step's retries to mend it. The reviews
// that followed that agent then run again, and last the command.
//
// A process makes one such repair, so only the user's resuming makes more.
func (f *flow) check(ctx context.Context, spec step.Spec) (trail.Step, error) {
	fixed := false
	for count := 0; ; {
		var done trail.Step
		var failure error
		if !f.fixBegun(spec.Position.In(chains.Fix, count+1)) {
			done, failure = f.advance(ctx, spec)
			if fixed || done.Status != trail.Failed || !strings.HasPrefix(done.Error, "the command `") {
				return done, failure
			}
		}
		fixes, err := f.fixes(spec, count)
		if err != nil {
			return done, fmt.Errorf("hand the failed check back: %w", err)
		}
		if len(fixes) == 0 {
			return done, failure
		}
		for _, fix := range fixes {
			count++
			fix.Position = spec.Position.In(chains.Fix, count)
			prior, _ := f.run.Step(fix.ID())
			fixed = fixed || !prior.Finished()
			done, err := f.advance(ctx, fix)
			if err != nil {
				return done, err
			}
			if f.outputs.Previous, err = f.runner.OutputOf(fix.Step, done); err != nil {
				return done, err
			}
			f.name(fix.Step.As, f.outputs.Previous)
		}
	}
}

func (f *flow) fixBegun(position chains.Position) bool {
	return slices.ContainsFunc(f.run.WithInherited(), func(s trail.Step) bool { return s.ID.Position() == position })
}

// fixes returns the steps of the repair of a failed check that comes after so
// many earlier ones. There are none if no agent has changed code.
func (f *flow) fixes(check step.Spec, earlier int) ([]step.Spec, error) {
	next := check.Position.In(chains.Fix, earlier+1).ID()
	steps := slices.DeleteFunc(f.run.Done(), func(s trail.Step) bool { return s.ID.Compare(next) >= 0 })
	writer, err := f.run.LastWriter(steps)
	declared, _ := f.run.Chain.At(writer.ID.Position())
	if err != nil || declared == nil {
		return nil, err
	}
	failed, _ := f.run.Step(check.ID())
	output, err := f.run.StepText(failed, trail.ErrorFile)
	if err != nil {
		return nil, err
	}
	fix := f.spec("", step.Fix(declared, check.Step))
	fix.Outputs = &step.Outputs{Named: f.outputs.Named, Previous: step.Output{Text: output}}
	if fix.Follows, err = f.run.FollowUpOf(writer, steps); err != nil {
		return nil, err
	}
	if path.Clean(declared.Cwd) != path.Clean(check.Step.Cwd) {
		fix.Follows.Agent = "" // the paths of its conversation would lead astray
	}
	fixes := []step.Spec{fix}
	for _, later := range steps {
		review, _ := f.run.Chain.At(later.ID.Position())
		known := slices.ContainsFunc(fixes, func(s step.Spec) bool { return s.Step == review })
		if later.IsAgent() && later.IsReview() && !later.IsFix() && later.ID.Compare(writer.ID) > 0 && !known && f.standsAlone(review) {
			fixes = append(fixes, f.spec("", review))
		}
	}
	return fixes, nil
}

// standsAlone reports whether a step of the chain can run without an item of a fan-out.
func (f *flow) standsAlone(declared *chains.Step) bool {
	return slices.ContainsFunc(f.run.Chain.Slots(), func(slot chains.Slot) bool { return slot.Step == declared && !slot.Many })
}
