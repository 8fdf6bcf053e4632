package diff

import (
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/agents/source"
)

// habits is how a generator writes: the words that it uses, and which forms of line follow
// which. An edit by hand usually departs from them. This guides a reader, and proves nothing.
type habits struct {
	words map[string]bool
	pairs map[[2]string]bool
}

func newHabits() habits { return habits{map[string]bool{}, map[[2]string]bool{}} }

var (
	// varying matches what a generator fills in: strings, numbers, and names that are not plain lower-case words.
	varying = source.Pattern("(?:(?:\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\w*[A-Z0-9_]\\w*)[,\\s]*)+")
	// wordPart matches an escape or a number in hex, or else one of the words that a name is made of.
	wordPart = source.Pattern(`\\x[[:xdigit:]]{2}|\\.|0x[[:xdigit:]]+|([A-Z]?[a-z]{3,})`)
)

// longestOddLine is the longest line that is worth showing. Longer ones are data, or minified.
const longestOddLine = 400

// formOf returns a line without what varies in it.
func formOf(line string) string {
	return strings.Join(strings.Fields(varying().ReplaceAllString(line, "_")), " ")
}

func wordsOf(line string) (words []string) {
	for _, match := range wordPart().FindAllStringSubmatch(line, -1) {
		if match[1] != "" {
			words = append(words, strings.ToLower(match[1]))
		}
	}
	return words
}

func (h habits) learnWords(text []byte) {
	for _, word := range wordsOf(string(text)) {
		h.words[word] = true
	}
}

// learn takes in a text that the generator wrote.
func (h habits) learn(text []byte) {
	previous := ""
	for line := range strings.Lines(string(text)) {
		previous, _ = h.meet(previous, line)
	}
}

// meet takes in a line that follows one of that form. It returns the line's own
// form, and how new it is: 2 for a new word, 1 for a new pair of forms, or else 0.
func (h habits) meet(previous, line string) (form string, novelty int) {
	if len(line) > longestOddLine || strings.TrimSpace(line) == "" {
		return previous, 0
	}
	form = formOf(line)
	if pair := [2]string{previous, form}; !h.pairs[pair] {
		h.pairs[pair], novelty = true, 1
	}
	for _, word := range wordsOf(line) {
		if !h.words[word] {
			h.words[word], novelty = true, 2
		}
	}
	return form, novelty
}

// showOdd shows only the rows that depart from the habits, each with its neighbours,
// the oddest first and in at most spare bytes. It returns the bytes that it took.
func (h habits) showOdd(rows []row, spare int) (taken int) {
	var byNovelty [3][]int
	previous, afterEdit := "", false
	for i, r := range rows {
		rows[i].shown = false
		if !r.New() {
			afterEdit = true
			continue
		}
		form, novelty := h.meet(previous, r.Line.Line)
		if r.Op == gitdiff.OpAdd || afterEdit {
			byNovelty[novelty] = append(byNovelty[novelty], i)
		}
		previous, afterEdit = form, r.Op == gitdiff.OpAdd
	}
	const around, margin = 3, 8
	for _, at := range append(byNovelty[2], byNovelty[1]...) {
		for i := max(at-around, 0); i < min(at+around+1, len(rows)); i++ {
			size := len(rows[i].Line.Line) + margin
			if !rows[i].shown && size <= min(spare-taken, longestOddLine+margin) {
				rows[i].shown, taken = true, taken+size
			}
		}
	}
	return taken
}
