package chains

import "cmp"

// Repairs returns how often the work may be repaired when the step finds it not ready.
func (s *Step) Repairs() int {
	if s.Repair == "" {
		return 0
	}
	return cmp.Or(s.MaxRepairs, 2)
}

// Repairer returns the step, with no task yet, that mends what one of the chain's
// steps finds. It works as the last step of the same agent before the review
// does: on its model, in its folder and under its checks.
func (c *Chain) Repairer(review *Step) *Step {
	like := &Step{}
	for entry := range allEntries(c.Entries) {
		if entry.Step == review {
			break
		}
		for _, step := range entry.steps() {
			// A fan-out's options may place its item, which a repair does not have.
			if step.Agent == review.Repair && entry.FanOut == nil {
				like = step
			}
		}
	}
	return &Step{
		Agent: review.Repair, Cwd: like.Cwd, Model: like.Model, Thinking: like.Thinking, Reads: like.Reads, Skills: like.Skills,
		Progress: like.Progress, ToolBudget: like.ToolBudget, Verify: like.Verify, Retries: like.Retries, Pos: review.Pos,
	}
}
