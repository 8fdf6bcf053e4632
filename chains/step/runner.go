// Package step makes one attempt at one step of a run. It leases a worktree,
// builds the agent's message, runs the agent or the command, checks the answer,
// and commits the result however the attempt ended. The engine decides the order.
package step

import (
	"context"
	"embed"
	"errors"
	"path"
	"sync"

	"golang.org/x/sync/semaphore"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/sandbox"
	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree/deps"
)

//go:embed prompts/*.md
var promptFiles embed.FS

// prompt fills in one of the texts that a step says to its model.
var prompt = agents.Texts(promptFiles)

// Runner performs the steps of one run, and holds what they share. Set its
// fields, and call Start before any other method.
type Runner struct {
	Run       *trail.Run
	Options   trail.Options
	Settings  *settings.Settings
	Models    *models.Registry
	Planner   *plan.Planner
	Worktrees *Worktrees
	Limit     *spend.Limit
	Report    Reporter
	// Agents are all that exist. Planned, which come first, are those that the run was checked with.
	Agents  *agents.Set
	Planned map[string]*agents.Agent
	// Extension, if set, adds to the steps of agents.
	Extension Extension
	// Steering returns a function that gives a step each message from the user once.
	Steering func(chains.StepID) func() []string
	// Ask puts a step's question to the user. If it is nil or gives no answer, the step pauses.
	Ask func(ctx context.Context, id chains.StepID, question string) (string, error)
	// RunChildren performs at once the steps that an agent delegates to.
	RunChildren func(ctx context.Context, children []Spec) ([]trail.Step, []error)
	// MergeChildren merges their work, and returns also the steps that resolved conflicts.
	MergeChildren func(ctx context.Context, first Spec, done []trail.Step) (gitops.Hash, []trail.Step, error)

	scope     plan.Scope
	layers    *deps.Store
	slots     *semaphore.Weighted // bounds the steps that work at once
	sandbox   func() *sandbox.Host
	branchLog func() (string, error)
	setups    sync.Map // a *sync.Once for each mark that setup leaves
	pathItems sync.Map // for each *chains.FanOut over paths, what reads its list
	retried   func() (map[chains.StepID]trail.Missing, error)

	// What follows is by the tree or the commits that a step starts from.
	diffs          memo[gitops.Hash, string]
	changes        memo[gitops.Hash, []gitops.Change]
	authors        memo[gitops.Hash, trail.Step]
	ancestorLayers memo[string, []string]
}

// Reporter is told of the progress of steps, from any goroutine.
type Reporter interface {
	Started(trail.Activity)
	Changed(trail.Activity)
	Notice(step trail.Activity, text string)
	Ended(step trail.Activity, status trail.Status, reason string)
	Warn(format string, args ...any)
}

// Start readies the runner, and commits the work that killed processes left.
func (r *Runner) Start(ctx context.Context) (err error) {
	if r.scope, err = plan.NewScope(r.Options.Scope); err != nil {
		return err
	}
	r.layers = r.Worktrees.layers(r.Run)
	if err := r.layers.Join(); err != nil {
		return err
	}
	r.slots = semaphore.NewWeighted(int64(r.Settings.Run.Concurrency))
	r.retried = sync.OnceValues(r.Run.Retried)
	r.sandbox = sync.OnceValue(r.newSandbox)
	r.branchLog = sync.OnceValues(func() (string, error) { return readBranchLog(ctx, r.Run) })
	return r.salvage(ctx, r.Run)
}

// salvage is [Worktrees.Recover], with all that it has to say as warnings.
func (r *Runner) salvage(ctx context.Context, held *trail.Run) error {
	return r.Worktrees.Recover(ctx, held, func(err error) { r.Report.Warn("%v", err) }, func(text string) { r.Report.Warn("%s", text) })
}

// yield gives up a step's slot while it waits for children or for an answer,
// so that waiting steps never starve working ones.
func (r *Runner) yield(wait func()) {
	r.slots.Release(1)
	// The slot is taken back even after a cancel, since the step releases one as it ends.
	defer r.slots.Acquire(context.Background(), 1) //nolint:errcheck // that context never ends
	wait()
}

// agentOf returns a step's agent: the run's own, or for a child any that exists.
func (r *Runner) agentOf(step *chains.Step) (*agents.Agent, error) {
	if agent, ok := r.Planned[step.Agent]; ok {
		return agent, nil
	}
	return r.Agents.Get(step.Agent)
}

func (r *Runner) resolve(step *chains.Step) (plan.ResolvedStep, error) {
	agent, err := r.agentOf(step)
	if err != nil {
		return plan.ResolvedStep{}, err
	}
	return r.Planner.ResolveStep(step, agent, r.Options)
}

// handoffOf returns the name of the handoff that a step writes, or "".
func (r *Runner) handoffOf(step *chains.Step) string {
	name := ""
	if step.Output != nil {
		name = *step.Output
	} else if agent, err := r.agentOf(step); step.Sh == "" && err == nil {
		name = agent.Output
	}
	if name == "" {
		return ""
	}
	return path.Clean(name)
}

// ErrNotStarted is the error of a step that was cancelled while it waited for its turn.
var ErrNotStarted = errors.New("not started")

// Pause is an error after which the run can go on once the user has acted.
type Pause string

func (p Pause) Error() string { return string(p) }

// Halted is the error of a step or an entry that did not finish, and whose commit says why.
type Halted struct {
	Step trail.Step
	// Cause is the error behind the commit's reason, if this process met it.
	Cause error
}

func (h Halted) Error() string { return string(h.Step.ID) + ": " + h.Step.Error }

// IsHalted reports whether err is a Halted, and so already on the record.
func IsHalted(err error) bool { return errors.As(err, new(Halted)) }

// Outcome returns the status and the reason to record for work that ended with err.
func Outcome(ctx context.Context, err error) (trail.Status, string) {
	if err == nil {
		return trail.Done, ""
	}
	status := trail.Failed
	if ctx.Err() != nil {
		status, err = trail.Stopped, context.Cause(ctx)
	}
	if pause, ok := errors.AsType[Pause](err); ok {
		return trail.Paused, pause.Error()
	}
	if reached, ok := errors.AsType[*spend.CapError](err); ok {
		return trail.Paused, reached.Error()
	}
	if reached, ok := errors.AsType[*models.PlanLimitError](err); ok {
		return trail.Paused, reached.Error()
	}
	if errors.Is(err, context.Canceled) {
		return status, "interrupted"
	}
	return status, err.Error()
}
