package textfile

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"gitbaton/agents/source"
)

// numberMark follows a line's number. Unlike a tab or a colon it is not taken
// for indentation, and hardly any file has it there, so a copy of it can be told.
const numberMark = "│"

// Numbered returns a line, without its end, as models are shown it.
func Numbered(number int, text string) string { return strconv.Itoa(number) + numberMark + text }

var (
	ourNumber = source.Pattern(`(?m)^ *(\d+)` + numberMark)
	// otherNumber is as cat -n, grep -n and other agents' tools write it.
	otherNumber = source.Pattern(`(?m)^ *(\d+)(?:\t|→|[:|] ?)`)
	// footer is the note with which read ends.
	footer = source.Pattern(`(?m)^\[(Lines [\d, -]+ of \d+.*|\d+ lines? in all)\]\n?\z`)
)

// Unnumber returns text that is meant for a file without the line numbers that
// were copied into it from read, and reports whether there were any. They count
// as copied if one stands before a line of the file, or if most lines have one
// and none of the file's does.
func Unnumber(text, file string) (string, bool) {
	if !strings.Contains(text, numberMark) {
		return text, false
	}
	held := map[string]bool{}
	for line := range strings.Lines(file) {
		held[strings.TrimSpace(line)] = true
	}
	var plain strings.Builder
	numbered, others, quotesFile := 0, 0, false
	for line := range strings.Lines(footer().ReplaceAllString(text, "")) {
		rest := strings.TrimPrefix(line, ourNumber().FindString(line))
		if rest != line && !held[strings.TrimSpace(line)] {
			numbered++
			line = rest
			quotesFile = quotesFile || strings.TrimSpace(rest) != "" && held[strings.TrimSpace(rest)]
		} else if strings.TrimSpace(line) != "" {
			others++
		}
		plain.WriteString(line)
	}
	if quotesFile || numbered > 0 && numbered >= others && !ourNumber().MatchString(file) {
		return plain.String(), true
	}
	return text, false
}

// numbering is the line numbers in an old text that was not found with them.
type numbering struct {
	prefix *regexp.Regexp
	// first is the line at which the text must be, or 0 for any. A file may well
	// hold numbers in a form that is not ours, so those must be the true ones.
	first int
}

func numberingOf(old string) (_ numbering, found bool) {
	if ourNumber().MatchString(old) {
		return numbering{prefix: ourNumber()}, true
	}
	prefixes := otherNumber().FindAllStringSubmatch(old, -1)
	if len(prefixes) != strings.Count(strings.TrimSuffix(old, "\n"), "\n")+1 {
		return numbering{}, false
	}
	first, err := strconv.Atoi(prefixes[0][1])
	return numbering{otherNumber(), first}, err == nil && first > 0
}

func (n numbering) strip(text string) string {
	return n.prefix.ReplaceAllString(footer().ReplaceAllString(text, ""), "")
}

func (n numbering) fits(line int) bool { return n.first == 0 || n.first == line }

// WithoutNumber returns a line of a tool's result less the line number that it may start with.
func WithoutNumber(line string) string {
	if start := strings.TrimLeft(line, " "); start == "" || start[0] < '0' || start[0] > '9' {
		return line
	}
	return line[len(cmp.Or(ourNumber().FindString(line), otherNumber().FindString(line))):]
}
