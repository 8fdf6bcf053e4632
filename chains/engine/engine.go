// Package engine runs a chain: its order, fan-outs, loops and budgets, and its
// pauses. There is one path through it. A single agent is a chain of one step,
// and resuming is running the same plan past the steps that have commits.
//
// [Engine.Plan] refuses what can be known to be wrong, [Engine.Begin] or
// [Engine.Resume] takes the run, and [Execution.Run] carries it out.
package engine

import (
	"context"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/agents/tools"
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

	nested Nested
	top    depth
	mcp    func() (*tools.MCP, error)
}

// Delegate runs steps as children of the calling one, and returns their output.
type Delegate func(ctx context.Context, steps []chains.Step) (string, error)

// Nested makes the tool through which an agent delegates to the named agents.
// It is passed in because that tool, in its whole form, drives the engine.
type Nested func(agents []string, delegate Delegate) tools.Tool

// Open reads the definitions.
func Open(repo *gitops.Repo, s *settings.Settings, nested Nested) (*Engine, error) {
	depth, err := topDepth(s)
	if err != nil {
		return nil, err
	}
	registry, err := OpenModels(s)
	if err != nil {
		return nil, err
	}
	e := &Engine{Repo: repo, Trail: trail.Open(repo), Settings: s, Agents: agents.Load(s), Models: registry, nested: nested, top: depth}
	e.Chains = sync.OnceValue(func() *chains.Set { return chains.Load(s, e.Agents) })
	e.mcp = sync.OnceValues(func() (*tools.MCP, error) {
		project := s.InProject(".pi", "mcp.json")
		if err := project.Confined(); err != nil {
			return nil, err
		}
		return tools.LoadMCP(s.InPi("mcp.json").Abs, project.Abs)
	})
	return e, nil
}

// OpenModels returns the user's providers, with the default that s names.
func OpenModels(s *settings.Settings) (*models.Registry, error) {
	return models.Open(models.Config{Dir: s.Pi, DefaultProvider: s.DefaultProvider, DefaultModel: s.DefaultModel})
}

// Pool opens the repository's worktrees. The caller closes it.
func (e *Engine) Pool() *worktree.Pool {
	return worktree.Open(e.Repo, worktree.Options{State: e.Settings.State, Keep: deps.Patterns(e.Settings.Worktree.Keep), Copy: e.Settings.Worktree.Copy})
}
