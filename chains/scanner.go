package chains

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/agents/source"
)

func (p *parser) rest() string           { return p.text[p.at:] }
func (p *parser) done() bool             { return p.at >= len(p.text) }
func (p *parser) sees(token string) bool { return strings.HasPrefix(p.rest(), token) }

// skip passes white space, which includes a backslash before a line end.
func (p *parser) skip() {
	for {
		p.at = len(p.text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
		if !p.sees("\\\n") {
			return
		}
		p.at++
	}
}

// take passes a token and the white space after it, if it comes next.
func (p *parser) take(token string) bool {
	if !p.sees(token) {
		return false
	}
	p.at += len(token)
	p.skip()
	return true
}

// seesWord reports whether the token comes next, as a word of its own.
func (p *parser) seesWord(token string) bool {
	after, ok := strings.CutPrefix(p.rest(), token)
	r, _ := utf8.DecodeRuneInString(after)
	return ok && (after == "" || unicode.IsSpace(r) || strings.HasPrefix(after, "\\\n"))
}

// takeWord is take for a token that is a word of its own.
func (p *parser) takeWord(token string) bool { return p.seesWord(token) && p.take(token) }

// until returns the text before the first place where stop holds.
func (p *parser) until(stop func(r rune) bool) string {
	start := p.at
	for !p.done() {
		r, size := utf8.DecodeRuneInString(p.rest())
		if stop(r) {
			break
		}
		p.at += size
	}
	return p.text[start:p.at]
}

// quotePairs has curly quotes too, which come with text pasted from a document.
var quotePairs = map[rune]string{'"': `"`, '\'': "'", '“': "”", '‘': "’"}

// closingQuote returns the quote that ends the one that comes next, or "".
func (p *parser) closingQuote() string {
	r, _ := utf8.DecodeRuneInString(p.rest())
	return quotePairs[r]
}

// quoted reads the quoted text that comes next, or stays where it is if the
// quote is never closed. A quote before a letter is an apostrophe.
func (p *parser) quoted() (string, bool) {
	quote := p.closingQuote()
	var text strings.Builder
	for i := p.at + len(quote); i < len(p.text); i++ {
		if after, ok := strings.CutPrefix(p.text[i:], quote); ok {
			if r, _ := utf8.DecodeRuneInString(after); quote == `"` || !unicode.IsLetter(r) {
				p.at = i + len(quote)
				return joinLines(text.String()), true
			}
		} else if strings.HasPrefix(p.text[i:], `\`+quote) {
			i++
		} else if strings.HasPrefix(p.text[i:], `\\`) {
			text.WriteByte('\\') // both stay, and neither escapes a quote
			i++
		}
		text.WriteByte(p.text[i])
	}
	return "", false
}

// mustQuoted is quoted where an open quote is an error.
func (p *parser) mustQuoted() string {
	text, ok := p.quoted()
	if !ok {
		p.fail(p.at, "this quote is never closed")
	}
	p.skip()
	return text
}

// bare reads unquoted text up to where stop holds outside quotes and brackets.
func (p *parser) bare(stop func(nested bool) bool) string {
	start, depth, quotes := p.at, 0, true
	for !p.done() && !stop(depth > 0) {
		if quotes && p.closingQuote() != "" && (p.at == start || strings.Contains(" \t\n([{=:,", p.text[p.at-1:p.at])) {
			if _, quotes = p.quoted(); quotes {
				continue
			}
		}
		switch p.text[p.at] {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(0, depth-1)
		}
		p.at++
	}
	return strings.TrimSpace(joinLines(p.text[start:p.at]))
}

func joinLines(text string) string { return strings.ReplaceAll(text, "\\\n", " ") }

func (p *parser) pos(offset int) source.Pos {
	before := p.text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return source.Pos{File: "expression", Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1}
}

// fail records the first syntax error.
func (p *parser) fail(offset int, format string, args ...any) {
	if !p.failed {
		p.problems.Errorf(p.pos(offset), format, args...)
	}
	p.failed, p.at = true, len(p.text)
}

// pointAt returns the line of a place, cut to fit a terminal, over a caret.
func (p *parser) pointAt(pos source.Pos) string {
	const before, after = 50, 25
	text := strings.SplitN(p.text, "\n", pos.Line+1)[pos.Line-1]
	line := []rune(regexp.MustCompile(`\p{Cc}`).ReplaceAllString(text, " "))
	at := pos.Column - 1
	left, right := string(line[max(0, at-before):at]), string(line[at:min(len(line), at+after)])
	if at > before {
		left = "…" + left
	}
	if at+after < len(line) {
		right += "…"
	}
	return fmt.Sprintf("\n  %s%s\n  %s^ column %d", left, right, strings.Repeat(" ", ansi.StringWidth(left)), pos.Column)
}
