package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"gitbaton/gitops"
)

// commitWriter stores a commit, signed or not.
type commitWriter func(gitops.Commit) (gitops.Hash, error)

// parents writes whatever comes before the landing's last commit, and returns
// that commit's parents. With rewrite, the run's commits are all written anew.
func (l *landing) parents(ctx context.Context, plan plan, rewrite bool, write commitWriter) (_ []gitops.Hash, err error) {
	tip := l.tip.Hash
	if rewrite || plan.history == Replay {
		tip, err = l.copyCommits(ctx, plan.history == Replay, write)
	}
	if err != nil || plan.history != Merge {
		return []gitops.Hash{tip}, err
	}
	// The run's folder is removed in a commit of its own: a later rebase drops
	// the merge, and would bring the folder back.
	removal, err := write(gitops.Commit{Tree: plan.code, Parents: []gitops.Hash{tip}, Message: gitops.Message(l.subject("Land"), l.trailers())})
	return []gitops.Hash{l.onto.Hash, removal}, err
}

// copyCommits writes the run's commits again, with their authors and messages,
// and returns the new tip. With replay they are moved onto the branch.
func (l *landing) copyCommits(ctx context.Context, replay bool, write commitWriter) (gitops.Hash, error) {
	hashes, err := l.repo.Between(ctx, l.tip.Hash, 0, l.origin.Hash)
	if err != nil {
		return gitops.Hash{}, fmt.Errorf("list the run's commits: %w", err)
	}
	root := l.origin.Hash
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
			tree, merged, err := mergeTrees(ctx, l.run, l.origin.Tree, l.onto.Tree, commit.Tree)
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
	return copies[l.tip.Hash], nil
}
