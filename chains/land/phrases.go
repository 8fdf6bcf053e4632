package land

import (
	"bytes"
	"index/suffixarray"
	"unicode"
	"unicode/utf8"
)

// A quotation is whole words that fill phraseLength bytes, about five in English,
// or all of a shorter line. Less than shortestLine matches by chance.
const (
	phraseLength = 24
	shortestLine = 10
)

// phrases is a text that is searched by its words, whatever their case,
// the punctuation and the line breaks.
type phrases struct{ index *suffixarray.Index }

func phrasesOf(text string) phrases { return phrases{suffixarray.New(wordsOf(text))} }

// names reports whether the text has the words of a path.
func (p phrases) names(path string) bool {
	words := wordsOf(path)
	return len(words) > 1 && p.has(words)
}

// quotes reports whether the text quotes from a line.
func (p phrases) quotes(line string) bool {
	const margins = len("  ")
	words := wordsOf(line)
	if len(words) < phraseLength+margins {
		return len(words) >= shortestLine+margins && p.has(words)
	}
	for len(words) >= phraseLength+margins {
		end := phraseLength + 1 + bytes.IndexByte(words[phraseLength+1:], ' ')
		if p.has(words[:end+1]) {
			return true
		}
		words = words[1+bytes.IndexByte(words[1:], ' '):]
	}
	return false
}

func (p phrases) has(words []byte) bool { return len(p.index.Lookup(words, 1)) > 0 }

// wordsOf returns a text's words in lower case, with one space before, between and after them.
func wordsOf(text string) []byte {
	words := append(make([]byte, 0, len(text)+2), ' ')
	endWord := func() {
		if words[len(words)-1] != ' ' {
			words = append(words, ' ')
		}
	}
	for _, r := range text {
		switch {
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai):
			// These are written without spaces, so a quotation can start at any letter.
			endWord()
			words = append(utf8.AppendRune(words, r), ' ')
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			words = utf8.AppendRune(words, unicode.ToLower(r))
		default:
			endWord()
		}
	}
	endWord()
	return words
}
