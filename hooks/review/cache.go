package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/ranges"
	"gitbaton/hooks/store"
)

// What the gate remembers. The tables' names and their values' fields are stored.
const (
	verdicts   store.Table[result]   = "verdicts"   // by the key of the change
	pathSets   store.Table[bool]     = "outlines"   // by the PathsKey of a change that has a verdict
	unfinished store.Table[trail.ID] = "unfinished" // by the key of the change
	blocks     store.Table[block]    = "blocks"     // by the name of the range
)

// expire removes what is old. The user's dismissals stay.
func expire(repo *gitops.Repo) {
	store.Expire(repo, 90*24*time.Hour, string(verdicts), string(pathSets), string(unfinished), string(blocks), string(latest), string(settled), string(scanned))
}

const resultFormat = 3

// lookBack is how many of a range's newest commits may end a part that was reviewed before.
const lookBack = 30

// result is what a chain found in a change. Whether that blocks is decided
// each time, since fail_on and the dismissals can change.
type result struct {
	Findings []Finding
	Dropped  []findings.Dropped `json:",omitempty"`
	// Unchecked is the code that its reviewers were not shown, and that nothing confirmed.
	Unchecked []diff.Unread `json:",omitempty"`
	Run       trail.ID
	Models    []string
	// Format is 0 in what the first release stored, and 2 in what the second did.
	Format int

	// runBase is the commit that the run started from, if it has just run.
	runBase gitops.Hash
}

// remembered is what is known of a range.
type remembered struct {
	// result covers the range up to rest or, if complete, all of it.
	result     result
	complete   bool
	rest       ranges.Range
	restChange diff.Change
	// open holds the findings that blocked parts of rest.
	open []Finding
}

// key stands for all that decides a verdict: the chain, the change, what of it is summarised, and the rules for its files.
func (g *Gate) key(c diff.Change) string {
	rules, _ := g.rules(c) // the problems are told when a review begins
	return g.chain.identity + store.Digest(fmt.Sprintf("%q %q", rules, c.Summarised)) + c.ContentKey
}

func (g *Gate) cached(c diff.Change) (result, bool) {
	if g.options.NoCache {
		return result{}, false
	}
	return verdicts.Get(g.repo, g.key(c))
}

// remember joins the verdict on a range's start to that on its rest, and keeps
// the result. A finding of the start goes once its code has.
func (g *Gate) remember(r ranges.Range, whole diff.Change, start, rest result) (result, error) {
	carried, _, err := g.relocate(start.Findings, r.Tip.Tree)
	if err != nil {
		return rest, err
	}
	rest.Findings = slices.Concat(carried, rest.Findings)
	rest.Unchecked = slices.Concat(start.Unchecked, rest.Unchecked)
	rest.Dropped, rest.Format = slices.Concat(start.Dropped, rest.Dropped), resultFormat
	return rest, errors.Join(pathSets.Put(g.repo, whole.PathsKey, true), verdicts.Put(g.repo, g.key(whole), rest))
}

// lookUp takes off the start of a range each part that has passed before.
func (g *Gate) lookUp(ctx context.Context, r ranges.Range, whole diff.Change) (known remembered, err error) {
	known.rest, known.restChange = r, whole
	for !g.options.NoCache {
		verdict, found := g.cached(known.restChange)
		if !found && len(known.restChange.Files) == 0 {
			verdict, found = result{Run: known.result.Run, Models: known.result.Models}, true
		}
		if !found {
			if verdict, found, err = g.earlierVerdict(ctx, known.rest, known.restChange); err != nil {
				return known, err
			}
		}
		if found {
			known.complete = true
			known.result, err = g.remember(r, whole, known.result, verdict)
			break
		}
		if passed, err := g.takePassed(ctx, &known); err != nil || !passed {
			return known, err
		}
	}
	return known, err
}

// takePassed moves the longest start of the rest that has passed into the result.
func (g *Gate) takePassed(ctx context.Context, known *remembered) (bool, error) {
	r := known.rest
	// The search ends at a merge, since no one commit holds all that a merge was built on.
	for i := 1; i < min(len(r.Commits), lookBack) && slices.Equal(r.Commits[i-1].Parents, []gitops.Hash{r.Commits[i].Hash}); i++ {
		// Comparing trees is far cheaper than comparing their files, and rules most commits out.
		paths, err := g.repo.Changes(r.Base.Tree, r.Commits[i].Tree)
		if err != nil {
			return false, err
		}
		if _, seen := pathSets.Get(g.repo, diff.PathsKey(paths)); !seen {
			continue
		}
		start, err := g.changes.Read(ctx, r.Base, r.Commits[i])
		if err != nil {
			return false, err
		}
		verdict, found := g.cached(start)
		if !found {
			continue
		}
		if open := g.blocking(verdict.Findings); len(open) > 0 {
			known.open = append(known.open, open...)
			continue
		}
		verdict.Findings = slices.Concat(known.result.Findings, verdict.Findings)
		verdict.Dropped = slices.Concat(known.result.Dropped, verdict.Dropped)
		verdict.Unchecked = slices.Concat(known.result.Unchecked, verdict.Unchecked)
		known.result, known.rest = verdict, r.After(i)
		known.restChange, err = g.changes.Read(ctx, r.Commits[i], r.Tip)
		return true, err
	}
	return false, nil
}

// stillOpen returns the findings that blocked earlier versions of a range. One
// no longer counts if its code is gone and the change no longer touches its file.
func (g *Gate) stillOpen(known remembered) ([]Finding, error) {
	if g.options.NoCache || len(g.options.Paths) > 0 {
		return nil, nil
	}
	last, _ := blocks.Get(g.repo, known.rest.Name)
	there, gone, err := g.relocate(slices.Concat(known.open, last.Findings), known.rest.Tip.Tree)
	gone = slices.DeleteFunc(gone, func(f Finding) bool {
		return !slices.ContainsFunc(known.restChange.Files, func(file *gitdiff.File) bool { return file.NewName == f.Path || file.OldName == f.Path })
	})
	return g.blocking(slices.Concat(there, gone)), err
}

// passedAsBranch looks for a pass of the whole branch that a range is the end
// of, as `git baton review` leaves before a push of the newest commits.
func (g *Gate) passedAsBranch(ctx context.Context, r ranges.Range) (result, bool, error) {
	if g.options.NoCache || r.Staged || r.Tag {
		return result{}, false, nil
	}
	trunk, err := g.repo.DefaultBranch()
	if err != nil || trunk.Hash.IsZero() || trunk.Hash == r.Base.Hash {
		return result{}, false, err
	}
	branch, err := ranges.New(ctx, g.repo, r.Name, r.Tip, []gitops.Hash{trunk.Hash})
	if err != nil || len(branch.Commits) <= len(r.Commits) || len(branch.Commits) > lookBack {
		return result{}, false, ctx.Err() // a branch that cannot be read has not passed
	}
	// The default branch may be another remote's, and a pass does not cover what was merged from it.
	if !branch.Holds(r.Base) || slices.ContainsFunc(r.Commits, func(c gitops.Commit) bool { return !branch.Holds(c) }) {
		return result{}, false, nil
	}
	whole, err := g.changes.Read(ctx, branch.Base, branch.Tip)
	if err != nil || len(whole.Files) == 0 {
		return result{}, false, ctx.Err()
	}
	known, err := g.lookUp(ctx, branch, whole)
	return known.result, err == nil && known.complete && len(g.blocking(known.result.Findings)) == 0, err
}
