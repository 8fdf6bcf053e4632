package land

import (
	"context"
	"errors"
	"fmt"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// commit makes the landing's commits and moves the branch. The order is files,
// hooks, commits, index, ref: hooks must see the files, and everything before
// the ref can be taken back.
func (l *landing) commit(ctx context.Context, plan plan) (gitops.Commit, error) {
	var last gitops.Commit
	hooks, err := l.repo.CommitHooks(ctx, !l.request.NoVerify)
	if err != nil {
		return last, fmt.Errorf("find the commit hooks: %w", err)
	}
	defer hooks.Close()
	hooks.Output = l.request.HookOutput

	var move *checkoutMove
	if l.target.here {
		move, err = l.planMove(ctx, plan.tree)
	} else {
		err = hooks.Elsewhere(ctx, l.target.ref, l.onto.Hash, plan.tree)
	}
	if err != nil {
		return last, err
	}
	entry := &journalEntry{Run: l.run.ID, Ref: l.target.ref, From: hashText(l.target.at)}
	err = l.journal.transact(ctx, entry, move, func() (gitops.Hash, error) {
		last, err = l.lastCommit(ctx, hooks, move, plan)
		if failure, ok := errors.AsType[*gitops.HookFailure](err); ok {
			err = &trail.Refusal{Reason: failure.Error(), Remedy: "Nothing was changed. Fix what it reports, or land with --message or --no-verify."}
		}
		return last.Hash, err
	})
	if err != nil {
		return last, err
	}
	l.journal.close() // the hook may take long, or land a run itself
	hooks.PostCommit(ctx)
	return last, nil
}

// planMove plans the checkout's way to tree.
func (l *landing) planMove(ctx context.Context, tree gitops.Hash) (*checkoutMove, error) {
	// The run started with the checkout's uncommitted memory, so that belongs in the
	// merge base: otherwise a line that the run removed would come back.
	known, err := mergeMemories(l.repo, l.origin.Tree, l.onto.Tree, l.run.Start.Tree)
	if err != nil {
		return nil, err
	}
	return l.journal.planMove(ctx, l.onto.Tree, tree, func(change gitops.Change, local gitops.Entry) (gitops.Entry, error) {
		base, err := l.repo.Lookup(known, change.Path)
		if err != nil {
			return local, err
		}
		return mergeMemory(l.repo, base, local, change.New)
	})
}

// lastCommit writes the commit that the branch will point at, and all before it.
func (l *landing) lastCommit(ctx context.Context, hooks *gitops.CommitHooks, move *checkoutMove, plan plan) (gitops.Commit, error) {
	tree, err := hooks.PreCommit(ctx, plan.tree)
	if err == nil && move != nil {
		tree, err = move.adoptStaged(plan.tree, tree)
	}
	if err != nil {
		return gitops.Commit{}, err
	}
	message, err := l.message(ctx, hooks, plan, tree)
	if err != nil {
		return gitops.Commit{}, err
	}
	last := gitops.Commit{Tree: tree, Parents: []gitops.Hash{l.onto.Hash}, Message: message}
	signs, err := l.repo.Signs()
	write := func(c gitops.Commit) (gitops.Hash, error) { return l.repo.WriteUserCommit(ctx, c) }
	if err == nil && plan.method != Squashed {
		last.Parents, err = l.parents(ctx, plan, signs, write)
	}
	if err == nil {
		last.Hash, err = write(last)
	}
	if err != nil && signs && ctx.Err() == nil {
		err = &trail.Refusal{Reason: "the commits could not be signed: " + err.Error(), Remedy: "Nothing was changed. Check that `git commit` can sign, and try again."}
	}
	return last, err
}
