package tools

import (
	"fmt"
	"strings"
)

// maxResult bounds the bytes of one tool result, as in Pi.
const maxResult = 50 << 10

// listing gathers the lines of a result, up to a count and up to maxResult.
type listing struct {
	text         strings.Builder
	count, limit int
	cut          bool
}

func newListing(limit, usual int) *listing {
	if limit <= 0 {
		limit = usual
	}
	return &listing{limit: limit}
}

// add appends a line that counts, and reports whether there was room.
func (l *listing) add(line string) bool {
	l.cut = l.cut || l.count == l.limit
	if l.note(line) {
		l.count++
	}
	return !l.cut
}

// note appends a line that does not count towards the limit.
func (l *listing) note(line string) bool {
	l.cut = l.cut || l.text.Len()+len(line) > maxResult
	if !l.cut {
		l.text.WriteString(line)
		l.text.WriteByte('\n')
	}
	return !l.cut
}

// result is the lines, with the advice if some were left out.
func (l *listing) result(things, advice string) string {
	switch {
	case l.cut:
		return fmt.Sprintf("%s[Cut after %d %s; %s]", l.text.String(), l.count, things, advice)
	case l.count == 0:
		return "No " + things
	}
	return strings.TrimSuffix(l.text.String(), "\n")
}

// clip shortens text to about size bytes of valid UTF-8. Keys must be masked
// first: half of one is no longer recognised.
func clip(text string, size int) string {
	if len(text) > size {
		return strings.ToValidUTF8(text[:size], "") + "… [cut]"
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
