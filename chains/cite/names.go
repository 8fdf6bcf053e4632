package cite

import (
	"slices"
	"strings"

	"gitbaton/agents/source"
)

var (
	identifier = source.Pattern(`[A-Za-z_]\w*`)
	compound   = source.Pattern(`[a-z\d][A-Z]|[A-Za-z\d]_[A-Za-z\d]`)
)

// Names returns the words of a text that look like names in code: those made of
// several words, in backquotes, called, or with a capital inside a sentence.
func Names(text string) (names []string) {
	const shortest, most = 4, 12
	for _, at := range identifier().FindAllStringIndex(text, -1) {
		before, word, after := text[:at[0]], text[at[0]:at[1]], text[at[1]:]
		quoted := strings.HasSuffix(before, "`") && strings.HasPrefix(after, "`")
		capital := word[0] <= 'Z' && word != strings.ToUpper(word) && insideSentence(before)
		isName := compound().MatchString(word) || quoted || capital || strings.HasPrefix(after, "(")
		if isName && len(word) >= shortest && len(names) < most && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names
}

func insideSentence(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before != "" && !strings.ContainsAny(before[len(before)-1:], ".:!?\n-*#")
}
