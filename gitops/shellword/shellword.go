// Package shellword writes text into commands, for a shell to run or a user to paste.
package shellword

import (
	"strings"
	"unicode"
)

// Quote returns text as one argument of a POSIX shell's command, in quotes if it needs them.
func Quote(text string) string {
	// A tilde means a home only at the start of a word, or after ":" or "=", which are quoted.
	if text != "" && text[0] != '~' && !strings.ContainsFunc(text, needsQuotes) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("%+,-./@_~", r)
}
