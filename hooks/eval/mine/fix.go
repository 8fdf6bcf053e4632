package mine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"gitbaton/gitops"
)

// The most that a fix may change. A larger one does other things too, and its
// lines no longer say where the bug was.
const (
	mostFixLines = 30
	mostFixHunks = 5
)

// longestWait is how long after a commit a fix still counts against it. A later
// one more often follows a change elsewhere, or a new wish.
const longestWait = 2 * 365 * 24 * time.Hour

// bug is a commit with the fix that it needed.
type bug struct {
	commit, fix *commit
	lines       []Lines
}

// doubts counts the signs that a pair is no bug, or has the wrong origin.
func (b bug) doubts() (count int) {
	const soon = 90 * 24 * time.Hour
	signs := []bool{b.fix.When.Sub(b.commit.When) > soon}
	switch {
	case isRevert(b.fix.Commit):
		signs = append(signs, revertReason(b.fix.Commit) == "", isTidying(b.commit.Commit))
	case len(named(b.fix.Commit)) > 0:
		return 0
	default:
		signs = append(signs, !leadingFix().MatchString(b.fix.Subject()), !b.fix.removesCode(), b.fix.size > mostFixLines/2)
	}
	for _, sign := range signs {
		if sign {
			count++
		}
	}
	return count
}

func (c *commit) removesCode() bool {
	return slices.ContainsFunc(c.edits, func(e *edit) bool {
		return slices.ContainsFunc(e.hunks, func(k hunk) bool { return !k.cosmetic && countCode(k.removed) > 0 })
	})
}

// findBugs returns the bugs whose origin is plain, at most one for each commit
// and each fix. suspect holds every commit that cannot be called clean.
func (h *history) findBugs(ctx context.Context) (bugs []bug, suspect map[*commit]bool, err error) {
	suspect = map[*commit]bool{}
	taken := map[*commit]bool{}
	for _, fix := range h.commits {
		if ctx.Err() != nil {
			return nil, nil, context.Cause(ctx)
		}
		if !mayFix(fix.Commit) {
			continue
		}
		found, blamed, err := h.trace(fix)
		if err != nil {
			return nil, nil, fmt.Errorf("trace the fix %s: %w", fix.Hash, err)
		}
		for _, c := range blamed {
			suspect[c] = true
		}
		if found.commit == nil || !found.commit.reviewable() || len(found.lines) == 0 {
			continue
		}
		suspect[fix] = true // its message would give the bug away to whoever sees both
		if !taken[found.commit] {
			bugs, taken[found.commit] = append(bugs, found), true
		}
	}
	return bugs, suspect, nil
}

// trace returns the bug that a commit mends, if that is plain, and all the commits that it might mend.
func (h *history) trace(fix *commit) (found bug, blamed []*commit, err error) {
	accused, err := h.accused(fix)
	if err != nil {
		return found, nil, err
	}
	if found, err = h.bugOf(fix, accused); err != nil {
		return found, nil, err
	}
	blamed = append(accused, found.commit)
	for _, e := range fix.edits {
		for _, k := range e.hunks {
			changed, beside := k.places(e, nil)
			if len(changed) == 0 {
				changed = beside
			}
			for _, at := range changed {
				o, err := h.blame(at)
				if err != nil {
					return found, nil, err
				}
				if o.edit != nil {
					blamed = append(blamed, o.edit.commit)
				}
			}
		}
	}
	return found, blamed, nil
}

// bugOf returns the bug that a commit mends. It has no commit unless its origin is plain.
func (h *history) bugOf(fix *commit, accused []*commit) (bug, error) {
	switch {
	case len(accused) > 1 || isChore(fix.Commit):
		return bug{}, nil
	case len(accused) == 1 && isRevert(fix.Commit) && revertsFault(fix.Commit):
		return bug{accused[0], fix, accused[0].changedLines()}, nil
	case isRevert(fix.Commit) || !fix.small() || len(accused) == 0 && !fixesBug(fix.Commit):
		return bug{}, nil
	}
	origins, err := h.mended(fix)
	c := mainAuthor(origins)
	if len(accused) == 1 {
		c = accused[0]
	} else if c == nil || isTidying(c.Commit) || fix.When.Sub(c.When) > longestWait {
		return bug{}, err
	}
	return bug{c, fix, linesOf(c, origins)}, err
}

// accused returns the commits that a message names as reverted or fixed.
func (h *history) accused(fix *commit) (commits []*commit, err error) {
	for _, name := range named(fix.Commit) {
		hash, err := h.repo.Resolve(name)
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return nil, err
		}
		if c := h.byHash[hash]; c != nil {
			commits = append(commits, c)
		}
	}
	return commits, nil
}

func (c *commit) small() bool {
	hunks := 0
	for _, e := range c.edits {
		for _, k := range e.hunks {
			hunks += min(k.size(), 1)
		}
	}
	return c.size <= mostFixLines && hunks <= mostFixHunks
}

// places returns the lines of code that a hunk changes, and those on both sides
// of its start. The lines of prose count as comments.
func (k hunk) places(e *edit, prose map[int]bool) (changed, beside []place) {
	last := k.old + len(k.removed) - 1
	if e.old.IsZero() || k.size() == 0 || prose[k.old] && prose[last] {
		return nil, nil
	}
	kept := map[fingerprint]bool{0: true}
	for _, line := range k.added {
		kept[line] = true
	}
	for i, line := range k.removed {
		if !kept[line] && !prose[k.old+i] {
			changed = append(changed, place{e.old, k.old + i})
		}
	}
	return changed, []place{{e.old, max(k.old-1, 1)}, {e.old, k.old}}
}

// mended returns the origins of the lines of code that a fix changes. If it
// only adds, they are those of the lines on both sides of what was missing.
func (h *history) mended(fix *commit) ([]origin, error) {
	var changed, beside []fixedLine
	for _, e := range fix.edits {
		prose, err := h.docstrings(e)
		if err != nil {
			return nil, err
		}
		for _, k := range e.hunks {
			lines, neighbours := k.places(e, prose)
			if neighbours == nil {
				continue
			}
			taken, put, err := h.wordsChanged(e, k)
			if err != nil {
				return nil, err
			}
			for _, at := range lines {
				changed = append(changed, fixedLine{at, taken, put})
			}
			for _, at := range neighbours {
				beside = append(beside, fixedLine{at, taken, put})
			}
		}
	}
	if len(changed) == 0 {
		changed = beside
	}
	origins := make([]origin, len(changed))
	for i, m := range changed {
		var err error
		if origins[i], err = h.blamePastTouches(m); err != nil {
			return nil, err
		}
	}
	return origins, nil
}

// wordsChanged returns the words that a hunk takes out and puts in.
func (h *history) wordsChanged(e *edit, k hunk) (taken, put wordCounts, err error) {
	removed, err := h.lines(e.old, k.old, len(k.removed))
	if err != nil {
		return nil, nil, err
	}
	added, err := h.lines(e.new, k.new, len(k.added))
	before, after := languageOf(e.path).words(removed), languageOf(e.path).words(added)
	return before.minus(after), after.minus(before), err
}

// docstrings returns the lines of a file, before an edit, that are Python's docstrings.
func (h *history) docstrings(e *edit) (map[int]bool, error) {
	if path.Ext(e.path) != ".py" || e.old.IsZero() {
		return nil, nil
	}
	text, err := h.repo.ReadBlob(e.old)
	return inDocstring(string(text)), err
}

// mainAuthor returns the commit that wrote more than two thirds of the lines, if one did.
func mainAuthor(origins []origin) *commit {
	lines := map[*commit]int{}
	for _, o := range origins {
		if o.edit == nil {
			continue
		}
		c := o.edit.commit
		lines[c]++
		if 3*lines[c] > 2*len(origins) {
			return c
		}
	}
	return nil
}

// linesOf returns those of the origins that lie in a commit.
func linesOf(c *commit, origins []origin) (lines []Lines) {
	for _, o := range origins {
		if o.edit != nil && o.edit.commit == c {
			lines = append(lines, Lines{o.edit.path, o.line, o.line})
		}
	}
	return joinLines(lines)
}

// changedLines returns all the code that a commit adds, and the places where it removes some.
func (c *commit) changedLines() (lines []Lines) {
	for _, e := range c.edits {
		for _, k := range e.hunks {
			if k.size() > 0 && !e.new.IsZero() {
				lines = append(lines, Lines{e.path, k.new, k.new + max(len(k.added)-1, 0)})
			}
		}
	}
	return joinLines(lines)
}

// joinLines sorts stretches, and joins those that touch.
func joinLines(lines []Lines) (joined []Lines) {
	slices.SortFunc(lines, func(a, b Lines) int { return cmp.Or(cmp.Compare(a.Path, b.Path), a.First-b.First) })
	for _, next := range lines {
		if n := len(joined) - 1; n >= 0 && joined[n].Path == next.Path && next.First <= joined[n].Last+1 {
			joined[n].Last = max(joined[n].Last, next.Last)
		} else {
			joined = append(joined, next)
		}
	}
	return joined
}
