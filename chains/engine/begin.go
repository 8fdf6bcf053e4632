package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Begin makes the run's first commit. The caller must Release it.
func (e *Engine) Begin(ctx context.Context, planned *plan.Plan) (*Execution, error) {
	if err := e.Planner.CheckApproved(planned.Approvals); err != nil {
		return nil, err
	}
	e.Repo.AwaitPruning()
	checked := planned.Checked
	origin := trail.Origin{Base: planned.Base, Inputs: e.masked(planned.Inputs)}
	if line := planned.Line; line != nil {
		origin.Parent, origin.Reuse = line.Run, line.Reuse
		origin.Handoffs, origin.By = e.masked(line.Handoffs), line.By
	}
	if planned.FromCheckout() {
		work, err := redact.Snapshot(ctx, e.Repo, e.Models.Secrets(), planned.Base)
		if err != nil {
			return nil, err
		}
		origin.Work = work.Tree
		for _, left := range work.Left {
			checked.Warnings = append(checked.Warnings, fmt.Sprintf("agents will not see %s: %s", left.Path, left.Why))
		}
	}
	origin.SaveLocal = func(run *trail.Run) error {
		if err := checkSpread(ctx, run); err != nil {
			return err
		}
		return errors.Join(run.SaveOptions(run.Options), step.SavePrivate(run, e.Models, planned), e.adoptKeptLayers(run))
	}
	run, lock, err := e.Runs.Begin(e.record(planned), origin)
	if err != nil {
		return nil, err
	}
	return e.execution(run, lock, checked, run.Options), nil
}

func (e *Engine) adoptKeptLayers(run *trail.Run) error {
	if len(run.Steps()) == 0 {
		return nil
	}
	pool := e.Pool()
	defer pool.Close()
	return e.worktrees(pool).AdoptKeptLayers(run)
}

// masked returns texts, by name, with their secrets masked.
func (e *Engine) masked(texts map[string]string) map[string]string {
	masked := make(map[string]string, len(texts))
	for name, text := range texts {
		masked[name] = e.Models.Mask(text)
	}
	return masked
}

func (e *Engine) record(planned *plan.Plan) trail.Record {
	record := trail.Record{
		Name: planned.Name(), Task: e.Models.Mask(planned.Task), Branch: planned.Target, Options: planned.Options,
		Chain: planned.Chain.Clone(), Agents: map[string]trail.RecordedAgent{},
	}
	if line := planned.Line; line != nil {
		record.Parent, record.FollowUp = new(line.Parent), line.FollowUp
		record.Parent.Text = e.Models.Mask(line.Parent.Text)
	}
	if !planned.Since.IsZero() {
		record.Since = planned.Since.String()
	}
	for declared := range record.Chain.Steps() {
		declared.Verify = slices.Clone(declared.Verify)
		texts := []*string{&declared.Task, &declared.Sh, &declared.Label, &declared.Phase}
		for i := range declared.Verify {
			texts = append(texts, &declared.Verify[i])
		}
		for _, text := range texts {
			*text = e.Models.Mask(*text)
		}
	}
	for name, agent := range planned.Agents {
		recorded := trail.RecordedAgent{Hash: agent.Hash()}
		if !filepath.IsAbs(agent.Source) { // not from the user's own folders
			masked := *agent
			masked.SystemPrompt = e.Models.Mask(agent.SystemPrompt)
			recorded = trail.RecordedAgent{Hash: masked.Hash(), Definition: &masked}
		}
		record.Agents[name] = recorded
	}
	return record
}

// Amendment is what a run may be given anew when it is resumed or followed up.
type Amendment struct {
	Model, Thinking string
	MaxCost         float64
	Spread          int
	Sharing         trail.Sharing
}

// Apply returns options with the amendment's values in place of their own.
func (a Amendment) Apply(options trail.Options) trail.Options {
	options.Model, options.Thinking = cmp.Or(a.Model, options.Model), cmp.Or(a.Thinking, options.Thinking)
	options.MaxCost, options.Spread = cmp.Or(a.MaxCost, options.MaxCost), cmp.Or(a.Spread, options.Spread)
	options.Sharing.Remote = cmp.Or(a.Sharing.Remote, options.Sharing.Remote)
	options.Sharing.WithSnapshot = a.Sharing.WithSnapshot || options.Sharing.WithSnapshot
	return options
}

// Resume takes a run that is not running, to go on with it. The caller must
// grant its Approvals, and Release it.
func (e *Engine) Resume(ctx context.Context, run *trail.Run, amendment Amendment) (x *Execution, err error) {
	lock, err := run.Lock()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			lock.Release()
		}
	}()
	if run, err = e.Runs.Reload(ctx, run.ID); err != nil {
		return nil, err
	}
	options, _ := run.LocalOptions()
	options = amendment.Apply(options)
	if run.Complete() {
		options.Land = false // that was for the process that finished it
		// A kill just after the last commit leaves that step's worktree and branch.
		if err := e.recoverOwn(ctx, run); err != nil {
			return nil, err
		}
		return e.execution(run, lock, plan.Checked{}, options), nil
	}
	checked, err := e.Planner.CheckRecorded(run, run.Chain, options)
	if err != nil {
		return nil, err
	}
	return e.execution(run, lock, checked, options), nil
}

// AtRest returns a run for another to go on from. It refuses one that is
// running, and first commits the work that a killed process left.
func (e *Engine) AtRest(ctx context.Context, run *trail.Run) (*trail.Run, error) {
	if run.Complete() {
		return run, nil
	}
	lock, err := run.Lock()
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	if run, err = e.Runs.Reload(ctx, run.ID); err != nil {
		return nil, err
	}
	return run, e.recoverOwn(ctx, run)
}

// recoverOwn commits what a killed process left of a run that the caller has locked.
func (e *Engine) recoverOwn(ctx context.Context, run *trail.Run) error {
	pool := e.Pool()
	defer pool.Close()
	return e.worktrees(pool).Recover(ctx, run, func(error) {}, nil) // the next run warns of other runs' failures
}
