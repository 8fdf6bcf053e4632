package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/redact"

	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// userAgent is the agent of a resolution that the user made.
const userAgent = "user"

// giveToUser leaves a worktree that holds a conflict, as `git merge` would, and
// pauses the run.
func (x *Execution) giveToUser(ctx context.Context, a assignment, problem string) error {
	lease, err := x.pool.Lease(ctx, x.want(x.Trail.ID, owner{Step: a.id(), User: true}, a.base.Hash, a.given()))
	if err != nil {
		return err
	}
	if err = lease.Ready(ctx); err == nil {
		err = lease.Git().MarkUnmerged(ctx, a.conflict.Merged)
	}
	if err != nil {
		_ = lease.Release(ctx, worktree.Done{}) // it holds no work
		return err
	}
	lease.Leave()
	return x.conflictPause(a, lease, problem)
}

func (x *Execution) conflictPause(a assignment, lease *worktree.Lease, problem string) error {
	var refs []string
	for _, step := range conflictParents(a.conflict) {
		refs = append(refs, string(x.Trail.ID.StepRef(step.ID)))
	}
	return pause{fmt.Sprintf("%s\nThe work is kept at %s\nResolve it in %s, `git add` the files there, and resume.",
		problem, list.Brief(refs), lease.Dir())}
}

// takeFromUser commits the user's resolution of a conflict, if they were given it.
func (x *Execution) takeFromUser(ctx context.Context, a assignment) (step trail.Step, offered bool, err error) {
	leases, err := x.pool.Abandoned(ctx, func(text string) bool {
		who := parseOwner(text)
		return who.User && who.Run == x.Trail.ID && who.Step == a.id()
	})
	if err != nil || len(leases) == 0 {
		return step, false, err
	}
	lease := leases[0]
	if step, err = x.commitResolution(ctx, a, lease); err != nil {
		lease.Leave()
		return step, true, err
	}
	return step, true, lease.Release(ctx, worktree.Done{})
}

func (x *Execution) commitResolution(ctx context.Context, a assignment, lease *worktree.Lease) (trail.Step, error) {
	captured, err := lease.Capture(ctx)
	if err != nil {
		return trail.Step{}, err
	}
	sifted, err := redact.Worktree(x.Repo, x.Models.Secrets(), x.Trail.ID, lease.Dir(), a.given(), captured)
	if err != nil {
		return trail.Step{}, err
	}
	prior, _ := x.Trail.Step(a.id())
	problem, err := x.leftToResolve(ctx, a, lease, sifted.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	if problem != "" {
		if prior.Status == trail.Failed {
			problem += unsettled + halted{prior}.Error()
		}
		return trail.Step{}, x.conflictPause(a, lease, problem)
	}
	// A resolver that failed first has been paid for, and stays on the record.
	step, err := x.Trail.Commit(trail.Work{
		Step:  trail.Step{ID: a.id(), Agent: userAgent, Status: trail.Done, Model: prior.Model, Usage: prior.Usage},
		Title: a.step.Label, Before: a.given(), After: sifted.Tree, Merged: conflictParents(a.conflict),
		Files: map[string]string{trail.TaskFile: cmp.Or(strings.Join(a.conflict.Messages, "\n"), a.step.Label), trail.OutputFile: "Resolved by hand."},
	})
	if err == nil {
		err = x.Trail.Keep(step)
	}
	return step, err
}

// leftToResolve says what keeps the user's files from being a resolution, if anything.
func (x *Execution) leftToResolve(ctx context.Context, a assignment, lease *worktree.Lease, tree gitops.Hash) (string, error) {
	unmerged, err := lease.Git().UnmergedPaths(ctx)
	if err != nil {
		return "", err
	}
	marked, untouched, err := x.remains(a.conflict, tree)
	if err != nil {
		return "", err
	}
	// A conflict without markers is settled by changing the file, or by `git add`.
	undecided := slices.DeleteFunc(untouched, func(name string) bool { return !slices.Contains(unmerged, name) })
	if open := append(marked, undecided...); len(open) > 0 {
		return "conflict in " + list.Brief(open), nil
	}
	failure, err := a.conflict.Check(ctx, tree)
	if failure == nil {
		return "", err
	}
	return failure.Error(), nil
}
