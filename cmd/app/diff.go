package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// DiffRequest asks what a run changed in code and memory.
type DiffRequest struct {
	// Run names it; by default the one that Land takes, or else the newest.
	Run string
	// Step, if set, names the one step to look at, in whatever state.
	Step *string
	// Own leaves out what the runs before it in its line changed.
	Own bool
	// Paths, if any, select files as in [gitops.Selects].
	Paths []string
}

// Diff is a change as two trees of Repo.
type Diff struct {
	Repo          *gitops.Repo
	Before, After gitops.Hash
	Run           trail.ID
	Step          chains.StepID
	// SoFar is the step whose uncommitted work is in After.
	SoFar chains.StepID
	// Notes say what the reader might otherwise take it for.
	Notes []string
}

// Diff finds the trees before and after a line of runs, a run or a step.
func (a *App) Diff(ctx context.Context, request DiffRequest) (Diff, error) {
	run, details, err := a.describeWork(ctx, request.Run)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Repo: a.opened, Run: run.ID}
	switch {
	case request.Step == nil:
		err = a.diffRun(ctx, &diff, run, details, request.Own)
	case request.Own:
		err = errors.New("a step's diff is always its own; give --step or --own")
	default:
		err = a.diffStep(ctx, &diff, run, details, *request.Step)
	}
	if err != nil {
		return Diff{}, err
	}
	if diff.SoFar != "" {
		diff.Notes = append(diff.Notes, fmt.Sprintf("%s has not finished; this is its work so far", diff.SoFar))
	}
	return diff, diff.narrow(request.Paths)
}

// diffRun takes in the work of a step that is running alone. That of several is not merged yet.
func (a *App) diffRun(ctx context.Context, diff *Diff, run *trail.Run, details audit.Details, own bool) (err error) {
	whole := true
	if own {
		diff.Before, diff.After, err = run.OwnChange()
	} else {
		diff.Before, diff.After, whole, err = audit.Change(ctx, run)
	}
	if !whole {
		diff.Notes = append(diff.Notes, "this leaves out what had landed of the earlier runs; `git baton fetch` brings the whole line if it was shared")
	}
	if err != nil || run.Complete() {
		return err
	}
	var apart []chains.StepID
	for _, step := range details.Steps {
		if kept, _ := run.Step(step.ID); !kept.InTip && !step.NotPicked && len(step.Changed) > 0 {
			apart = append(apart, step.ID)
		}
	}
	working, err := a.workSoFar(ctx, run, "")
	if err != nil {
		return err
	}
	working = slices.DeleteFunc(working, func(w soFar) bool { return w.before == w.after })
	if len(working) == 1 && len(apart) == 0 && working[0].before == diff.After {
		diff.SoFar, diff.After = working[0].step, working[0].after
		return nil
	}
	for _, w := range working {
		apart = append(apart, w.step)
	}
	for _, step := range list.Distinct(apart) {
		diff.Notes = append(diff.Notes, fmt.Sprintf("the run does not hold the work of %s; see it with --step %s", step, step))
	}
	return nil
}

func (a *App) diffStep(ctx context.Context, diff *Diff, run *trail.Run, details audit.Details, name string) error {
	run, picked, err := audit.FindStep(ctx, run, details, name)
	if err != nil {
		return err
	}
	diff.Step = picked.ID
	if !picked.Status.Finished() {
		working, err := a.workSoFar(ctx, run, picked.ID)
		if err != nil {
			return err
		}
		if len(working) > 0 {
			diff.SoFar, diff.Before, diff.After = picked.ID, working[0].before, working[0].after
			return nil
		}
	}
	if picked.Status == trail.Running { // it has just ended, or has no files yet
		if run, err = run.Trail.Reload(ctx, run.ID); err != nil {
			return err
		}
	}
	step, committed := run.Step(picked.ID)
	switch {
	case committed:
		diff.Before, diff.After, err = audit.StepChange(run, step)
	case picked.Status == trail.Running:
		diff.SoFar, diff.Before, diff.After = picked.ID, gitops.EmptyTree(), gitops.EmptyTree()
	default:
		err = noCommit(picked)
	}
	return err
}

func noCommit(step audit.StepDetails) error {
	if step.NotPicked {
		return fmt.Errorf("step %s was not picked, so it is only among the refs of the run that did it; `git baton fetch` brings them if they were shared", step.ID)
	}
	return fmt.Errorf("step %s is %s and has no commit", step.ID, step.Status)
}

// soFar is the code before a step and as its worktree holds it.
type soFar struct {
	step          chains.StepID
	before, after gitops.Hash
}

func (a *App) workSoFar(ctx context.Context, run *trail.Run, only chains.StepID) (all []soFar, err error) {
	liveness, err := run.Trail.Liveness(run.ID)
	if err != nil || !liveness.Alive && !liveness.Died {
		return nil, err
	}
	e, err := a.Engine()
	if err != nil {
		return nil, err
	}
	peeked, err := e.Peek(ctx, run, only)
	if err != nil {
		return nil, err
	}
	for _, work := range peeked {
		before, beforeErr := run.Code(work.Base.Tree)
		after, afterErr := run.Code(work.Tree)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, err
		}
		all = append(all, soFar{work.Step, before, after})
	}
	return all, nil
}

// narrow leaves the changes to paths, and notes the others if that is none.
func (d *Diff) narrow(paths []string) (err error) {
	whole := d.After
	d.After, err = d.Repo.Only(d.Before, whole, paths)
	if err != nil || d.After != d.Before || len(paths) == 0 {
		return err
	}
	changes, err := d.Repo.Changes(d.Before, whole)
	note := "nothing changed in " + trail.ShortList(paths)
	if len(changes) > 0 {
		note += "; the change is to " + trail.ShortList(list.Paths(changes))
	}
	d.Notes = append(d.Notes, note)
	return err
}

// describeWork is Describe, except that the last run is the one that would land, if there is one.
func (a *App) describeWork(ctx context.Context, name string) (*trail.Run, audit.Details, error) {
	runs, err := a.Trail()
	if err == nil {
		name, err = runs.NameToInspect(ctx, name)
	}
	if err != nil {
		return nil, audit.Details{}, err
	}
	return audit.Describe(ctx, runs, name)
}

// Describe reads a run, by default the last, with all that is known of each step.
func (a *App) Describe(ctx context.Context, name string) (*trail.Run, audit.Details, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, audit.Details{}, err
	}
	return audit.Describe(ctx, runs, cmp.Or(name, "last"))
}
