// Package verdict reads the line in which an agent says whether work is ready to land.
package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"gitbaton/agents/source"
)

// Verdict is what an agent says of the code that it leaves.
type Verdict string

// The verdicts. None is that of an answer which gives no verdict.
const (
	None     Verdict = ""
	Ready    Verdict = "ready"
	NotReady Verdict = "not-ready"
)

// ErrAmbiguous is the error of an answer whose verdict can be read in two ways.
var ErrAmbiguous = errors.New("the verdict can be read in two ways")

// Read returns the verdict of texts that together are one answer, without its
// reasoning. What they only quote does not count.
func Read(texts ...string) (Verdict, error) {
	var said []statement
	for _, text := range texts {
		said = append(said, statements(text)...)
	}
	var first, other statement
	for _, s := range said {
		switch {
		case s.unclear:
			return None, fmt.Errorf("%w: it says %q", ErrAmbiguous, s.brief())
		case s.approves:
		case s.verdict == None:
			other = s
		case first.verdict == None:
			first = s
		case first.verdict != s.verdict:
			return None, contradiction(first, s)
		}
	}
	// Words that are neither verdict may mean "not ready".
	if first.verdict == Ready && other.line != "" {
		return None, contradiction(first, other)
	}
	return first.verdict, nil
}

func contradiction(a, b statement) error {
	return fmt.Errorf("%w: it says both %q and %q", ErrAmbiguous, a.brief(), b.brief())
}

// statement is one place where an answer gives a verdict, or seems to.
type statement struct {
	line              string
	verdict           Verdict
	unclear, approves bool
}

func (s statement) brief() string {
	const longest = 120
	return strings.ToValidUTF8(s.line[:min(len(s.line), longest)], "")
}

var (
	// label matches up to the verdict's words, in a line without its marks: at
	// the start, perhaps as a heading or an item, or after a sentence.
	label = source.Pattern(`^(?:[^\pL"'“‘«</+]*|[^"“]*?[.!] )(?:(?:my|the|final|overall|review|new|updated|revised) )*` +
		`verdict(?: \([^)]*\))?(?: is\b| ?[:：=|—–-]|$)[^\pL"'“‘]*`)

	notReady = source.Pattern(`^(?:not(?: yet| quite)?[ -]?ready|unready|changes (?:needed|required|requested)|needs (?:changes|work)|request changes)\b`)
	// rejection is a "no" in other words than those that reviewers are asked for.
	rejection = source.Pattern(`^(?:(?:reject|block|fail)(?:ed)?|no(?:[ -]go)?)(?:$|[.!,:;]| [—–(-])|` +
		`^(?:not (?:approved|acceptable|mergeable)|(?:do not|don't|cannot|can't) (?:merge|land|ship|approve)|needs (?:fixes|revision|rework|more work))\b`)
	// ready may name what the work is ready for.
	ready = source.Pattern(`^ready(?: (?:to|for)(?: be)? (?:land|merg|ship)\pL*)?`)
	// reason is how the rest of a line may follow "ready".
	reason = source.Pattern(`^(?:$| ?[^\pL\pN ?/-]| -| ?--| because\b| since\b)`)
	// hedge makes that rest a condition, or takes "ready" back.
	hedge = source.Pattern(`^\PL*(?:(?:not|no|false)\PL*$|(?:not yet|or|but|if|once|when|after|until|with|only|except)\b)|` +
		`\b(?:not|isn't|un|never)[ -]?(?:yet )?ready\b|\b(?:unless|provided that|pending|assuming|subject to|as long as|as soon as)\b|[❌✗✘]`)
	// alternative follows "not ready" in a line that only repeats the choice.
	alternative = source.Pattern(`^ ?(?:[/|]|or\b) ?(?:verdict: )?ready\b`)
	// namesReady is "ready" among the first words, or its denial anywhere.
	namesReady = source.Pattern(`^(?:[\pL']+[ -]){0,3}ready\b|\b(?:not|isn't)[ -](?:yet )?ready\b`)
	// approval is no verdict of ours, but does not contradict "ready".
	approval = source.Pattern(`^(?:approved?|lgtm)(?:$|[.!]| [—–-])`)
	// marks are emphasis, and what a model has struck out.
	marks = source.Pattern(`~~.*?~~|</?(?:b|strong|em|i)>|[*` + "`" + `]`)
)

// statements finds the verdicts in a text's own words.
func statements(text string) (found []statement) {
	heading := false // the line before was the label alone
	for _, line := range ownLines(text) {
		words := plainWords(line)
		place := findLabel(words)
		switch {
		case place != nil && place[1] == len(words):
			heading = true
			continue
		case place != nil:
			found = append(found, classify(line, words[place[1]:]))
		case heading:
			// Prose under a heading is no verdict, unless it starts as one.
			words = strings.TrimLeftFunc(words, func(r rune) bool { return r < 'a' || r > 'z' })
			if s := classify(line, words); s.verdict != None || strings.HasPrefix(words, "ready") {
				found = append(found, s)
			}
		}
		heading = false
	}
	return found
}

// findLabel returns where label matches, and spares most lines the pattern.
func findLabel(words string) []int {
	if !strings.Contains(words, "verdict") {
		return nil
	}
	return label().FindStringIndex(words)
}

// plainWords returns a line in lower case, without marks, and with single spaces.
func plainWords(line string) string {
	line = strings.ToLower(line)
	if strings.ContainsAny(line, "~<*`") {
		line = marks().ReplaceAllString(line, "")
	}
	return strings.Join(strings.Fields(plainSigns.Replace(line)), " ")
}

var plainSigns = strings.NewReplacer("_", " ", "‑", "-", "’", "'")

// classify reads the words that follow the label.
func classify(line, words string) statement {
	s := statement{line: line}
	no, yes := cmp.Or(notReady().FindString(words), rejection().FindString(words)), ready().FindString(words)
	switch {
	case no != "" && !alternative().MatchString(words[len(no):]):
		s.verdict = NotReady
	case yes != "" && reason().MatchString(words[len(yes):]) && !hedge().MatchString(words[len(yes):]):
		s.verdict = Ready
	default:
		s.unclear, s.approves = namesReady().MatchString(words), approval().MatchString(words)
	}
	return s
}

// ownLines returns the lines of a text that are not blank, quoted or code.
func ownLines(text string) (lines []string) {
	var (
		fence      string   // the marker of the open fence
		fenced     []string // the lines since it opened
		afterBlank = true   // only then is an indented line code
	)
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		marker, info := source.CutFence(trimmed)
		indented := afterBlank && (strings.HasPrefix(line, "    ") || line[0] == '\t')
		switch {
		case fence != "" && info == "" && strings.HasPrefix(marker, fence):
			fence, fenced = "", nil
		case fence != "":
			fenced = append(fenced, trimmed)
		case marker != "":
			fence = marker
		case trimmed != "" && !indented && trimmed[0] != '>':
			lines = append(lines, trimmed)
		}
		afterBlank = indented || trimmed == ""
	}
	// A fence that is never closed may hide the real verdict. It can say no, and never yes.
	for _, line := range fenced {
		words := plainWords(line)
		if place := findLabel(words); place != nil && notReady().MatchString(words[place[1]:]) {
			lines = append(lines, line)
		}
	}
	return lines
}
