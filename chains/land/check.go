package land

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/agents"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Checker runs a run's checks on a tree of code, and returns the first that fails.
type Checker = func(ctx context.Context, tree gitops.Hash) (failure, err error)

// ErrCannotCheck is the error of a Checker that has nothing to run. The work then lands as Skipped.
var ErrCannotCheck = errors.New("no check can be repeated")

// Resolver returns a finished step whose tree is the conflict's, resolved.
type Resolver func(context.Context, Conflict) (trail.Step, error)

// Conflict is a run that does not merge with its branch or, if it is Clean, fails its checks there.
type Conflict struct {
	gitops.Merged
	// Work is the run's commit that is to land.
	Work gitops.Commit
	// Branch is named for people, and Commits are what it has gained, newest first.
	Branch  string
	Commits []gitops.Commit
	// Sides are the code of the branch and of the run. They tell one conflict from another.
	Sides [2]gitops.Hash
	// Check tests a resolution.
	Check Checker
}

// Checked says what the run's checks have to do with what landed.
type Checked string

// The values of Checked.
const (
	// Passed means that they were run on the code that landed.
	Passed Checked = "passed"
	// Unchanged means that the code is that on which they passed in the run.
	Unchanged Checked = "unchanged"
	// Skipped means that the run has checks, and they have not seen this code.
	Skipped Checked = "skipped"
	// Unchecked means that the run has none, or that nothing landed.
	Unchecked Checked = "none"
)

// settle makes plan.tree fit to land: free of conflicts, and passed by the run's checks.
func (l *landing) settle(ctx context.Context, plan *plan, merged gitops.Merged, rewritten bool) error {
	if !merged.Clean() && l.request.Resolve == nil {
		return l.conflictRefusal(merged, rewritten)
	}
	if merged.Clean() {
		failure, err := l.check(ctx, plan.tree)
		if failure == nil {
			return err
		}
		if l.request.Resolve == nil || l.onto.Hash == l.base.Hash {
			return l.checkRefusal(*plan, failure)
		}
		merged = gitops.Merged{Tree: plan.tree, Messages: []string{failure.Error()}}
	}
	return l.resolve(ctx, plan, merged)
}

func (l *landing) conflictRefusal(merged gitops.Merged, rewritten bool) error {
	byHand := "`git baton land %[1]s --branch run-%[1]s`, then `git merge run-%[1]s`."
	if rewritten || l.rest.After != "" {
		byHand = "`git baton land %[1]s --squash --branch run-%[1]s`, then `git cherry-pick run-%[1]s`."
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s conflicts with what %s has gained since it started:", l.run.ID, l.target.ref.Short()),
		Paths:  merged.Names(),
		Remedy: fmt.Sprintf("Nothing was changed. `git baton land %[1]s --resolve` has an agent resolve it. To resolve it by hand: "+byHand, l.run.ID.Short()),
	}
}

func (l *landing) checkRefusal(plan plan, failure error) error {
	what, remedy := "merged with "+l.target.ref.Short(), "Have an agent mend it with `git baton land "+l.run.ID.Short()+" --resolve`"
	switch {
	case len(plan.left) > 0:
		what, remedy = "with only those paths", "Land more of it"
	case l.onto.Hash != l.base.Hash:
	case l.step != "":
		what, remedy = "with the work of "+string(l.step), fmt.Sprintf("Go on from that member with `git baton redo %s %s`", l.run.ID.Short(), l.step)
	default:
		what, remedy = "without the uncommitted work that it started from", "Commit that work first"
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s fails its check %s: %v", l.run.ID, what, failure),
		Remedy: "Nothing was changed. " + remedy + ", or land it unchecked with --no-check.",
	}
}

// resolve has a resolver make plan.tree.
func (l *landing) resolve(ctx context.Context, plan *plan, merged gitops.Merged) (err error) {
	conflict := Conflict{Merged: merged, Work: l.run.Tip(), Branch: l.target.ref.Short(), Sides: [2]gitops.Hash{l.onto.Tree, plan.code}, Check: l.check}
	if conflict.Tree, err = trail.Transplant(l.repo, merged.Tree, plan.tree, agents.MemoryDir); err != nil {
		return err
	}
	if conflict.Commits, err = l.gained(ctx, merged.Conflicts); err != nil {
		return fmt.Errorf("list what %s has gained: %w", conflict.Branch, err)
	}
	if plan.resolver, err = l.request.Resolve(ctx, conflict); err != nil {
		return err
	}
	if plan.tree, err = l.run.Code(plan.resolver.Commit.Tree); err != nil {
		return err
	}
	// An earlier landing may have made the resolution, and skipped the checks.
	failure, err := l.check(ctx, plan.tree)
	if failure != nil {
		return &trail.Refusal{
			Reason: fmt.Sprintf("what %s made of run %s fails its check: %v", plan.resolver.ID, l.run.ID, failure),
			Remedy: "Nothing was changed. Land it unchecked with --no-check, or by hand on a new branch with --branch.",
		}
	}
	return err
}

// gained returns the newest commits that the branch has gained: in the conflicted files, if there are any.
func (l *landing) gained(ctx context.Context, conflicted []string) (commits []gitops.Commit, err error) {
	const mostFiles, mostCommits = 20, 10
	query := gitops.LogQuery{Tips: []gitops.Hash{l.onto.Hash}, Not: []gitops.Hash{l.base.Hash}}
	if len(conflicted) == 0 {
		conflicted = []string{""}
	}
	for _, query.Path = range conflicted[:min(len(conflicted), mostFiles)] {
		found, err := l.repo.Log(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, commit := range found {
			if len(commits) < mostCommits && !slices.ContainsFunc(commits, func(known gitops.Commit) bool { return known.Hash == commit.Hash }) {
				commits = append(commits, commit)
			}
		}
	}
	return commits, nil
}

// check is a Checker that runs nothing on code that has passed before.
func (l *landing) check(ctx context.Context, tree gitops.Hash) (failure, err error) {
	if l.request.Check == nil || l.request.NoCheck {
		return nil, nil
	}
	if tree, err = l.run.Code(tree); err != nil {
		return nil, err
	}
	if own, err := l.isRunsOwn(tree); own || l.passed[tree] || err != nil {
		return nil, err
	}
	failure, err = l.request.Check(ctx, tree)
	if errors.Is(err, ErrCannotCheck) {
		return nil, nil
	}
	l.passed[tree] = failure == nil && err == nil
	return failure, err
}

// isRunsOwn reports whether tree has the code with which the run finished.
func (l *landing) isRunsOwn(tree gitops.Hash) (bool, error) {
	own := l.whole.Tip().Tree
	tree, err := trail.Transplant(l.repo, tree, own, append(l.run.Folders(), agents.MemoryDir)...)
	return err == nil && tree == own && l.whole.Complete() && !l.request.AlwaysCheck, err
}

// checkHooked checks what a pre-commit hook has made of the code.
func (l *landing) checkHooked(ctx context.Context, tree gitops.Hash) error {
	failure, err := l.check(ctx, tree)
	if failure == nil {
		return err
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s fails its check after the changes of the pre-commit hook: %v", l.run.ID, failure),
		Remedy: "Nothing was changed. Land it without the hook with --no-verify, or unchecked with --no-check.",
	}
}

// checkInFiles checks the user's files as a merge would leave them, and reports
// whether it ran anything. Their changes to other files are no reason to check,
// just as they are none for a commit.
func (l *landing) checkInFiles(ctx context.Context, merged filesMerge) (ran bool, err error) {
	if l.request.Check == nil {
		return false, nil
	}
	if own, err := l.isRunsOwn(merged.after); err != nil || own && l.onto.Hash == l.base.Hash {
		l.inFiles = merged.after
		return false, err
	}
	if l.request.NoCheck {
		return false, nil
	}
	tree, err := l.request.Files(ctx, l.onto)
	if err == nil {
		tree, err = l.repo.EditTree(tree, merged.move.want)
	}
	if err == nil {
		l.inFiles, err = l.run.Code(tree)
	}
	if err != nil {
		return false, fmt.Errorf("read your files for the check: %w", err)
	}
	failure, err := l.check(ctx, l.inFiles)
	if failure == nil {
		return true, err
	}
	return true, &trail.Refusal{
		Reason: fmt.Sprintf("run %s fails its check merged with your files: %v", l.run.ID, failure),
		Remedy: "Nothing was changed. Mend your files, or land it unchecked with --no-check.",
	}
}

// checked tells how the checks stand to the tree that has landed.
func (l *landing) checked(plan plan, tree gitops.Hash) Checked {
	if plan.method == Uncommitted {
		tree = l.inFiles
	}
	switch own, _ := l.isRunsOwn(tree); {
	case l.request.Check == nil:
		return Unchecked
	case tree.IsZero():
		return Skipped
	case own:
		return Unchanged
	case l.passed[tree]:
		return Passed
	}
	return Skipped
}
