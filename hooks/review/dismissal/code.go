package dismissal

import (
	"slices"
	"strings"

	"gitbaton/hooks/store"
)

// hiddenPrefix starts a line of [Dismissal.Code] that is given as its digest.
const hiddenPrefix = "sha256:"

// reach is how many lines on each side of the code [Dismissal.Near] describes.
const reach = 2

// text is the lines of a file that are not blank, with their white space folded.
type text struct {
	lines []string
	// numbers has each line's number in the file.
	numbers []int
}

func newText(content string) (t text) {
	for i, line := range strings.Split(content, "\n") {
		if folded := strings.Join(strings.Fields(line), " "); folded != "" {
			t.lines, t.numbers = append(t.lines, folded), append(t.numbers, i+1)
		}
	}
	return t
}

func (t text) digest() string { return store.Digest(t.lines...)[:16] }

// span is the lines of a text from the index start up to end.
type span struct{ start, end int }

func (s span) overlaps(other span) bool { return s.start < other.end && other.start < s.end }

func hide(line string) string { return hiddenPrefix + store.Digest(line)[:16] }

func sameLine(quoted, line string) bool {
	return quoted == line || strings.HasPrefix(quoted, hiddenPrefix) && quoted == hide(line)
}

// places returns where the quoted lines stand, those nearest to a line first.
func (t text) places(quoted []string, line int) (found []span) {
	for i := 0; len(quoted) > 0 && i+len(quoted) <= len(t.lines); i++ {
		if slices.EqualFunc(quoted, t.lines[i:i+len(quoted)], sameLine) {
			found = append(found, span{i, i + len(quoted)})
		}
	}
	distance := func(s span) int { return max(t.numbers[s.start]-line, line-t.numbers[s.start]) }
	slices.SortStableFunc(found, func(a, b span) int { return distance(a) - distance(b) })
	return found
}

// near returns the digests of the lines around a span. Beyond the file's ends they are empty.
func (t text) near(s span) []string {
	digests := make([]string, 2*reach)
	for n := range reach {
		if i := s.start - reach + n; i >= 0 {
			digests[n] = store.Digest(t.lines[i])[:6]
		}
		if i := s.end + n; i < len(t.lines) {
			digests[reach+n] = store.Digest(t.lines[i])[:6]
		}
	}
	return digests
}

// locate finds the one place of a text that the dismissal is about. Code that had
// copies must have all of its old neighbours, or a copy could take its place. In
// another file it must have half of them.
func (d Dismissal) locate(t text, otherFile bool) (best span, found bool) {
	least := 0
	if d.Repeated {
		least = len(d.Near)
	} else if otherFile {
		least = max(len(d.Near)/2, 1)
	}
	for _, place := range t.places(newText(d.Code).lines, d.Line) {
		same := 0
		for i, digest := range t.near(place) {
			if i < len(d.Near) && digest == d.Near[i] {
				same++
			}
		}
		if same >= least {
			best, found, least = place, true, same+1
		}
	}
	return best, found
}
