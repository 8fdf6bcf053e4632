package mine

import (
	"strings"

	"gitbaton/gitops"
)

// wordCounts counts the names, numbers and operators of some code.
type wordCounts map[string]int

// minus returns what b has more than other.
func (b wordCounts) minus(other wordCounts) wordCounts {
	rest := wordCounts{}
	for word, count := range b {
		if count > other[word] {
			rest[word] = count - other[word]
		}
	}
	return rest
}

func (b wordCounts) size() (words int) {
	for _, count := range b {
		words += count
	}
	return words
}

func (b wordCounts) meets(other wordCounts) bool { return b.minus(other).size() < b.size() }

// likeness is Dice's coefficient: 1 for the same words, and 0 for none in common.
func (b wordCounts) likeness(other wordCounts) float64 {
	return 2 * float64(b.size()-b.minus(other).size()) / float64(max(b.size()+other.size(), 1))
}

// fixedLine is a line that a fix changes, with the words that its hunk takes out and puts in.
type fixedLine struct {
	at         place
	taken, put wordCounts
}

// undoes reports whether the fix takes out a word that an edit brought, or puts back one that it dropped.
func (m fixedLine) undoes(dropped, brought wordCounts) bool {
	return brought.meets(m.taken) || dropped.meets(m.put)
}

// blamePastTouches is blame that also passes over the edits which only touched
// the line, which are those that the fix does not undo.
func (h *history) blamePastTouches(m fixedLine) (origin, error) {
	const mostTouches = 10
	at := m.at
	for range mostTouches {
		o, err := h.blame(at)
		if err != nil || o.edit == nil {
			return o, err
		}
		earlier, now, before, err := h.earlierForm(o)
		if err != nil || before == nil {
			return o, err
		}
		// The hunk counts too, since words may only have moved to the next line.
		k, _ := locate(o.edit.hunks, o.line)
		dropped, brought, err := h.wordsChanged(o.edit, *k)
		if err != nil || m.undoes(before.minus(now), now.minus(before)) && m.undoes(dropped, brought) {
			return o, err
		}
		if len(m.taken) == 0 {
			break // any of the line's authors may have called for what the fix adds
		}
		at = earlier
	}
	return origin{}, nil
}

// earlierForm returns the line that an origin's hunk turned into its line, with
// the words of both. before is nil if the line is new.
func (h *history) earlierForm(o origin) (at place, now, before wordCounts, err error) {
	k, _ := locate(o.edit.hunks, o.line)
	if len(k.removed) == 0 {
		return at, nil, nil, nil
	}
	language := languageOf(o.edit.path)
	written, err := h.lines(o.edit.new, o.line, 1)
	if err != nil {
		return at, nil, nil, err
	}
	removed, err := h.lines(o.edit.old, k.old, len(k.removed))
	now = language.words(written)
	best := 0.5 // with less in common, it is another line
	for i := range removed {
		if words := language.words(removed[i : i+1]); words.likeness(now) >= best {
			at, before, best = place{o.edit.old, k.old + i}, words, words.likeness(now)
		}
	}
	return at, now, before, err
}

// lines returns so many lines of a blob.
func (h *history) lines(blob gitops.Hash, first, count int) ([]string, error) {
	if count == 0 {
		return nil, nil
	}
	text, err := h.repo.ReadBlob(blob)
	all := strings.Split(string(text), "\n")
	return all[min(first-1, len(all)):min(first-1+count, len(all))], err
}
