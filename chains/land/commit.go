package land

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// commit makes the landing's commits and moves the branch. The order is files,
// hooks, commits, index, ref: hooks must see the files, and everything before
// the ref can be taken back.
func (l *landing) commit(ctx context.Context, plan plan) (gitops.Commit, error) {
	var last gitops.Commit
	hooks, err := l.commitHooks(ctx)
	if err != nil {
		return last, err
	}
	defer hooks.Close()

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
		return last.Hash, refuseHook(err)
	})
	if err != nil {
		return last, err
	}
	l.journal.close() // the hook may take long, or land a run itself
	hooks.PostCommit(ctx)
	return last, nil
}

// commitHooks returns the user's hooks for one commit. The caller closes them.
func (l *landing) commitHooks(ctx context.Context) (*gitops.CommitHooks, error) {
	hooks, err := l.repo.CommitHooks(ctx, !l.request.NoVerify)
	if err != nil {
		return nil, fmt.Errorf("find the commit hooks: %w", err)
	}
	hooks.Output = l.request.HookOutput
	return hooks, nil
}

// refuseHook turns the failure of a user's hook into a refusal.
func refuseHook(err error) error {
	if failure, ok := errors.AsType[*gitops.HookFailure](err); ok {
		return &trail.Refusal{Reason: failure.Error(), Remedy: "Nothing was changed. Fix what it reports, or land with --message or --no-verify."}
	}
	return err
}

// planMove plans the checkout's way to tree.
func (l *landing) planMove(ctx context.Context, tree gitops.Hash) (*checkoutMove, error) {
	// The run started with the checkout's uncommitted memory, so that belongs in the
	// merge base: otherwise a line that the run removed would come back.
	known, err := mergeMemories(l.repo, l.rest.Origin.Tree, l.onto.Tree, l.rest.Runs[0].Start.Tree)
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
	if err == nil && tree != plan.tree {
		err = l.checkHooked(ctx, tree)
	}
	if err != nil {
		return gitops.Commit{}, err
	}
	message, err := l.message(ctx, hooks, plan)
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

// commitWriter stores a commit, signed or not.
type commitWriter func(gitops.Commit) (gitops.Hash, error)

// parents writes whatever comes before the landing's last commit, and returns
// that commit's parents. With rewrite, the run's commits are all written anew.
func (l *landing) parents(ctx context.Context, plan plan, rewrite bool, write commitWriter) (_ []gitops.Hash, err error) {
	tip := l.run.Tip().Hash
	if rewrite || plan.method == Replay {
		if tip, err = l.copyCommits(ctx, plan.method == Replay, write); err != nil {
			return nil, err
		}
	}
	switch {
	case plan.resolver.ID != "":
		resolution := plan.resolver.Commit
		resolution.Parents = []gitops.Hash{tip}
		if plan.method == Merge {
			resolution.Parents = []gitops.Hash{l.onto.Hash, tip}
		}
		tip, err = write(resolution)
		return []gitops.Hash{tip}, err
	case plan.method != Merge:
		return []gitops.Hash{tip}, nil
	}
	// The run's folder is removed in a commit of its own: a later rebase drops
	// the merge, and would bring the folder back.
	subject := "Remove the handoffs of " + string(l.run.ID)
	removal, err := write(gitops.Commit{Tree: plan.code, Parents: []gitops.Hash{tip}, Message: gitops.Message(subject, l.record(plan).Trailers())})
	return []gitops.Hash{l.onto.Hash, removal}, err
}

// copyCommits writes the run's commits again, with their authors and messages,
// and returns the new tip. With replay they are moved onto the branch.
func (l *landing) copyCommits(ctx context.Context, replay bool, write commitWriter) (gitops.Hash, error) {
	hashes, err := l.repo.Between(ctx, l.run.Tip().Hash, 0, l.rest.Origin.Hash)
	if err != nil {
		return gitops.Hash{}, fmt.Errorf("list the run's commits: %w", err)
	}
	root := l.rest.Origin.Hash
	if replay {
		root = l.onto.Hash
	}
	copies := map[gitops.Hash]gitops.Hash{}
	for _, hash := range slices.Backward(hashes) {
		commit, err := l.repo.ReadCommit(hash)
		if err != nil {
			return hash, err
		}
		if replay {
			// The run as a whole merges cleanly, so a change that conflicts here is one
			// that a later step takes back or replaces. The copy goes without it.
			tree, merged, err := mergeTrees(ctx, l.run, l.rest.Code, l.onto.Tree, commit.Tree)
			if err != nil {
				return hash, fmt.Errorf("replay %q: %w", commit.Subject(), err)
			}
			commit.Tree = tree
			l.replayConflicts = append(l.replayConflicts, merged.Names()...)
		}
		for i, parent := range commit.Parents {
			commit.Parents[i] = cmp.Or(copies[parent], root)
		}
		if copies[hash], err = write(commit); err != nil {
			return hash, err
		}
	}
	return copies[l.run.Tip().Hash], nil
}
