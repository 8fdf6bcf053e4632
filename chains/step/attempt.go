package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gitbaton/chains"
	"gitbaton/chains/commitmsg"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// attempt is one try at a step, in one worktree.
type attempt struct {
	runner *Runner
	run    *trail.Run
	spec   Spec
	id     chains.StepID
	// prior is what an earlier attempt left, if there was one.
	prior trail.Step
	// resolved is zero for a command.
	resolved plan.ResolvedStep
	task     string
	// reverted are the files out of scope that the earlier attempt changed.
	reverted []string
	// failed is set for a member that its parent run set aside.
	failed *failedAttempt
	// shared is the start of its first message that the steps beside it are sent too.
	shared string
	// work is the commit, as far as it is known.
	work trail.Work
	// said is the commit message that its agent has given.
	said commitmsg.Said

	owner     owner
	files     *checkout
	workspace *workspace
	// idle fires when a request has been with the model for a while.
	idle *time.Timer
}

// Perform returns a step's finished commit, running the step if it has none.
// A step that does not finish is committed too, and the error is then a Halted.
func (r *Runner) Perform(ctx context.Context, spec Spec) (trail.Step, error) {
	prior, _ := r.Run.Step(spec.ID())
	if prior.Finished() {
		return prior, nil
	}
	// A child's failure is final: its siblings may have been merged without it,
	// and its parent can ask anew.
	if spec.IsChild() && prior.Status == trail.Failed {
		return prior, Halted{Step: prior}
	}
	if ctx.Err() != nil || r.slots.Acquire(ctx, 1) != nil {
		return trail.Step{}, ErrNotStarted
	}
	defer r.slots.Release(1)
	t := &attempt{runner: r, run: r.Run, spec: spec, id: spec.ID(), prior: prior}
	if err := t.prepare(ctx); err != nil {
		return trail.Step{}, fmt.Errorf("%s: %w", t.id, err)
	}
	r.Report.Started(t.workspace.activity)

	failure := t.execute(ctx)
	step, err := t.record(ctx, failure)
	if err != nil {
		// The worktree stays as it is, to be recovered when git works again.
		t.files.lease.Leave()
		r.Report.Ended(t.workspace.activity, trail.Failed, err.Error())
		return trail.Step{}, fmt.Errorf("commit %s: %w", t.id, err)
	}
	// The ref has moved before the worktree is released: a crash in between
	// leaves a worktree to clean up, never a commit that nothing points to.
	done := worktree.Done{Untouched: !t.files.touched(), KeepBranchAt: t.owner.keptAt(step)}
	if err := t.files.lease.Release(context.WithoutCancel(ctx), done); err != nil {
		r.Report.Warn("the worktree of %s was not released: %v", step.ID, err)
	}
	r.Report.Ended(t.workspace.activity, step.Status, step.Error)
	if !step.Finished() {
		return step, Halted{Step: step, Cause: failure}
	}
	return step, nil
}

// prepare works out what the step is asked, and leases its worktree.
func (t *attempt) prepare(ctx context.Context) (err error) {
	r, step := t.runner, t.spec.Step
	activity := trail.Activity{ID: t.id, Agent: step.Name(), Started: time.Now()}
	if step.Sh == "" {
		if t.resolved, err = r.resolve(step); err != nil {
			return err
		}
		if err := r.Planner.CheckApproved(t.resolved.Approvals); err != nil {
			return err
		}
		activity.Model = t.resolved.Models[0].String()
		t.spec.Depth = t.spec.Depth.Tightened(t.resolved.Agent.MaxSubagentDepth)
	}
	lookup, err := r.variables(ctx, t.spec)
	if err != nil {
		return err
	}
	t.task, activity.Title = r.taskOf(t.spec, lookup), r.titleOf(step, lookup)
	t.work = trail.Work{
		Step:  trail.Step{ID: t.id, Agent: step.Name(), Model: activity.Model, Call: t.spec.call},
		Title: activity.Title, Started: activity.Started, Parents: []gitops.Hash{t.spec.Base.Hash}, Before: t.spec.given(),
		Files: map[string]string{trail.TaskFile: t.task}, Handoffs: map[string]string{}, Last: t.spec.Last,
	}
	start, err := t.startingPoint()
	if err != nil {
		return err
	}
	t.owner = owner{
		Agent: step.Name(), Title: activity.Title, Base: t.spec.Base.Hash.String(), Call: t.spec.call,
		Keep: r.Options.Keep && !r.holdsUncommitted(),
	}
	lease, err := r.lease(ctx, t.spec, start, t.owner)
	if err != nil {
		return err
	}
	t.workspace = r.newWorkspace(t.spec, lease, start, lookup, activity)
	t.files = t.workspace.files
	t.files.extensions = step.Sh == "" && t.resolved.Runtime.HostsExtensions()
	return nil
}

// startingPoint sets the attempt's dependency layers, and returns the tree that it
// starts with. A command starts afresh, since it cannot be run from the middle.
// An agent goes on from what it left, less what was out of scope.
func (t *attempt) startingPoint() (gitops.Hash, error) {
	tree, edits := t.spec.given(), gitops.Edits{}
	if t.spec.Step.Sh != "" {
		return tree, t.runner.layers.Forget(string(t.id))
	}
	if t.spec.IsChild() { // no commit tells yet of what its parent has installed
		if err := adoptLayers(t.runner.layers, t.id, trail.Step{ID: t.spec.parent.id}); err != nil {
			return tree, err
		}
	}
	if t.prior.ID != "" {
		tree = t.prior.Commit.Tree
		outside, err := t.runner.OutOfScope(t.spec, tree)
		if err != nil {
			return tree, err
		}
		t.reverted = list.Paths(outside)
		for _, change := range outside {
			edits[change.Path] = change.Old
		}
	} else {
		var err error
		if edits, err = t.takeUpFailed(); err != nil {
			return tree, err
		}
	}
	if len(t.task) > plan.TaskLimit(t.resolved.Models[0].Model) {
		if err := t.run.Repo.Put(edits, t.run.ID.StepFile(t.id, trail.TaskFile), []byte(t.task)); err != nil {
			return tree, fmt.Errorf("store its long task: %w", err)
		}
	}
	return t.run.Repo.EditTree(tree, edits)
}

// execute runs the step's agent or command.
func (t *attempt) execute(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop := t.workAhead(ctx, cancel)
	run := t.runAgent
	if t.spec.Step.Sh != "" {
		run = t.runCommand
	}
	err := t.workspace.close(run(ctx))
	return cmp.Or(stop(), err)
}

// setOutput notes a step's output, which is also its handoff.
func (t *attempt) setOutput(answer, output string) {
	t.work.Files[trail.OutputFile] = t.files.clean(output)
	if answer != output {
		t.work.Files[trail.AnswerFile] = t.files.clean(answer)
	}
	if t.files.handoff != "" {
		t.work.Handoffs[t.files.handoff] = t.files.clean(output)
	}
}

// record commits the attempt, however it ended, and moves its ref.
func (t *attempt) record(ctx context.Context, failure error) (trail.Step, error) {
	step, err := t.commit(ctx, failure)
	// A pruning gc takes what no ref reaches yet; the files are still there.
	if errors.Is(err, gitops.ErrNotFound) {
		t.files.captured = nil
		step, err = t.commit(ctx, failure)
	}
	if err != nil {
		return step, err
	}
	step.InTip = t.spec.Advance && step.Finished()
	if step.InTip {
		return step, t.run.Advance(step)
	}
	return step, t.run.Keep(step)
}

func (t *attempt) commit(ctx context.Context, failure error) (trail.Step, error) {
	work, report := t.work, t.runner.Report
	captured, err := t.files.finalCapture(context.WithoutCancel(ctx))
	if err != nil {
		return trail.Step{}, err
	}
	if len(captured.Masked) > 0 {
		report.Warn("%s: a key was masked in %s", t.id, list.Brief(captured.Masked))
	}
	for _, left := range captured.Left {
		report.Warn("%s: %s is not committed: %s", t.id, left.Path, left.Why)
	}
	outside, err := t.runner.OutOfScope(t.spec, captured.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	if len(outside) > 0 && failure == nil {
		failure = fmt.Errorf("it changed %s, outside %s", list.Brief(list.Paths(outside)), t.spec.scopeName())
	}
	work.Status, work.Error = Outcome(ctx, failure)
	work.Error = t.files.clean(work.Error)
	work.Usage, work.Duration = t.prior.Usage.Plus(t.workspace.activity.Usage), t.prior.Duration+time.Since(work.Started)
	if t.spec.Step.Sh == "" { // a command starts afresh
		work.LeftOut = t.prior.LeftOut
	}
	if t.spec.Conflict != nil && work.Finished() {
		work.Parents, work.Merged = nil, t.spec.Sides()
	}
	if err := t.describe(&work, captured.Tree); err != nil {
		return trail.Step{}, err
	}
	return t.files.commit(work, captured)
}
