package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/gitops"
)

// commit makes the landing's commits and moves the branch. The order is files,
// hooks, commits, index, ref: hooks must see the files, and everything before
// the ref can be taken back.
func (l *landing) commit(ctx context.Context, journal *journal, plan landingPlan) (gitops.Commit, error) {
	var last gitops.Commit
	hooks, err := l.repo.CommitHooks(ctx, !l.options.NoVerify)
	if err != nil {
		return last, err
	}
	defer hooks.Close()
	hooks.Output = l.options.HookOutput

	var move *checkoutMove
	if l.target.here {
		move, err = l.planMove(ctx, plan.tree)
	} else {
		err = hooks.Elsewhere(ctx, l.target.ref, l.onto.Hash, plan.tree)
	}
	if err != nil {
		return last, err
	}
	defer move.close()
	entry := &journalEntry{Run: l.ID, Ref: l.target.ref, From: hashText(l.target.at)}
	err = journal.transact(ctx, entry, move, func() (gitops.Hash, error) {
		last, err = l.lastCommit(ctx, hooks, move, plan)
		if failure, ok := errors.AsType[*gitops.HookFailure](err); ok {
			err = &Refusal{Reason: failure.Error(), Remedy: "Nothing was changed. Fix what it reports, or land with --message or --no-verify."}
		}
		return last.Hash, err
	})
	if err != nil {
		return last, err
	}
	journal.close() // the hook may take long, or land a run itself
	hooks.PostCommit(ctx)
	return last, nil
}

// planMove plans the checkout's way to tree.
func (l *landing) planMove(ctx context.Context, tree gitops.Hash) (*checkoutMove, error) {
	// The memory that the run took from the checkout is not news to it.
	known, err := l.mergeMemories(l.origin.Tree, l.onto.Tree, l.Start.Tree)
	if err != nil {
		return nil, err
	}
	return l.trail.planMove(ctx, l.onto.Tree, tree, func(change gitops.Change, local gitops.Entry) (gitops.Entry, error) {
		base, err := l.repo.Lookup(known, change.Path)
		if err != nil {
			return local, err
		}
		return l.mergeMemory(base, local, change.New)
	})
}

// lastCommit writes the commit that the branch will point at, and all before it.
func (l *landing) lastCommit(ctx context.Context, hooks *gitops.CommitHooks, move *checkoutMove, plan landingPlan) (gitops.Commit, error) {
	last := gitops.Commit{Parents: []gitops.Hash{l.onto.Hash}}
	var err error
	if last.Tree, err = hooks.PreCommit(ctx, plan.tree); err == nil && move != nil {
		last.Tree, err = move.admit(plan.tree, last.Tree)
	}
	if err == nil {
		last.Message, err = l.message(ctx, plan, last.Tree)
	}
	ours := last.Trailers()
	if err == nil {
		last.Message, err = hooks.Message(ctx, last.Message)
	}
	if err != nil {
		return last, err
	}
	last.Message = endingIn(last, ours)
	signs, err := l.repo.Signs()
	write := func(c gitops.Commit) (gitops.Hash, error) { return l.repo.WriteUserCommit(ctx, c) }
	if err == nil && plan.method != Squashed {
		last.Parents, err = l.parents(ctx, plan.history, signs, write)
	}
	if err == nil {
		last.Hash, err = write(last)
	}
	if err != nil && signs && ctx.Err() == nil {
		err = &Refusal{Reason: "the commits could not be signed: " + err.Error(), Remedy: "Nothing was changed. Check that `git commit` can sign, and try again."}
	}
	return last, err
}

// endingIn returns a commit's message with trailers in its last paragraph,
// where git looks for them, even if a hook has dropped them or added another.
func endingIn(commit gitops.Commit, trailers gitops.Trailers) string {
	if commit.Trailers().Get(LandedTrailer) != "" {
		return commit.Message
	}
	block := trailerBlock(trailers)
	commit.Message = strings.Replace(commit.Message, block, "", 1)
	if len(commit.Trailers()) > 0 {
		return commit.Message + strings.TrimPrefix(block, "\n")
	}
	return commit.Message + block
}

// trailerBlock is a blank line and the trailers.
func trailerBlock(trailers gitops.Trailers) string {
	return strings.TrimPrefix(gitops.Message("", trailers), "\n")
}

func (l *landing) message(ctx context.Context, plan landingPlan, tree gitops.Hash) (string, error) {
	subject, body, trailers := l.subject("Land"), "", l.landedTrailers()
	switch plan.method {
	case Merge:
		subject = l.subject("Merge")
	case Squashed:
		subject, trailers = cmp.Or(Title(l.Task), l.firstTitle(), subject), append(l.ownTrailers(), trailers...)
		// The commit that would have landed without --squash tells who wrote what.
		whole := gitops.Commit{Tree: tree, Message: subject}
		var err error
		if whole.Parents, err = l.parents(ctx, plan.history, false, l.repo.WriteCommit); err == nil {
			whole.Hash, err = l.repo.WriteCommit(whole)
		}
		if err != nil {
			return "", err
		}
		squash, err := l.squash(ctx, l.onto, whole)
		if err != nil {
			return "", err
		}
		body = "\n" + squash.body()
	}
	subject = cmp.Or(strings.TrimSpace(l.options.Message), gitops.OneLine(subject))
	return subject + "\n" + body + trailerBlock(trailers), nil
}

// firstTitle stands in for the task of a run whose steps each have their own.
func (l *landing) firstTitle() string {
	if steps := l.Steps(); len(steps) > 0 {
		return steps[0].Title()
	}
	return ""
}

// leaveUncommitted merges the run's net change into the checkout's files, and
// returns trees that differ as the files now do.
func (l *landing) leaveUncommitted(ctx context.Context, journal *journal, overlap []string) (before, after gitops.Hash, err error) {
	if !l.target.here {
		return before, after, &Refusal{
			Reason: fmt.Sprintf("run %s builds on uncommitted changes that %s does not hold:", l.ID, l.target.ref.Short()), Paths: overlap,
			Remedy: "Land it on the branch that is checked out with those changes, or commit them first.",
		}
	}
	start, end, err := l.Change()
	if err != nil {
		return before, after, err
	}
	return l.applyToFiles(ctx, journal, &journalEntry{Run: l.ID, Applied: true}, start, end)
}

// applyToFiles merges the change from start to end into the checkout's files,
// leaving the index and HEAD alone. It returns trees that differ as the files
// before and after do.
func (r *Run) applyToFiles(ctx context.Context, journal *journal, entry *journalEntry, start, end gitops.Hash) (before, after gitops.Hash, err error) {
	changed, err := r.repo.Changes(start, end)
	if err != nil {
		return before, after, err
	}
	move, err := r.trail.inspect(ctx, changed)
	if err != nil {
		return before, after, err
	}
	defer move.close()
	if before, err = r.repo.EditTree(start, move.have); err != nil {
		return before, after, err
	}
	after, merged, err := r.merge(ctx, start, before, end)
	if err != nil {
		return before, after, err
	}
	if !merged.Clean() {
		return before, after, &Refusal{
			Reason: fmt.Sprintf("run %s conflicts with how these files have changed since it started:", r.ID), Paths: merged.Names(),
			Remedy: fmt.Sprintf("Nothing was changed. `git baton diff %s` shows its change; take yours back, or apply it by hand.", r.ID.Short()),
		}
	}
	if changed, err = r.repo.Changes(before, after); err != nil || len(changed) == 0 {
		return before, after, err
	}
	for _, change := range changed {
		if _, seen := move.have[change.Path]; !seen { // git followed a rename
			return before, after, inTheWay([]string{change.Path})
		}
		if move.isVirtual(change.Path) && (!change.New.Exists() || change.New.Mode == gitops.ModeSubmodule) {
			return before, after, &Refusal{
				Reason: "the run's change cannot be left uncommitted where only the index has the path, as in a submodule or outside a sparse checkout:", Paths: []string{change.Path},
				Remedy: "Nothing was changed. Commit the changes that the run started from, and try again.",
			}
		}
		move.want[change.Path] = change.New
	}
	if err := move.checkRoom(nil); err != nil {
		return before, after, err
	}
	return before, after, journal.transact(ctx, entry, move, nil)
}
