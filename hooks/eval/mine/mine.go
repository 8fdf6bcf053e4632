package mine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"gitbaton/gitops"
	"gitbaton/hooks/review/ranges"
)

// Query says which cases are wanted.
type Query struct {
	// Limit is the most cases, half of them bugs. 0 is all.
	Limit int
	// Since leaves out the commits that were written before it.
	Since time.Time
	// Seed decides which are drawn.
	Seed int64
	// Paths, from the root, hold the bugs, and are changed by the clean commits.
	Paths []string
}

// Found is the cases that were drawn, and what from.
type Found struct {
	// Cases has each bug followed by its clean partner.
	Cases []Case
	// Commits counts those that change code, and Bugs all the usable bugs in them.
	Commits, Bugs int
}

// Mine draws cases from the history of HEAD, the surest bugs first.
func Mine(ctx context.Context, repo *gitops.Repo, q Query) (Found, error) {
	head, err := ranges.Resolve(repo, "")
	if err != nil {
		return Found{}, err
	}
	h, err := readHistory(ctx, repo, head.Hash, q.Since)
	if err != nil {
		return Found{}, err
	}
	bugs, suspect, err := h.findBugs(ctx)
	if err != nil {
		return Found{}, err
	}
	bugs = slices.DeleteFunc(bugs, func(b bug) bool { return !q.holds(b.lines) })
	found := Found{Commits: len(h.commits), Bugs: len(bugs)}
	if len(bugs) == 0 {
		return found, noFix(found, q)
	}
	clean := slices.DeleteFunc(slices.Clone(h.commits), func(c *commit) bool {
		return suspect[c] || !c.reviewable() || !slices.ContainsFunc(c.edits, func(e *edit) bool { return gitops.Selects(q.Paths, e.path) })
	})
	Shuffle(bugs, q.Seed, func(b bug) string { return b.commit.Hash.String() })
	slices.SortStableFunc(bugs, func(a, b bug) int { return a.doubts() - b.doubts() })
	Shuffle(clean, q.Seed, func(c *commit) string { return c.Hash.String() })
	slices.SortStableFunc(clean, func(a, b *commit) int { return a.size - b.size })
	limit := cmp.Or(q.Limit, math.MaxInt)
	for _, b := range bugs {
		if len(found.Cases) >= limit {
			break
		}
		found.Cases = append(found.Cases, b.asCase())
		if len(clean) > 0 && len(found.Cases) < limit {
			i := h.mostLike(b.commit, clean)
			found.Cases = append(found.Cases, clean[i].asCase(Clean))
			clean = slices.Delete(clean, i, i+1)
		}
	}
	return found, nil
}

func noFix(found Found, q Query) error {
	advice := "write the cases yourself, and give them with --cases"
	if !q.Since.IsZero() || len(q.Paths) > 0 {
		advice = "look further back or at more paths, or " + advice
	}
	return fmt.Errorf("this history has no usable fix (commits to the code: %d)\n"+
		"A usable fix is a revert, or a small commit whose subject says that it fixes a bug, in lines that one commit after the first wrote; %s", found.Commits, advice)
}

// Shuffle puts items in an order that depends only on the seed and their names,
// so that one more item leaves the order of the others as it was.
func Shuffle[T any](items []T, seed int64, name func(T) string) {
	ranks := make(map[string]string, len(items))
	for _, item := range items {
		sum := sha256.Sum256(fmt.Append(nil, seed, " ", name(item)))
		ranks[name(item)] = string(sum[:])
	}
	slices.SortStableFunc(items, func(a, b T) int { return cmp.Compare(ranks[name(a)], ranks[name(b)]) })
}

// mostLike returns the index of the commit that is nearest to c in size and,
// counting for less, in age. The candidates are sorted by size.
func (h *history) mostLike(c *commit, candidates []*commit) int {
	const around = 32
	distance := func(other *commit) float64 {
		size := math.Abs(math.Log(float64(other.size) / float64(c.size)))
		return size + math.Abs(float64(other.position-c.position))/float64(len(h.commits))
	}
	middle := sort.Search(len(candidates), func(i int) bool { return candidates[i].size >= c.size })
	best := max(middle-around, 0)
	for i := best; i < min(middle+around, len(candidates)); i++ {
		if distance(candidates[i]) < distance(candidates[best]) {
			best = i
		}
	}
	return best
}

// mostLines is the size past which a commit is an import or a rewrite, and no change to review.
const mostLines = 400

// reviewable reports whether a commit can be a case. Both kinds pass the same
// test, so that nothing but the bug tells them apart.
func (c *commit) reviewable() bool {
	return len(c.Parents) == 1 && c.size > 0 && c.size <= mostLines && !isRevert(c.Commit)
}

func (c *commit) asCase(kind Kind) Case {
	return Case{Kind: kind, Commit: c.Hash.String(), Subject: c.Subject(), Size: c.size}
}

func (b bug) asCase() Case {
	c := b.commit.asCase(Bug)
	c.Fix, c.FixSubject, c.Lines = b.fix.Hash.String(), b.fix.Subject(), b.lines
	return c
}
