package cite

import (
	"slices"
	"strings"
	"unicode"

	"gitbaton/agents/source"
	"gitbaton/agents/tools/textfile"
)

const (
	// reach is how far a range grows each way to take in the rest of its
	// declaration, and margin how far where that is further off.
	reach, margin = 60, 8
	// lineCost is about what a line's number and end add to it.
	lineCost = 8
	// importsWithin is how far into a file its imports are looked for.
	importsWithin = 100
)

// Excerpt is the chosen lines of one file.
type Excerpt struct {
	lines []string
	shown []bool
}

// NewExcerpt returns an excerpt of text with no line chosen.
func NewExcerpt(text string) *Excerpt {
	lines := strings.Split(strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n"), "\n")
	return &Excerpt{lines: lines, shown: make([]bool, len(lines))}
}

// All returns the range of the whole file.
func (e *Excerpt) All() Range { return Range{1, len(e.lines)} }

// Empty reports whether no line is chosen.
func (e *Excerpt) Empty() bool { return !slices.Contains(e.shown, true) }

// Line returns one line of the file, or "" if it has no such line.
func (e *Excerpt) Line(number int) string {
	if number < 1 || number > len(e.lines) {
		return ""
	}
	return e.lines[number-1]
}

// Add chooses the lines of r that exist, if they take no more than room bytes.
// It returns the room that is left.
func (e *Excerpt) Add(r Range, room int) int {
	left, last := room, min(r.Last, len(e.lines))
	for i := r.First - 1; i < last && left >= 0; i++ {
		if !e.shown[i] {
			left -= len(e.lines[i]) + lineCost
		}
	}
	if left < 0 {
		return room
	}
	for i := r.First - 1; i < last; i++ {
		e.shown[i] = true
	}
	return left
}

// Around widens r to the declarations that it lies in, with their comments.
// As in git's hunk headers, one starts at a line that is not indented.
func (e *Excerpt) Around(r Range) Range {
	if r.First > len(e.lines) {
		return r
	}
	first, last := r.First-1, min(r.Last, len(e.lines))-1
	wide := Range{max(r.First-margin, 1), r.Last + margin}
	for i := first; i >= 0 && i >= first-reach; i-- {
		if e.startsDeclaration(i) {
			wide.First = i + 1
			break
		}
	}
	for i := last + 1; i <= len(e.lines) && i <= last+reach; i++ {
		if i == len(e.lines) || e.startsDeclaration(i) {
			wide.Last = i
			break
		}
	}
	return wide
}

func (e *Excerpt) startsDeclaration(i int) bool {
	line := e.lines[i]
	opens := line != "" && !unicode.IsSpace(rune(line[0])) && !strings.ContainsRune("})]", rune(line[0]))
	return opens && (i == 0 || strings.TrimSpace(e.lines[i-1]) == "")
}

var importLine = source.Pattern(`^(?:package|import|from \S+ import|use|using|require|#include)\b|^(?:const|let|var) .*\brequire\(`)

// Imports returns the lines that hold the file's imports, which new code
// often has to add to.
func (e *Excerpt) Imports() (r Range, found bool) {
	open := false
	for i, line := range e.lines[:min(len(e.lines), importsWithin)] {
		if strings.HasPrefix(line, "```") { // what follows is an example in a document
			break
		}
		if !open && !importLine().MatchString(line) {
			continue
		}
		if !found {
			r.First, found = i+1, true
		}
		r.Last = i + 1
		open = strings.HasSuffix(line, "(") || strings.HasSuffix(line, "{") || open && !strings.ContainsAny(line, ")}")
	}
	return r, found
}

// String gives the chosen lines with their numbers, and marks each gap.
func (e *Excerpt) String() string {
	var text strings.Builder
	for i, line := range e.lines {
		switch {
		case e.shown[i]:
			text.WriteString(textfile.Numbered(i+1, line) + "\n")
		case i > 0 && e.shown[i-1]:
			text.WriteString("…\n")
		}
	}
	return strings.TrimSuffix(text.String(), "\n")
}
