// Package cite finds the places and names in the code that a text refers to, and quotes them.
package cite

import (
	"strconv"
	"strings"

	"gitbaton/agents/source"
)

// Range is lines of a file, counted from 1.
type Range struct{ First, Last int }

// Citation is a file that a text names, and the lines if it gives any.
type Citation struct {
	Path  string
	Lines Range
}

const (
	rangePattern = `L?\d{1,7}(?:[ \t]?(?:-|–|—|\.\.|to )[ \t]?L?\d{1,7})?`
	listPattern  = rangePattern + "(?:`?(?:,? and |, ?)`?:?" + rangePattern + ")*"
)

var (
	// token matches numbers that are marked as lines, or else a word.
	token = source.Pattern(`(?::|#L|\b[Ll]ines? )(` + listPattern + `)(?::\d+)?` +
		"|[(`](" + listPattern + ")[)`]" +
		`|\bat (\d{1,7}-\d{1,7})` +
		`|[\pL\pN_@+.][\pL\pN_@+./-]*`)
	oneRange = source.Pattern(rangePattern)
	number   = source.Pattern(`\d+`)
)

// Find returns the citations of a text in order. resolve gives the path of the
// file that a word names, or "". Lines belong to the file last named in their
// paragraph or list item: `a.go:1-5, 9`, a.go#L3, "`a.go` lines 3 to 7", "a.go, and `:20` (31)".
func Find(text string, resolve func(word string) string) (found []Citation) {
	file := ""
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, " ") || strings.TrimSpace(line) == "" {
			file = ""
		}
		previous, end := "", -1
		for _, at := range token().FindAllStringSubmatchIndex(line, -1) {
			word := line[at[0]:at[1]]
			attached := at[0] == end
			end = at[1]
			numbers := max(at[2], at[4], at[6])
			if numbers < 0 {
				previous = resolveWord(word, resolve)
				if previous != "" {
					file = previous
					found = append(found, Citation{Path: file})
				}
				continue
			}
			// These follow another word, as in host:8080, f(3) or a path that does not exist.
			if attached && previous == "" {
				if word[0] == ':' {
					file = ""
				}
				continue
			}
			previous = ""
			for _, lines := range rangesIn(line[numbers:max(at[3], at[5], at[7])]) {
				if file != "" {
					found = append(found, Citation{file, lines})
				}
			}
		}
	}
	return found
}

func resolveWord(word string, resolve func(string) string) string {
	word = strings.TrimRight(word, ".-")
	if !strings.ContainsAny(word, "./") && !strings.HasSuffix(word, "file") { // Makefile and its kind have no ending
		return ""
	}
	return resolve(word)
}

func rangesIn(list string) (ranges []Range) {
	for _, text := range oneRange().FindAllString(list, -1) {
		numbers := number().FindAllString(text, -1)
		first, _ := strconv.Atoi(numbers[0]) // the pattern allows only a few digits
		last, _ := strconv.Atoi(numbers[len(numbers)-1])
		if first > 0 {
			ranges = append(ranges, Range{first, max(first, last)})
		}
	}
	return ranges
}
