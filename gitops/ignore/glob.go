package ignore

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// special holds the characters that do not stand for themselves in a glob.
const special = `\*?[{`

// compileGlob turns a glob for a whole path into a regular expression, which
// matches in linear time however many stars there are.
func compileGlob(glob string) (*regexp.Regexp, error) {
	t := translator{glob: glob}
	choices, err := t.sequence(false)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(bytesAsRunes(`(?s)\A` + choices[0] + `\z`))
}

// bytesAsRunes makes a regular expression see bytes, as git does: a path need not be UTF-8.
func bytesAsRunes(text string) string {
	runes := make([]rune, len(text))
	for i := range runes {
		runes[i] = rune(text[i])
	}
	return string(runes)
}

// translator reads a glob from left to right.
type translator struct {
	glob string
	at   int
}

// take steps over text if it comes next.
func (t *translator) take(text string) bool {
	found := strings.HasPrefix(t.glob[t.at:], text)
	if found {
		t.at += len(text)
	}
	return found
}

func (t *translator) ended() bool { return t.at == len(t.glob) }

// sequence translates the rest of the glob or, in braces, each choice up to the closing one.
func (t *translator) sequence(inBraces bool) (choices []string, err error) {
	var choice strings.Builder
	for !t.ended() {
		switch {
		case inBraces && t.take("}"):
			return append(choices, choice.String()), nil
		case inBraces && t.take(","):
			choices = append(choices, choice.String())
			choice.Reset()
		default:
			piece, err := t.piece(inBraces)
			if err != nil {
				return nil, err
			}
			choice.WriteString(piece)
		}
	}
	if inBraces {
		return nil, errors.New("a { is not closed")
	}
	return []string{choice.String()}, nil
}

func (t *translator) piece(inBraces bool) (string, error) {
	switch {
	case t.take("?"):
		return `[^/]`, nil
	case t.take("*"):
		return t.stars(inBraces), nil
	case t.take("["):
		return t.class()
	case t.take("{"):
		choices, err := t.sequence(true)
		if len(choices) == 1 { // as in a shell, braces without a comma are text
			return `\{` + choices[0] + `\}`, nil
		}
		return "(?:" + strings.Join(choices, "|") + ")", err
	}
	c, err := t.character()
	return quote(c), err
}

// stars translates a run of them. Two or more cross folders if they are a whole name.
func (t *translator) stars(inBraces bool) string {
	start := t.at - 1
	t.at = len(t.glob) - len(strings.TrimLeft(t.glob[start:], "*"))
	endsName := func(i int) bool {
		return i < 0 || i == len(t.glob) || t.glob[i] == '/' || inBraces && strings.IndexByte("{,}", t.glob[i]) >= 0
	}
	switch {
	case t.at-start == 1 || !endsName(start-1) || !endsName(t.at):
		return `[^/]*`
	case t.take("/"):
		return `(?:.*/)?`
	}
	return `.*`
}

// character reads one character, which a backslash may quote.
func (t *translator) character() (byte, error) {
	if t.take(`\`) && t.ended() {
		return 0, errors.New("it ends with a backslash")
	}
	t.at++
	return t.glob[t.at-1], nil
}

func quote(c byte) string { return fmt.Sprintf(`\x%02x`, c) }

// class translates what follows "[". No class matches a slash.
func (t *translator) class() (string, error) {
	negated := t.take("!") || t.take("^")
	var members [256]bool
	for start := t.at; t.at == start || !t.take("]"); {
		if t.ended() {
			return "", errors.New("a [ is not closed")
		}
		if err := t.classItem(&members); err != nil {
			return "", err
		}
	}
	others := "[^/"
	for c, member := range members {
		if member == negated {
			others += quote(byte(c))
		}
	}
	return others + "]", nil
}

// classItem adds a character, a range or a named class such as [:digit:] to members.
func (t *translator) classItem(members *[256]bool) error {
	item, _, closed := strings.Cut(t.glob[t.at:], "]")
	if closed && len(item) > len("[:") && strings.HasPrefix(item, "[:") && strings.HasSuffix(item, ":") {
		t.at += len(item + "]")
		named, err := regexp.Compile("[" + item + "]]")
		if err != nil {
			return fmt.Errorf("%s] is not a class of characters", item)
		}
		for c := range members {
			members[c] = members[c] || named.MatchString(string(rune(c)))
		}
		return nil
	}
	first, err := t.character()
	last := first
	if rest := t.glob[t.at:]; len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
		t.at++
		last, err = t.character()
	}
	for c := int(first); c <= int(max(first, last)); c++ {
		members[c] = true
	}
	return err
}
