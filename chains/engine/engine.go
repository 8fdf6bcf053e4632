// Package engine runs a chain: its order, fan-outs, loops and budgets, and its
// pauses. There is one path through it. A single agent is a chain of one step,
// and resuming is running the same plan past the steps that have commits.
//
// [Engine.Plan] refuses what can be known to be wrong, [Engine.Begin] or
// [Engine.Resume] takes the run, and [Execution.Run] carries it out.
package engine

import (
	"gitbaton/chains/plan"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// Engine is a repository with its definitions, as they were when it was opened.
type Engine struct {
	Repo     *gitops.Repo
	Trail    *trail.Trail
	Settings *settings.Settings
	Agents   *agents.Set
	Models   *models.Registry
	// Chains reads the chain files when first called.
	Chains func() *chains.Set

	Planner *plan.Planner
	Runs    *trail.Trail
	top     depth
}

// Pool opens the repository's worktrees. The caller closes it.
func (e *Engine) Pool() *worktree.Pool {
	return worktree.Open(e.Repo, worktree.Options{State: e.Settings.State, Keep: deps.Patterns(e.Settings.Worktree.Keep), Copy: e.Settings.Worktree.Copy})
}
