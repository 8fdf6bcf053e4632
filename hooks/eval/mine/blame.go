package mine

import (
	"bytes"
	"fmt"
	"slices"
	"sort"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/rogpeppe/go-internal/diff"

	"gitbaton/gitops"
)

// origin is the edit that wrote a line, and the line's number after it. The
// edit is nil if it is not known.
type origin struct {
	edit *edit
	line int
}

// blame follows a line back to the edit that wrote it, past merges, moves and
// changes of layout.
func (h *history) blame(at place) (origin, error) {
	// A merge can give a blob that a later commit gives too, and so close a circle.
	for range len(h.wrote) + len(h.merged) {
		if parents, isMerged := h.merged[at.blob]; isMerged && h.wrote[at.blob] == nil {
			before, err := h.beforeMerge(at, parents)
			if err != nil || before.blob.IsZero() {
				return origin{}, err
			}
			at = before
			continue
		}
		e := h.wrote[at.blob]
		if e == nil {
			break
		}
		before, older := e.before(at.line)
		if !older {
			return origin{e, at.line}, nil
		}
		at = before
	}
	return origin{}, nil
}

// locate returns the hunk that adds a line, or else the line's number before the hunks.
func locate(hunks []hunk, line int) (adding *hunk, old int) {
	i := sort.Search(len(hunks), func(i int) bool { return hunks[i].new > line }) - 1
	if i < 0 {
		return nil, line
	}
	k := &hunks[i]
	if past := line - k.new - len(k.added); past >= 0 {
		return nil, k.old + len(k.removed) + past
	}
	return k, 0
}

// before returns where a line was before the edit, unless the edit wrote it.
func (e *edit) before(line int) (at place, older bool) {
	k, old := locate(e.hunks, line)
	if k == nil {
		return place{e.old, old}, true
	}
	offset := line - k.new
	if same := slices.Index(k.removed, k.added[offset]); same >= 0 && k.added[offset] != 0 {
		return place{e.old, k.old + same}, true
	}
	if k.cosmetic && len(k.removed) > 0 {
		return place{e.old, k.old + offset*len(k.removed)/len(k.added)}, true
	}
	return e.commit.movedFrom(k.added[offset], e)
}

// movedFrom returns where the commit removes a line that an edit of it adds,
// by preference in the same file.
func (c *commit) movedFrom(line fingerprint, to *edit) (from place, moved bool) {
	if c.removed == nil {
		c.removed = map[fingerprint][]place{}
		for _, e := range c.edits {
			for _, k := range e.hunks {
				for i, p := range k.removed {
					c.removed[p] = append(c.removed[p], place{e.old, k.old + i})
				}
			}
		}
	}
	places := c.removed[line]
	if line == 0 || len(places) == 0 {
		return place{}, false
	}
	return places[max(slices.IndexFunc(places, func(p place) bool { return p.blob == to.old }), 0)], true
}

// beforeMerge returns where the first parent that has a merged line has it. That
// is nowhere if the merge wrote the line.
func (h *history) beforeMerge(at place, parents []gitops.Hash) (place, error) {
	for _, parent := range parents {
		pair := [2]gitops.Hash{parent, at.blob}
		hunks, known := h.mergeHunks[pair]
		if !known {
			var err error
			if hunks, err = h.compare(parent, at.blob); err != nil {
				return place{}, fmt.Errorf("compare the blobs %s and %s: %w", parent, at.blob, err)
			}
			h.mergeHunks[pair] = hunks
		}
		if adding, old := locate(hunks, at.line); adding == nil {
			return place{parent, old}, nil
		}
	}
	return place{}, nil
}

// compare returns where two blobs differ. Its hunks hold no fingerprints but zeros.
func (h *history) compare(from, to gitops.Hash) (hunks []hunk, err error) {
	before, err := h.repo.ReadBlob(from)
	if err != nil {
		return nil, err
	}
	after, err := h.repo.ReadBlob(to)
	if err != nil {
		return nil, err
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff.Diff("a", before, "b", after)))
	if err != nil || len(files) == 0 {
		return nil, err
	}
	for _, fragment := range files[0].TextFragments {
		old, now, open := max(int(fragment.OldPosition), 1), max(int(fragment.NewPosition), 1), false
		for _, line := range fragment.Lines {
			if line.Op != gitdiff.OpContext && !open {
				hunks = append(hunks, hunk{old: old, new: now})
			}
			open = line.Op != gitdiff.OpContext
			switch line.Op {
			case gitdiff.OpDelete:
				hunks[len(hunks)-1].removed = append(hunks[len(hunks)-1].removed, 0)
				old++
			case gitdiff.OpAdd:
				hunks[len(hunks)-1].added = append(hunks[len(hunks)-1].added, 0)
				now++
			default:
				old++
				now++
			}
		}
	}
	return hunks, nil
}
