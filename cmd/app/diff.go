package app

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// DiffRequest asks what a run changed in code and memory.
type DiffRequest struct {
	// Run names it; by default the last.
	Run string
	// Step, if set, names the one step to look at, even if it failed.
	Step *string
}

// Diff is a change as two trees of Repo.
type Diff struct {
	Repo          *gitops.Repo
	Before, After gitops.Hash
	Run           trail.ID
	Step          chains.StepID
	// LeftOut are the steps of an unfinished run whose changes are not in After.
	LeftOut []chains.StepID
}

// Diff finds the trees before and after a run or one of its steps.
func (a *App) Diff(ctx context.Context, request DiffRequest) (Diff, error) {
	run, details, err := a.Describe(ctx, request.Run)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Repo: a.opened, Run: run.ID}
	if request.Step == nil {
		for _, step := range details.Steps {
			if kept, _ := run.Step(step.ID); !kept.InTip && len(step.Changed) > 0 && details.Status != trail.Done {
				diff.LeftOut = append(diff.LeftOut, step.ID)
			}
		}
		diff.Before, diff.After, err = run.Change()
		return diff, err
	}
	picked, err := details.Pick(*request.Step)
	if err != nil {
		return Diff{}, err
	}
	step, committed := run.Step(picked.ID)
	if !committed {
		return Diff{}, fmt.Errorf("step %s is %s and has no commit", picked.ID, picked.Status)
	}
	diff.Step = step.ID
	diff.Before, diff.After, err = audit.StepChange(run, step)
	return diff, err
}

// Describe reads a run, by default the last, with all that is known of each step.
func (a *App) Describe(ctx context.Context, name string) (*trail.Run, audit.Details, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, audit.Details{}, err
	}
	return audit.Describe(ctx, runs, cmp.Or(name, "last"))
}
