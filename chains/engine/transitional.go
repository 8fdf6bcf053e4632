package engine

import (
	"context"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// TRANSITIONAL
type (
	Request     = plan.Request
	Plan        = plan.Plan
	Checked     = plan.Checked
	Role        = plan.ResolvedStep
	Preview     = plan.Preview
	PreviewStep = plan.PreviewStep
	Delegate    = func(ctx context.Context, steps []chains.Step) (string, error)
)

// TRANSITIONAL
var (
	TaskLimit     = plan.TaskLimit
	DetectSandbox = plan.DetectSandbox
)

// TRANSITIONAL
func (e *Engine) Plan(ctx context.Context, request Request) (*Plan, error) {
	return e.Planner.Plan(ctx, request)
}

// TRANSITIONAL
func (e *Engine) Cast(step *chains.Step, agent *agents.Agent, options trail.Options) (Role, error) {
	return e.Planner.ResolveStep(step, agent, options)
}

// Open reads the definitions. Its third argument is TRANSITIONAL.
func Open(repo *gitops.Repo, s *settings.Settings, _ ...any) (*Engine, error) {
	depth, err := topDepth(s)
	if err != nil {
		return nil, err
	}
	registry, err := models.Open(models.Config{Dir: s.Pi, DefaultProvider: s.DefaultProvider, DefaultModel: s.DefaultModel})
	if err != nil {
		return nil, err
	}
	e := &Engine{Repo: repo, Trail: trail.Open(repo), Settings: s, Agents: agents.Load(s), Models: registry, top: depth}
	e.Runs, e.Planner = e.Trail, plan.New(repo, s, e.Agents, registry)
	e.Chains = sync.OnceValue(func() *chains.Set { return chains.Load(s, e.Agents) })
	return e, nil
}

func leftPaths(files redact.Files) (paths []string) {
	for _, left := range files.Left {
		paths = append(paths, left.Path)
	}
	return paths
}

// TRANSITIONAL
func (e *Engine) Salvage(ctx context.Context, pool *worktree.Pool) error { return e.Recover(ctx, pool) }
