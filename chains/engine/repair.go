package engine

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
)

// reviewOutput names the review that a repair answers. No chain can use a name with a dot.
const reviewOutput = "baton.review"

// reviewed runs a step and, while it finds the work not ready, the repairs that
// it asks for, each followed by the step again. So the last word is always a
// review's, and running out of repairs is no failure.
func (f *flow) reviewed(ctx context.Context, position chains.Position, review *chains.Step, last bool) error {
	if err := f.single(ctx, position, review, last); err != nil {
		return err
	}
	latest, placed := position, "{outputs."+reviewOutput+"}"
	for n := 1; n <= review.Repairs(); n++ {
		if done, _ := f.run.Step(latest.Step(review.Name())); done.Verdict != verdict.NotReady {
			break
		}
		findings := f.outputs.Previous
		findings.Names = append(findings.Names, reviewOutput)
		f.outputs.Previous, f.outputs.Named[reviewOutput] = findings, findings

		round := position.In(chains.Round, n)
		repair := f.repairer(review)
		repair.Phase, repair.Label, repair.Task = "Repair", "Mend what the review found", prompt("repair.md", placed)
		if err := f.single(ctx, round.In(chains.Declared, 1), repair, false); err != nil {
			return err
		}
		again := *review
		again.Label = fmt.Sprintf("Review repair %d of at most %d", n, review.Repairs())
		again.Task += "\n\n" + prompt("review-again.md", placed)
		if n == review.Repairs() {
			again.Repair = ""
		}
		latest = round.In(chains.Declared, 2)
		if err := f.single(ctx, latest, &again, last); err != nil {
			return err
		}
	}
	return nil
}

// repairer returns the step that repairs for a review. After a pick it has the winner's model.
func (f *flow) repairer(review *chains.Step) *chains.Step {
	repair := f.run.Chain.Repairer(review)
	for _, done := range slices.Backward(f.run.WithInherited()) {
		position := done.ID.Position()
		if done.InTip && done.Status == trail.Done && done.Agent == repair.Agent && f.run.Chain.PickAt(position.Parent()) != chains.MergeAll {
			if winner, _ := f.run.Chain.At(position); winner != nil {
				repair.Model = winner.Model
			}
			break
		}
	}
	return repair
}
