package textfile

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// quoteKind is a straight quote and its typographic forms.
type quoteKind struct{ straight, opening, closing string }

var quoteKinds = [...]quoteKind{{"'", "‘", "’"}, {`"`, "“", "”"}}

func (k quoteKind) curlyIn(text string) bool {
	return strings.Contains(text, k.opening) || strings.Contains(text, k.closing)
}

func (k quoteKind) straighten(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, k.opening, k.straight), k.closing, k.straight)
}

// curl makes the straight quotes of a text typographic, given what comes before it on its line.
func (k quoteKind) curl(before, text string) string {
	var out strings.Builder
	for {
		head, rest, found := strings.Cut(text, k.straight)
		out.WriteString(head)
		if !found {
			return out.String()
		}
		before = cmp.Or(head, before)
		last, _ := utf8.DecodeLastRuneInString(before)
		if before == "" || unicode.IsSpace(last) || strings.ContainsRune("([{“‘", last) {
			before = k.opening
		} else {
			before = k.closing
		}
		out.WriteString(before)
		text = rest
	}
}

func straighten(text string) string {
	for _, kind := range quoteKinds {
		text = kind.straighten(text)
	}
	return text
}

// unstraighten returns the offset in text of one in straighten(text).
func unstraighten(text string, offset int) (at int) {
	const curlySize = len("’")
	for offset > 0 {
		// Every typographic quote starts with this byte.
		plain := strings.IndexByte(text[at:at+offset], "’"[0])
		if plain < 0 {
			return at + offset
		}
		at, offset = at+plain, offset-plain-1
		next := text[at:min(at+curlySize, len(text))]
		if slices.ContainsFunc(quoteKinds[:], func(k quoteKind) bool { return k.curlyIn(next) }) {
			at += curlySize
		} else {
			at++
		}
	}
	return at
}

// quoteStyle is how the quotes of an edit's old text differ from the file's.
type quoteStyle struct{ toStraight, toCurly []quoteKind }

// newQuoteStyle converts a kind only where the file has one form of it and the
// edit has the other, since code has both: 'it’s' must keep its straight ones.
func newQuoteStyle(old, file string) (style quoteStyle) {
	for _, kind := range quoteKinds {
		switch {
		case kind.curlyIn(old) && !kind.curlyIn(file):
			style.toStraight = append(style.toStraight, kind)
		case strings.Contains(old, kind.straight) && !strings.Contains(file, kind.straight):
			style.toCurly = append(style.toCurly, kind)
		}
	}
	return style
}

// apply gives new text the file's quotes.
func (s quoteStyle) apply(before, text string) string {
	for _, kind := range s.toStraight {
		text = kind.straighten(text)
	}
	for _, kind := range s.toCurly {
		text = kind.curl(before, text)
	}
	return text
}

// change returns the file's line with the change from old to fresh made in it.
func (s quoteStyle) change(old, fresh, file string) string {
	head, tail := commonEnds(old, fresh)
	from := unstraighten(file, len(straighten(old[:head])))
	to := unstraighten(file, len(straighten(old[:len(old)-tail])))
	return file[:from] + s.apply(file[:from], fresh[head:len(fresh)-tail]) + file[to:]
}

// commonEnds returns how many bytes of whole characters two texts share at their start, and after that at their end.
func commonEnds(a, b string) (head, tail int) {
	for head < len(a) && head < len(b) {
		_, size := utf8.DecodeRuneInString(a[head:])
		if !strings.HasPrefix(b[head:], a[head:head+size]) {
			break
		}
		head += size
	}
	for a, b = a[head:], b[head:]; a != ""; {
		_, size := utf8.DecodeLastRuneInString(a)
		rest, shared := strings.CutSuffix(b, a[len(a)-size:])
		if !shared {
			break
		}
		a, b, tail = a[:len(a)-size], rest, tail+size
	}
	return head, tail
}
