package app

import (
	"cmp"
	"context"
	"fmt"

	"gitbaton/chains"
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
	run, account, err := a.Account(ctx, request.Run)
	if err != nil {
		return Diff{}, err
	}
	diff := Diff{Repo: a.opened, Run: run.ID}
	if request.Step == nil {
		for _, step := range account.Steps {
			if kept, _ := run.Step(step.ID); !kept.InTip && len(step.Changed) > 0 && account.Status != trail.Done {
				diff.LeftOut = append(diff.LeftOut, step.ID)
			}
		}
		diff.Before, diff.After, err = run.Change()
		return diff, err
	}
	picked, err := account.Pick(*request.Step)
	if err != nil {
		return Diff{}, err
	}
	step, committed := run.Step(picked.ID)
	if !committed {
		return Diff{}, fmt.Errorf("step %s is %s and has no commit", picked.ID, picked.Status)
	}
	diff.Step = step.ID
	diff.Before, diff.After, err = run.StepChange(step)
	return diff, err
}

// Account reads a run, by default the last, with all that is known of each step.
func (a *App) Account(ctx context.Context, name string) (*trail.Run, trail.Account, error) {
	runs, err := a.Trail()
	if err != nil {
		return nil, trail.Account{}, err
	}
	run, liveness, err := runs.Inspect(ctx, cmp.Or(name, "last"))
	if err != nil {
		return nil, trail.Account{}, err
	}
	account, err := run.Account(ctx, liveness)
	return run, account, err
}
