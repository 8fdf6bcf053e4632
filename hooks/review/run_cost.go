package review

import (
	"fmt"
	"math"
	"strings"

	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/hooks/review/diff"
)

// leastCost returns about what a planned review costs if it finds nothing and looks
// nothing up. Each part of the diff counts once, as if a cache served it after that.
func leastCost(planned *plan.Plan) float64 {
	const bytesPerToken, shortReply = 4, 500
	var total spend.Amount
	counted := map[string]bool{}
	for step := range planned.Chain.Steps() {
		resolved, isAgent := planned.Resolved[step]
		for _, name := range chains.Variables(step.Task) {
			if isAgent && strings.HasPrefix(name, partPrefix) && !counted[name] {
				counted[name] = true
				size := len(resolved.Agent.SystemPrompt) + len(planned.Task) + len(planned.Inputs[name])
				total = total.Plus(spend.Estimate(resolved.Models[0].Model, size/bytesPerToken, shortReply))
			}
		}
	}
	return total.Total()
}

// checkCost refuses, before it is begun, a review that the cost cap would cut short.
func (g *Gate) checkCost(planned *plan.Plan, c diff.Change) error {
	least, left := leastCost(planned), g.limit.Left()
	if least <= left {
		return nil
	}
	return Failure{Limit: true, Reason: fmt.Sprintf(
		"the review would cost $%.2f or more, and the cost cap leaves $%s, so it was not begun\nMost of it is %s\n"+
			"To pay that, run `git baton review --max-cost %g`, or raise max_cost in the hook's settings. To pay less, %s",
		math.Ceil(least*100)/100, spend.Format(left), c.Largest(), math.Ceil(2*least), diff.TooLargeRemedy)}
}
