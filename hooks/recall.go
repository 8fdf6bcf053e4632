package hooks

import (
	"context"
	"errors"
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// lookBack is how many of a range's newest commits may end a part that was judged before.
const lookBack = 30

// judged is what a chain found in a change. Whether that blocks is decided
// each time, since fail_on and the dismissals can change.
type judged struct {
	Findings []Finding
	Run      trail.ID
	Models   []string

	// runBase is the commit that the run started from, if it has just run.
	runBase gitops.Hash
}

// recalled is what is remembered of a range.
type recalled struct {
	// judged covers the range up to rest or, if complete, all of it.
	judged
	complete   bool
	rest       Range
	restChange change
	// open blocked some of rest.
	open []Finding
}

func (g *Gate) key(c change) string { return g.panel.identity + c.content }

func (g *Gate) remembered(c change) (judged, bool) {
	if g.NoCache {
		return judged{}, false
	}
	return load[judged](g.store(), verdicts, g.key(c))
}

// remember joins the verdict on a range's start to that on its rest, and keeps
// the result. A finding of the start goes once its code has.
func (g *Gate) remember(r Range, whole change, start, rest judged) (judged, error) {
	carried, _, err := g.follow(start.Findings, r.tip.Tree)
	if err != nil {
		return rest, err
	}
	rest.Findings = slices.Concat(carried, rest.Findings)
	return rest, errors.Join(save(g.store(), outlines, whole.outline, true), save(g.store(), verdicts, g.key(whole), rest))
}

// recall takes off the start of a range each part that has passed before.
func (g *Gate) recall(ctx context.Context, r Range, whole change) (known recalled, err error) {
	known.rest, known.restChange = r, whole
	for !g.NoCache {
		verdict, found := g.remembered(known.restChange)
		if !found && len(known.restChange.files) == 0 {
			verdict, found = judged{Run: known.Run, Models: known.Models}, true
		}
		if known.complete = found; found {
			known.judged, err = g.remember(r, whole, known.judged, verdict)
			break
		}
		if passed, err := g.takePassed(ctx, &known); err != nil || !passed {
			return known, err
		}
	}
	return known, err
}

// takePassed moves the longest start of the rest that has passed to what is judged.
func (g *Gate) takePassed(ctx context.Context, known *recalled) (bool, error) {
	r := known.rest
	// Only while the history is a line is a commit all that its successor was built on.
	for i := 1; i < min(len(r.commits), lookBack) && slices.Equal(r.commits[i-1].Parents, []gitops.Hash{r.commits[i].Hash}); i++ {
		// Comparing trees is far cheaper than comparing their files, and rules most commits out.
		paths, err := g.Engine.Repo.Changes(r.base.Tree, r.commits[i].Tree)
		if err != nil {
			return false, err
		}
		if _, seen := load[bool](g.store(), outlines, outlineOf(paths)); !seen {
			continue
		}
		start, err := g.change(ctx, r.base, r.commits[i])
		if err != nil {
			return false, err
		}
		verdict, found := g.remembered(start)
		if !found {
			continue
		}
		if open := blocking(g.weigh(verdict.Findings)); len(open) > 0 {
			known.open = append(known.open, open...)
			continue
		}
		verdict.Findings = slices.Concat(known.Findings, verdict.Findings)
		known.judged, known.rest = verdict, r.after(i)
		known.restChange, err = g.change(ctx, r.commits[i], r.tip)
		return true, err
	}
	return false, nil
}

// stillOpen returns the findings that blocked earlier versions of a range. One
// is moot if its code is gone and the change no longer touches its file.
func (g *Gate) stillOpen(known recalled) ([]Finding, error) {
	if g.NoCache {
		return nil, nil
	}
	last, _ := load[block](g.store(), blocks, known.rest.Name)
	there, gone, err := g.follow(slices.Concat(known.open, last.Findings), known.rest.tip.Tree)
	gone = slices.DeleteFunc(gone, func(f Finding) bool {
		return !slices.ContainsFunc(known.restChange.files, func(file *gitdiff.File) bool { return file.NewName == f.Path || file.OldName == f.Path })
	})
	return blocking(g.weigh(slices.Concat(there, gone))), err
}

// passedAsBranch looks for a pass of the whole branch that a range is the end
// of, as `git baton review` leaves before a push of the newest commits.
func (g *Gate) passedAsBranch(ctx context.Context, r Range) (judged, bool, error) {
	repo := g.Engine.Repo
	trunk, err := repo.DefaultBranch()
	if err != nil || g.NoCache || r.Staged || r.tag || trunk.Hash.IsZero() || trunk.Hash == r.base.Hash {
		return judged{}, false, err
	}
	branch, err := newRange(ctx, repo, r.Name, r.tip.Hash, []gitops.Hash{trunk.Hash})
	if err != nil || len(branch.commits) <= len(r.commits) || len(branch.commits) > lookBack {
		return judged{}, false, ctx.Err() // a branch that cannot be read has not passed
	}
	// The default branch may be another remote's, and a pass does not cover what was merged from it.
	if !branch.holds(r.base) || slices.ContainsFunc(r.commits, func(c gitops.Commit) bool { return !branch.holds(c) }) {
		return judged{}, false, nil
	}
	whole, err := g.change(ctx, branch.base, branch.tip)
	if err != nil || len(whole.files) == 0 {
		return judged{}, false, ctx.Err()
	}
	known, err := g.recall(ctx, branch, whole)
	return known.judged, err == nil && known.complete && len(blocking(g.weigh(known.Findings))) == 0, err
}
