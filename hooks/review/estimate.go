package review

import (
	"context"
	"fmt"

	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// Identity changes with whatever, besides the change and its rules, decides what
// the gate finds and blocks. It fails unless the chain, agents and models are ready.
func (g *Gate) Identity() (string, error) {
	if err := g.load(); err != nil {
		return "", err
	}
	if _, err := g.engine.Planner.Check(g.chain.chain.Clone(), g.options.Run, g.engine.Agents.Get); err != nil {
		return "", err
	}
	return store.Digest(g.chain.identity, g.policy.FailOn, fmt.Sprintf("%q", g.policy.Ignore)), nil
}

// LeastCost returns about what the review of a range costs if it finds nothing
// and looks nothing up. It writes and spends nothing.
func (g *Gate) LeastCost(ctx context.Context, r ranges.Range) (float64, error) {
	planned, err := g.Plan(ctx, r)
	if planned == nil {
		return 0, err
	}
	return leastCost(planned), err
}
