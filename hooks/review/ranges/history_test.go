package ranges

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"gitbaton/gitops"
)

// randomHistory has commits 1 to size, each on up to three older ones. Commit 0 is known.
func randomHistory(random *rand.Rand, size int) (h history, reaches map[gitops.Hash]map[gitops.Hash]bool) {
	h.index, reaches = map[gitops.Hash]int{}, map[gitops.Hash]map[gitops.Hash]bool{}
	for n := 1; n <= size; n++ {
		commit := gitops.Commit{Hash: gitops.Hash{byte(n)}}
		reaches[commit.Hash] = map[gitops.Hash]bool{commit.Hash: true}
		for range 1 + random.IntN(3) {
			parent := gitops.Hash{byte(random.IntN(n))}
			commit.Parents = append(commit.Parents, parent)
			reaches[commit.Hash][parent] = true
			maps.Copy(reaches[commit.Hash], reaches[parent])
		}
		h.commits = slices.Insert(h.commits, 0, commit)
		h.index[commit.Hash] = size - n
	}
	return h, reaches
}

func TestHistoryAgreesWithReachability(t *testing.T) {
	const size = 20
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		h, reaches := randomHistory(random, size)
		var tips []gitops.Hash
		var ranges []Range
		for _, n := range random.Perm(size + 1)[:1+random.IntN(6)] {
			tips = append(tips, gitops.Hash{byte(n)})
			ranges = append(ranges, Range{Tip: gitops.Commit{Hash: gitops.Hash{byte(n)}}})
		}

		given := map[gitops.Hash]bool{}
		for _, r := range h.divide(ranges) {
			for _, commit := range h.commits {
				want := reaches[r.Tip.Hash][commit.Hash] && !given[commit.Hash]
				if r.Holds(commit) != want {
					t.Fatalf("seed %d: the range of %d holds %d: got %v", seed, r.Tip.Hash[0], commit.Hash[0], !want)
				}
				given[commit.Hash] = given[commit.Hash] || want
			}
		}
		kept := h.withoutAncestors(slices.Clone(tips))
		for _, tip := range tips {
			if _, isNew := h.index[tip]; isNew && !given[tip] {
				t.Fatalf("seed %d: no range holds the tip %d", seed, tip[0])
			}
			ancestor := slices.ContainsFunc(tips, func(other gitops.Hash) bool { return other != tip && reaches[other][tip] })
			if slices.Contains(kept, tip) == ancestor {
				t.Fatalf("seed %d: %d is kept: got %v", seed, tip[0], ancestor)
			}
		}
	}
}
