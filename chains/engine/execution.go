package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/merge"
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Execution is a run that this process holds.
type Execution struct {
	// Trail is the run's record, which grows as it goes.
	Trail *trail.Run
	// Approvals must be granted before it runs. Warnings are from checking its chain.
	Approvals []settings.Approval
	Warnings  []string

	engine  *Engine
	agents  map[string]*agents.Agent
	options trail.Options
	lock    *trail.Lock
	inbox   *inbox
}

func (e *Engine) execution(run *trail.Run, lock *trail.Lock, checked plan.Checked, options trail.Options) *Execution {
	redact.LearnCopied(e.Models, e.Repo.Dir, e.Settings.Worktree.Copy)
	return &Execution{
		Trail: run, Approvals: checked.Approvals, Warnings: checked.Warnings,
		engine: e, agents: checked.Agents, options: options, lock: lock, inbox: openInbox(run),
	}
}

// Options returns the run's options, as amended.
func (x *Execution) Options() trail.Options { return x.options }

// Release gives the run up, for any process to resume.
func (x *Execution) Release() { x.lock.Release() }

// Accept fails unless the run's approvals are granted, and then stores its
// amended options, which hold for any process that resumes it.
func (x *Execution) Accept() error {
	if err := x.engine.Planner.CheckApproved(x.Approvals); err != nil {
		return err
	}
	return x.Trail.SaveOptions(x.options)
}

// Run carries the run on until it is done or can go no further. How it ended
// is in the summary. An error means that it could not record or read that, and
// a summary that comes with one says that it failed.
func (x *Execution) Run(ctx context.Context, host Host) (audit.Summary, error) {
	var err error
	if !x.Trail.Complete() {
		if err := x.Accept(); err != nil {
			return audit.Summary{}, err
		}
		err = x.runChain(ctx, host)
	}
	summary, readErr := audit.Summarize(x.Trail, trail.Liveness{})
	err = errors.Join(err, readErr)
	if err != nil {
		summary.Status, summary.Error = trail.Failed, new(err.Error())
	}
	return summary, err
}

func (x *Execution) runChain(ctx context.Context, host Host) error {
	worktrees := x.engine.worktrees(x.engine.Pool())
	defer worktrees.Pool.Close()
	progress := newProgress(x.lock, host.OnEvent)
	defer func() {
		if err := worktrees.RemoveUnusedLayers(); err != nil {
			progress.Warn("%v", err)
		}
	}()
	for _, warning := range x.Warnings {
		progress.Warn("%s", warning)
	}

	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { x.watch(ctx, cancel, progress, host.Timeout) })

	runner := x.newRunner(worktrees, progress, host)
	if err := runner.Start(ctx); err != nil {
		return err
	}
	if err := x.Trail.ClearEntryErrors(); err != nil {
		return err
	}
	placer, err := x.placerFor(ctx, host, progress)
	if err != nil {
		return err
	}
	if runner.Limit == nil {
		runner.Limit = x.ownLimit() // only now, since Start may have recovered steps that spent
	}
	f := &flow{
		run: x.Trail, runner: runner, progress: progress, depth: x.engine.depth, ask: host.Ask, placer: placer,
		outputs: step.Outputs{Named: map[string]step.Output{}}, cap: x.engine.Cap(x.options),
	}
	switch err := f.chain(ctx); {
	case err == nil:
		return x.Trail.Finish()
	case step.IsHalted(err):
		return nil
	default:
		return err
	}
}

func (x *Execution) newRunner(worktrees *step.Worktrees, progress *progress, host Host) *step.Runner {
	e := x.engine
	runner := &step.Runner{
		Run: x.Trail, Options: x.options, Settings: e.Settings, Models: e.Models, Planner: e.Planner, Agents: e.Agents, Planned: x.agents,
		Worktrees: worktrees, Limit: host.Limit, Report: progress, Steering: x.steering, Ask: oneAtATime(host.Ask), Extension: host.Extension,
	}
	runner.RunChildren = func(ctx context.Context, children []step.Spec) ([]trail.Step, []error) {
		return performAll(ctx, x.Trail, runner.Perform, children, chains.GroupOptions{})
	}
	runner.MergeChildren = func(ctx context.Context, first step.Spec, done []trail.Step) (gitops.Hash, []trail.Step, error) {
		// Children have no checks of their own, and their parent's come after this.
		return merge.Members(ctx, x.Trail, first.Base.Tree, done, resolver{runner, first, chains.Resolve}.resolve, nil)
	}
	return runner
}

// watch publishes progress, and ends the run when told to or out of time.
func (x *Execution) watch(ctx context.Context, cancel context.CancelCauseFunc, progress *progress, timeout time.Duration) {
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()
	for started := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		progress.publish()
		if x.inbox.stopRequested() {
			cancel(errors.New("stopped with `git baton stop`"))
		} else if timeout > 0 && time.Since(started) >= timeout {
			cancel(step.Pause(fmt.Sprintf("the time limit of %s has passed", timeout)))
		}
	}
}
