package ranges

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"gitbaton/gitops"
)

// history is the new commits, held so that a push of any number of
// refs can be divided among them without asking git again.
type history struct {
	// commits has each before its parents.
	commits []gitops.Commit
	index   map[gitops.Hash]int
}

// readHistory returns what the tips reach and none of known does.
func readHistory(ctx context.Context, repo *gitops.Repo, tips, known []gitops.Hash) (history, error) {
	commits, err := repo.Log(ctx, gitops.LogQuery{Tips: tips, Not: known})
	if err != nil {
		return history{}, fmt.Errorf("list the new commits: %w", err)
	}
	h := history{commits: commits, index: make(map[gitops.Hash]int, len(commits))}
	for i, commit := range commits {
		h.index[commit.Hash] = i
	}
	return h, nil
}

// age is higher for an ancestor, and highest for a commit that is not new.
func (h history) age(commit gitops.Hash) int {
	if i, found := h.index[commit]; found {
		return i
	}
	return math.MaxInt
}

// divide gives each commit to one of the ranges whose tips reach it: where one
// builds on another, it has only what it adds. It returns those that get any,
// ancestors first.
func (h history) divide(ranges []Range) []Range {
	ranges = slices.Clone(ranges)
	slices.SortStableFunc(ranges, func(a, b Range) int { return cmp.Compare(h.age(b.Tip.Hash), h.age(a.Tip.Hash)) })
	taken := make([]bool, len(h.commits))
	for n := range ranges {
		var own []int
		for queue := []gitops.Hash{ranges[n].Tip.Hash}; len(queue) > 0; queue = queue[1:] {
			if i, found := h.index[queue[0]]; found && !taken[i] {
				taken[i] = true
				own = append(own, i)
				queue = append(queue, h.commits[i].Parents...)
			}
		}
		slices.Sort(own)
		for _, i := range own {
			ranges[n].Commits = append(ranges[n].Commits, h.commits[i])
		}
	}
	return slices.DeleteFunc(ranges, Range.Empty)
}

// withoutAncestors drops each of the commits that another reaches by way of the history.
func (h history) withoutAncestors(commits []gitops.Hash) []gitops.Hash {
	kept, oldest := map[gitops.Hash]bool{}, 0
	for _, commit := range commits {
		kept[commit] = true
		oldest = max(oldest, h.age(commit))
	}
	seen := map[gitops.Hash]bool{}
	for queue := slices.Clone(commits); len(queue) > 0 && len(kept) > 1; queue = queue[1:] {
		if i := h.age(queue[0]); i < oldest && !seen[queue[0]] {
			seen[queue[0]] = true
			for _, parent := range h.commits[i].Parents {
				delete(kept, parent)
				queue = append(queue, parent)
			}
		}
	}
	return slices.DeleteFunc(commits, func(commit gitops.Hash) bool { return !kept[commit] })
}
