package trail

import (
	"slices"

	"gitbaton/chains"
)

// Planned lists the steps that the chain is known to have, which no member of
// a fan-out is. Each is Pending, or Skipped if the run has gone beyond it.
func (r *Run) Planned() (steps []Step) {
	var reached chains.StepID
	for _, step := range slices.Backward(r.Steps()) {
		if step.InTip {
			reached = step.ID
			break
		}
	}
	complete := r.Complete()
	for _, slot := range r.Chain.Slots() {
		step := Step{ID: slot.ID, Agent: slot.Step.Name(), Status: Pending}
		if complete || reached != "" && slot.ID.Compare(reached) < 0 {
			step.Status = Skipped
		}
		if !slot.Many {
			steps = append(steps, step)
		}
	}
	return steps
}
