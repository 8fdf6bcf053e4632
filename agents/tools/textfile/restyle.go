package textfile

import (
	"cmp"
	"errors"
	"slices"
	"strings"
)

// lineParts is a line in three. A blank line is all indent.
type lineParts struct{ indent, body, trail string }

func splitLine(line string) lineParts {
	rest := strings.TrimLeft(line, blanks)
	body := strings.TrimRight(rest, blanks)
	return lineParts{line[:len(line)-len(rest)], body, rest[len(body):]}
}

func splitEachLine(text string) (lines []lineParts) {
	for line := range strings.SplitSeq(text, "\n") {
		lines = append(lines, splitLine(line))
	}
	return lines
}

func (l lineParts) String() string { return l.indent + l.body + l.trail }

var errIndentation = errors.New("oldText matches only if its indentation is ignored, and that leaves the indentation of newText in doubt; copy it from here")

// restyle fills in a span that old matches loosely. Its text is fresh, changed
// in the ways in which the file differs from old, so a line that the edit only
// repeats stays as the file has it.
func (f *finder) restyle(s span, old, fresh string) (span, error) {
	olds, news, files := splitEachLine(old), splitEachLine(fresh), splitEachLine(f.text[s.start:s.end])
	// An old text with no indentation may have lost it, or may only start after it.
	lineStart := f.index().starts[lineAt(f.index().starts, s.start)]
	whole := s.start == lineStart && olds[0].body != ""
	if indent := f.text[lineStart:s.start]; !whole && strings.Trim(indent, blanks) == "" && lostIndent(olds, files, indent) {
		s.start, files[0].indent, whole = lineStart, indent, true
	}
	from := 1 // the first line whose indentation is known
	if whole {
		from = 0
	}
	indents := newIndents(olds[from:], files[from:], indentUnit(news[from:]), f.unit())
	quotes := newQuoteStyle(old, f.text[s.start:s.end])

	lines := make([]string, len(news))
	for i, at := range pairLines(olds, news) {
		line := news[i]
		paired := at >= 0
		switch {
		case paired && line.indent == olds[at].indent && (at == 0) == (i == 0):
			line.indent = files[at].indent
		case i == 0 && !whole, line.body == "" && (line.indent == "" || i < len(news)-1):
		default:
			indent, sure := indents.translate(line.indent)
			if !sure {
				return s, errIndentation
			}
			line.indent = indent
		}
		if !paired {
			line.body = quotes.apply("", line.body)
		} else {
			line.body = quotes.change(olds[at].body, line.body, files[at].body)
			if line.trail == olds[at].trail {
				line.trail = files[at].trail
			}
		}
		lines[i] = line.String()
	}
	s.text = strings.Join(lines, "\n")
	return s, nil
}

// lostIndent reports whether a text whose first line lacks its indentation was moved left as a whole.
func lostIndent(olds, files []lineParts, indent string) (moved bool) {
	for i, old := range olds {
		if i == 0 || old.body == "" {
			continue
		}
		if old.indent != "" && len(files[i].indent) <= len(indent) {
			return false
		}
		moved = moved || old.indent != files[i].indent
	}
	return moved && olds[0].body != ""
}

// pairLines returns the old line that each new one repeats or takes the place
// of, or -1 for one that is added. Blank lines pair only with each other.
func pairLines(olds, news []lineParts) []int {
	keyed := func(parts []lineParts) []line {
		lines := make([]line, len(parts))
		for i, part := range parts {
			lines[i].key = part.body
		}
		return lines
	}
	origins, taken := matchLines(keyed(olds), keyed(news)), map[int]bool{}
	for _, at := range origins {
		taken[at] = true
	}
	pairs, next := make([]int, len(news)), 0
	for i := range news {
		at, repeats := origins[i]
		if !repeats {
			at = next
		}
		if !repeats && (taken[at] || (olds[at].body == "") != (news[i].body == "")) {
			pairs[i] = -1
			continue
		}
		pairs[i], taken[at], next = at, true, at+1
	}
	return pairs
}

// indents turns the indentation of an edit into the file's.
type indents struct {
	// known holds what the lines of the old text show; an entry with two values is in doubt.
	known   map[string]string
	doubted map[string]bool
	// editUnit and fileUnit are one level. The first is empty if the edit does not show it.
	editUnit, fileUnit string
	differ             bool
}

// newIndents takes the units from the matched lines, and the given ones if those show none.
func newIndents(olds, files []lineParts, editUnit, fileUnit string) indents {
	in := indents{known: map[string]string{}, doubted: map[string]bool{}}
	in.editUnit, in.fileUnit = cmp.Or(indentUnit(olds), editUnit), cmp.Or(indentUnit(files), fileUnit)
	for i, old := range olds {
		if old.body == "" {
			continue
		}
		indent := files[i].indent
		if earlier, seen := in.known[old.indent]; seen && earlier != indent {
			in.doubted[old.indent] = true
		}
		in.known[old.indent], in.differ = indent, in.differ || indent != old.indent
	}
	return in
}

// translate goes by the nearest indentation that is known, and by levels from there.
func (in indents) translate(indent string) (translated string, sure bool) {
	if !in.differ {
		return indent, true
	}
	if known, found := in.known[indent]; found {
		return known, !in.doubted[indent]
	}
	from := in.nearest(indent)
	to := in.known[from]
	editLevel, fileLevel, tabs := in.levels(from, to)
	deeper := width(indent, editLevel) - width(from, editLevel)
	columns := width(to, fileLevel) + deeper/editLevel*fileLevel + deeper%editLevel
	if len(in.doubted) > 0 || columns < 0 {
		return "", false
	}
	if tabs {
		return strings.Repeat("\t", columns/fileLevel) + strings.Repeat(" ", columns%fileLevel), true
	}
	return strings.Repeat(" ", columns), true
}

// nearest returns the deepest known indentation that is not deeper than this one, or else the least deep.
func (in indents) nearest(indent string) (best string) {
	const anyDeeper = 1 << 20
	least := -1
	for known := range in.known {
		distance := width(indent, usualLevel) - width(known, usualLevel)
		if distance < 0 {
			distance = anyDeeper - distance
		}
		if least < 0 || distance < least || distance == least && known < best {
			best, least = known, distance
		}
	}
	return best
}

// usualLevel is the columns of a tab, and of a level where nothing shows them.
const usualLevel = 4

// levels returns the columns of one level in the edit and in the file, given
// the indentation of one line in both, and whether the file has tabs there.
func (in indents) levels(from, to string) (edit, file int, tabs bool) {
	tabs = strings.HasPrefix(to, "\t") || to == "" && in.fileUnit == "\t"
	edit, file = width(in.editUnit, usualLevel), width(in.fileUnit, usualLevel)
	if n := strings.Count(to, "\t"); edit == 0 && n > 0 && len(from)%n == 0 && len(from)/n >= 2 {
		edit = len(from) / n
	}
	if tabs {
		return cmp.Or(edit, usualLevel), cmp.Or(edit, usualLevel), true
	}
	return cmp.Or(edit, file, usualLevel), cmp.Or(file, edit, usualLevel), false
}

func width(indent string, tab int) int { return len(indent) + strings.Count(indent, "\t")*(tab-1) }

// indentUnit returns the commonest step by which lines go deeper, or "" if none does.
func indentUnit(lines []lineParts) (unit string) {
	steps, previous, begun := map[string]int{}, "", false
	for _, line := range lines {
		if line.body == "" {
			continue
		}
		step, deeper := strings.CutPrefix(line.indent, previous)
		// Other steps align a comment or a continued line.
		if begun && deeper && slices.Contains([]string{"\t", "  ", "   ", "    ", "        "}, step) {
			steps[step]++
			if steps[step] > steps[unit] {
				unit = step
			}
		}
		previous, begun = line.indent, true
	}
	return unit
}
