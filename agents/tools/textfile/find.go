package textfile

import (
	"fmt"
	"iter"
	"sort"
	"strings"
	"sync"
)

// blanks are the white space that a loose match ignores at both ends of a line.
const blanks = " \t"

// finder finds what edits replace in one text, which has LF line ends.
type finder struct {
	text string
	// The rest is made only for an edit that has no single exact match.
	index func() lineIndex
	unit  func() string // one level of the text's indentation
}

// lineIndex is a text by line, and in the form in which it is matched loosely.
type lineIndex struct {
	lines  []string
	starts []int
	// folded holds each line's fold, with a newline before the first and after the last.
	folded       string
	foldedStarts []int
}

func newFinder(text string) *finder {
	return &finder{
		text:  text,
		index: sync.OnceValue(func() lineIndex { return indexLines(text) }),
		unit:  sync.OnceValue(func() string { return indentUnit(splitEachLine(text)) }),
	}
}

func indexLines(text string) lineIndex {
	index := lineIndex{lines: strings.Split(text, "\n")}
	var folded strings.Builder
	folded.WriteByte('\n')
	offset := 0
	for _, line := range index.lines {
		index.starts, index.foldedStarts = append(index.starts, offset), append(index.foldedStarts, folded.Len())
		folded.WriteString(fold(line) + "\n")
		offset += len(line) + 1
	}
	index.folded = folded.String()
	return index
}

// fold returns a line without what a loose match ignores.
func fold(line string) string { return straighten(strings.Trim(line, blanks)) }

// lineAt returns the index of the line that holds an offset, given where lines start.
func lineAt(starts []int, offset int) int { return sort.SearchInts(starts, offset+1) - 1 }

// resolve returns what an edit replaces, or why it replaces nothing.
func (f *finder) resolve(edit Edit) ([]span, *Mismatch) {
	if edit.OldText == "" || edit.NewText == nil {
		return nil, &Mismatch{Reason: "it needs newText, and an oldText that is not empty"}
	}
	old, _ := withoutCR(edit.OldText)
	written, _ := withoutCR(*edit.NewText)
	fresh, unnumbered := Unnumber(written, f.text)
	spans, err := f.match(old, fresh, edit.ReplaceAll)
	if numbers, found := numberingOf(old); len(spans) == 0 && err == nil && found {
		old, fresh, unnumbered = numbers.strip(old), numbers.strip(written), true
		spans, err = f.match(old, fresh, edit.ReplaceAll)
		if len(spans) > 0 && !numbers.fits(f.linesOf(spans[0]).First) {
			spans = nil
		}
	}
	switch {
	case len(spans) == 0 && err == nil:
		return nil, f.notFound(old, fresh)
	case len(spans) > 1 && !edit.ReplaceAll:
		return nil, f.mismatch(fmt.Sprintf("oldText matches %d places; add text from around the one that you mean, or set replaceAll", len(spans)), spans)
	case err != nil:
		return nil, f.mismatch(err.Error(), spans)
	}
	for i := range spans {
		spans[i].unnumbered = unnumbered
	}
	return spans, nil
}

// match returns the exact matches of old or, if it has none, the loose ones.
// An error means that fresh cannot be fitted to them.
func (f *finder) match(old, fresh string, all bool) (spans []span, err error) {
	if old == "" { // it was only a line number
		return nil, nil
	}
	for _, at := range occurrences(f.text, old, len(old), all) {
		spans = append(spans, span{start: at, end: at + len(old), text: fresh})
	}
	if len(spans) > 0 || strings.TrimSpace(old) == "" {
		return spans, nil
	}
	spans = f.matchLoosely(old, all)
	if len(spans) > 1 && !all {
		return spans, nil
	}
	for i, s := range spans {
		if spans[i], err = f.restyle(s, old, fresh); err != nil {
			return spans[i : i+1], err
		}
	}
	return spans, nil
}

// occurrences returns where a pattern is, at least stride apart. Unless all
// are to be replaced, one that overlaps the only other counts too.
func occurrences(text, pattern string, stride int, all bool) (offsets []int) {
	for from := 0; from <= len(text); {
		i := strings.Index(text[from:], pattern)
		if i < 0 {
			break
		}
		offsets = append(offsets, from+i)
		from += i + stride
	}
	if len(offsets) == 1 && !all {
		if i := strings.Index(text[offsets[0]+1:], pattern); i >= 0 {
			offsets = append(offsets, offsets[0]+1+i)
		}
	}
	return offsets
}

// matchLoosely finds old whatever its indentation, trailing space and kind of
// quotes. White space at an end of old still has to be at an end of a line.
func (f *finder) matchLoosely(old string, all bool) (spans []span) {
	index, lines := f.index(), strings.Split(old, "\n")
	first, last := splitLine(lines[0]), splitLine(lines[len(lines)-1])
	for i, line := range lines {
		lines[i] = fold(line)
	}
	body := strings.Join(lines, "\n")
	pattern, stride, from, to := body, len(body), 1, len(index.folded)-1
	atStart, atEnd := first.indent != "" && first.body != "", last.trail != ""
	if atStart {
		pattern, stride, from = "\n"+pattern, stride+1, 0
	}
	if atEnd {
		pattern, to = pattern+"\n", to+1
	}
	for _, at := range occurrences(index.folded[from:to], pattern, stride, all) {
		// A match begins at at+from, or after the newline there.
		s := span{start: index.unfold(at + 1), end: index.unfold(at + 1 + len(body)), restyled: true}
		top, bottom := lineAt(index.starts, s.start), lineAt(index.starts, s.end)
		switch {
		case atStart:
			s.start = index.starts[top]
		case lines[0] == "":
			s.start = index.starts[top] + len(index.lines[top])
		}
		switch {
		case atEnd:
			s.end = index.starts[bottom] + len(index.lines[bottom])
		case strings.HasSuffix(old, "\n"):
			s.end = index.starts[bottom]
		}
		spans = append(spans, s)
	}
	return spans
}

// unfold returns the offset in the text of one in its folded form.
func (index lineIndex) unfold(offset int) int {
	at := lineAt(index.foldedStarts, offset)
	line := splitLine(index.lines[at])
	return index.starts[at] + len(line.indent) + unstraighten(line.body, offset-index.foldedStarts[at])
}

func (f *finder) linesOf(s span) Lines {
	starts := f.index().starts
	return Lines{lineAt(starts, s.start) + 1, lineAt(starts, max(s.end-1, s.start)) + 1}
}

func (f *finder) mismatch(reason string, spans []span) *Mismatch {
	m := &Mismatch{Reason: reason}
	for _, s := range spans {
		m.Places = append(m.Places, f.linesOf(s))
	}
	return m
}

func (f *finder) notFound(old, fresh string) *Mismatch {
	// A shorter text may well be there by chance.
	const distinctive = 5
	m := &Mismatch{Reason: "oldText was not found"}
	if strings.Contains(old, unreadable) {
		m.Reason += "; " + unreadable + " stands for bytes that are not UTF-8, so match only the text around it"
	}
	if len(strings.TrimSpace(fresh)) >= distinctive && strings.Count(f.text, fresh) == 1 && !strings.Contains(old, fresh) {
		m.Reason += fmt.Sprintf("; newText is already at line %d", f.linesOf(span{start: strings.Index(f.text, fresh)}).First)
	}
	if lines, found := f.index().nearest(old); found {
		m.Reason, m.Places = m.Reason+"; the nearest text is", []Lines{lines}
	} else {
		m.Reason += "; nothing is like oldText, so read the file again"
	}
	return m
}

// nearest finds the run of lines that shares the most triples of bytes with
// old, in one pass. What a run has besides counts
// for little, since old may be a part of a line.
func (index lineIndex) nearest(old string) (best Lines, found bool) {
	const leastLikeness, extraWeight = 0.3, 0.2
	lines := strings.Split(strings.TrimSpace(old), "\n")
	// lacking counts how often the run lacks each triple of old; it is negative where the run has more.
	lacking, wanted := map[string]int{}, 0
	for _, line := range lines {
		for triple := range triples(line) {
			lacking[triple]++
			wanted++
		}
	}
	shared, size, likeness := 0, 0, leastLikeness
	count := func(line string, step int) {
		for triple := range triples(line) {
			size += step
			if before, isWanted := lacking[triple]; isWanted {
				lacking[triple] -= step
				shared += max(before, 0) - max(before-step, 0)
			}
		}
	}
	for i, line := range index.lines {
		count(line, 1)
		if i >= len(lines) {
			count(index.lines[i-len(lines)], -1)
		}
		if score := float64(shared) / (float64(wanted) + extraWeight*float64(size-shared)); score > likeness {
			best, likeness, found = Lines{max(i+2-len(lines), 1), i + 1}, score, true
		}
	}
	return best, found
}

func triples(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := " " + fold(line) + " "; len(rest) >= 3 && yield(rest[:3]); {
			rest = rest[1:]
		}
	}
}
