package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Unsettled leads from a conflict to why its resolver failed.
const Unsettled = "\nThe resolver could not settle it: "

// RefersToUser reports whether a resolver's answer says that a person must decide.
func RefersToUser(answer string) bool {
	const referral = `\b(person|human) (must|should|needs to|has to|will have to) (decide|choose)`
	denied := regexp.MustCompile(`(?im)\b(nothing|no)( \w+){0,3} an? ` + referral + `|\bno ` + referral + `|` + referral + `\W*(nothing|none|n/a)\W*$`)
	return regexp.MustCompile(`(?i)` + referral).MatchString(denied.ReplaceAllString(answer, ""))
}

// resolved tests a resolver's answer. When it gives up, the user is told what the resolver said.
func (c *answerCheck) resolved(ctx context.Context) (string, error) {
	conflict := c.attempt.spec.Conflict
	if conflict == nil {
		return "", nil
	}
	if RefersToUser(c.answer) {
		return "", errors.New(strings.TrimSpace(c.answer))
	}
	feedback, err := c.testResolution(ctx, conflict)
	if err != nil {
		return "", fmt.Errorf("%w\nIt said: %s", err, strings.TrimSpace(c.answer))
	}
	return feedback, nil
}

func (c *answerCheck) testResolution(ctx context.Context, conflict *merge.Conflict) (feedback string, err error) {
	captured, err := c.files.capture(ctx)
	if err != nil {
		return "", err
	}
	marked, untouched, err := unresolved(c.attempt.run.Repo, conflict, captured.Tree)
	if err != nil {
		return "", err
	}
	if len(marked) > 0 {
		c.markersLeft++
		if c.markersLeft > corrections {
			return "", fmt.Errorf("conflict markers remain in %s", list.Brief(marked))
		}
		return prompt("unresolved.md", list.Brief(marked)), nil
	}
	if len(untouched) > 0 {
		if feedback, err := c.requireReason(prompt("unmarked.md", list.Brief(untouched))); feedback != "" || err != nil {
			return feedback, err
		}
	}
	// The checks are given what the resolver has installed.
	if err := c.files.seal(ctx); err != nil {
		return "", err
	}
	return c.retry(conflict.Check(ctx, captured.Tree))
}

// GiveToUser leaves a worktree that holds a resolver's conflict, as `git merge`
// would, and returns a Pause that tells of it.
func (r *Runner) GiveToUser(ctx context.Context, spec Spec, problem string) error {
	lease, err := r.lease(ctx, spec, spec.given(), owner{User: true})
	if err != nil {
		return err
	}
	if err = lease.Ready(ctx); err == nil {
		err = lease.Git().MarkUnmerged(ctx, spec.Conflict.Merged)
	}
	if err != nil {
		_ = lease.Release(ctx, worktree.Done{}) // it holds no work
		return fmt.Errorf("check out the conflict: %w", err)
	}
	lease.Leave()
	return r.conflictPause(spec, lease, problem)
}

func (r *Runner) conflictPause(spec Spec, lease *worktree.Lease, problem string) error {
	var refs []string
	for _, side := range spec.Sides() {
		refs = append(refs, string(r.Run.ID.StepRef(side.ID)))
	}
	return Pause(fmt.Sprintf("%s\nThe work is kept at %s\nResolve it in %s, `git add` the files there, and resume.", problem, list.Brief(refs), lease.Dir()))
}

// TakeFromUser commits the user's resolution of a conflict, if they were given it.
func (r *Runner) TakeFromUser(ctx context.Context, spec Spec) (step trail.Step, given bool, err error) {
	leases, err := r.Worktrees.Pool.Abandoned(ctx, func(text string) bool {
		who := parseOwner(text)
		return who.User && who.Run == r.Run.ID && who.Step == spec.ID()
	})
	if err != nil || len(leases) == 0 {
		return step, false, err
	}
	lease := leases[0]
	if step, err = r.commitResolution(ctx, spec, lease); err != nil {
		lease.Leave()
		return step, true, err
	}
	return step, true, lease.Release(ctx, worktree.Done{})
}

func (r *Runner) commitResolution(ctx context.Context, spec Spec, lease *worktree.Lease) (trail.Step, error) {
	files := &checkout{run: r.Run, id: spec.ID(), models: r.Models, layers: r.layers, lease: lease, given: spec.given()}
	captured, err := files.peek(ctx)
	if err != nil {
		return trail.Step{}, err
	}
	prior, _ := r.Run.Step(spec.ID())
	problem, err := r.leftToResolve(ctx, spec.Conflict, lease, captured.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	if problem != "" {
		if prior.Status == trail.Failed {
			problem += Unsettled + Halted{Step: prior}.Error()
		}
		return trail.Step{}, r.conflictPause(spec, lease, problem)
	}
	// A resolver that failed first has been paid for, and stays on the record.
	step, err := r.Run.Commit(trail.Work{
		Step:  trail.Step{ID: spec.ID(), Agent: trail.User.Name(), Status: trail.Done, Model: prior.Model, Usage: prior.Usage},
		Title: spec.Step.Label, Before: spec.given(), After: captured.Tree, Merged: spec.Sides(),
		Files: map[string]string{trail.TaskFile: cmp.Or(strings.Join(spec.Conflict.Messages, "\n"), spec.Step.Label), trail.OutputFile: "Resolved by hand."},
	})
	if err != nil {
		return step, fmt.Errorf("commit your resolution: %w", err)
	}
	return step, r.Run.Keep(step)
}

// leftToResolve says what keeps the user's files from being a resolution, if anything.
func (r *Runner) leftToResolve(ctx context.Context, conflict *merge.Conflict, lease *worktree.Lease, tree gitops.Hash) (string, error) {
	unmerged, err := lease.Git().UnmergedPaths(ctx)
	if err != nil {
		return "", err
	}
	marked, untouched, err := unresolved(r.Run.Repo, conflict, tree)
	if err != nil {
		return "", err
	}
	// A conflict without markers is settled by changing the file, or by `git add`.
	undecided := slices.DeleteFunc(untouched, func(name string) bool { return !slices.Contains(unmerged, name) })
	if open := append(marked, undecided...); len(open) > 0 {
		return "conflict in " + list.Brief(open), nil
	}
	failure, err := conflict.Check(ctx, tree)
	if failure == nil {
		return "", err
	}
	return failure.Error(), nil
}
