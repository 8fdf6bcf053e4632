// Package engine runs a chain in order: its groups, fan-outs and loops, the ways
// to join them, and its pauses. There is one path through it. A single agent is
// a chain of one step, and resuming walks the same chain, taking from each step
// that has finished its output instead of running it.
//
// [Engine.Begin] takes a new run and [Engine.Resume] an old one, and
// [Execution.Run] carries it out. Package step performs each step.
package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// Engine is a repository with its definitions, as they were when it was opened.
type Engine struct {
	Repo     *gitops.Repo
	Runs     *trail.Trail
	Settings *settings.Settings
	Agents   *agents.Set
	Models   *models.Registry
	Planner  *plan.Planner
	// Chains reads the chain files when first called.
	Chains func() *chains.Set

	depth step.Depth // of a run's own steps
}

// Open reads the definitions.
func Open(repo *gitops.Repo, s *settings.Settings) (*Engine, error) {
	if repo != nil { // definitions and models are also looked at without one
		repo.Prepare()
	}
	depth, err := topDepth(s)
	if err != nil {
		return nil, err
	}
	registry, err := models.Open(models.Config{Dir: s.Pi, DefaultProvider: s.DefaultProvider, DefaultModel: s.DefaultModel, Programs: models.FindPrograms()})
	if err != nil {
		return nil, err
	}
	set := agents.Load(s)
	return &Engine{
		Repo: repo, Runs: trail.Open(repo), Settings: s, Agents: set, Models: registry, Planner: plan.New(repo, s, set, registry),
		Chains: sync.OnceValue(func() *chains.Set { return chains.Load(s, set) }), depth: depth,
	}, nil
}

// Pool opens the repository's worktrees. The caller closes it.
func (e *Engine) Pool() *worktree.Pool {
	return worktree.Open(e.Repo, worktree.Options{State: e.Settings.State, Keep: deps.Patterns(e.Settings.Worktree.Keep), Copy: e.Settings.Worktree.Copy})
}

func (e *Engine) worktrees(pool *worktree.Pool) *step.Worktrees {
	return &step.Worktrees{Pool: pool, Repo: e.Repo, Runs: e.Runs, Settings: e.Settings, Models: e.Models}
}

// Recover commits the work that killed runs left in their worktrees, and frees
// those. Every run does this as it starts. With tell, which is told where, it also
// saves the edits of a killed `try`.
func (e *Engine) Recover(ctx context.Context, pool *worktree.Pool, tell func(string)) error {
	var errs []error
	worktrees := e.worktrees(pool)
	err := worktrees.Recover(ctx, nil, func(err error) { errs = append(errs, err) }, tell)
	return errors.Join(err, errors.Join(errs...), worktrees.RemoveUnusedLayers())
}

// InStep reports whether this process was started by a step. The variable alone
// proves nothing, as it can be left over or copied: its run must be running.
func InStep() bool {
	dir := os.Getenv(step.RunVariable)
	if !trail.ID(filepath.Base(dir)).Valid() {
		return false
	}
	liveness, err := trail.LivenessAt(dir)
	return err == nil && liveness.Alive
}

// ForgetDepth makes the runs that this process starts count from the user,
// however deep another tool says that it is.
func ForgetDepth() error {
	return errors.Join(os.Unsetenv(step.DepthVariable), os.Unsetenv(step.MaxDepthVariable))
}

func topDepth(s *settings.Settings) (step.Depth, error) {
	const defaultLimit = 2 // an agent and its children
	d := step.Depth{Level: 1, Limit: defaultLimit}.Tightened(s.Subagents.MaxSubagentDepth)
	if limit, err := strconv.Atoi(os.Getenv(step.MaxDepthVariable)); err == nil {
		d = d.Tightened(&limit)
	}
	if level, err := strconv.Atoi(os.Getenv(step.DepthVariable)); err == nil {
		d.Level += max(level, 0)
	}
	if d.Level > d.Limit {
		return d, fmt.Errorf("agents would be nested %d deep, and the limit (maxSubagentDepth, %s) is %d", d.Level, step.MaxDepthVariable, d.Limit)
	}
	return d, nil
}
