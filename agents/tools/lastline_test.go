package tools

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzLastLineIsSafeToShow(f *testing.F) {
	for _, seed := range []string{"a\nb c\n", "\x1b]0;title\a10%\r20% ", "-----BEGIN KEY\nabc\n", strings.Repeat("é", 150) + "x \xff "} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := lastLineOf(text, strings.Clone)
		if len(line) > lastLineSize+len("…") || !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("the line is %q", line)
		}
	})
}
