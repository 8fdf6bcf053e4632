// Package commitmsg words the commits of a run: it asks an agent for a message
// in the project's style, reads one from its answer, and describes the change of
// a whole line of runs.
package commitmsg

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Lengths, in characters. A subject of ours stays within width; an agent's own
// may be as long as commitlint allows.
const (
	width          = 72
	longestSubject = 100
	longestBody    = 4000
)

// Message is a commit message without its trailers.
type Message struct{ Subject, Body string }

// String returns the message as git stores it, without the last line's end.
func (m Message) String() string { return strings.TrimSpace(m.Subject + "\n\n" + m.Body) }

// Split undoes String.
func Split(text string) Message {
	subject, body, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return Message{Subject: strings.TrimSpace(subject), Body: strings.Trim(body, "\n")}
}

var (
	// label is what models put before a subject, and what would have a rebase fold the commit away.
	label = source.Pattern(`(?i)^(#+ +|[-*>] +|\**(subject|summary|title|commit message)\**:\** *|(fixup|squash|amend)! *)+`)
	// dropped are fences, rules (git am ends a message at one), and credits, which only a person can give.
	dropped = source.Pattern("(?i)^\\s*(```.*|~~~.*|---+|[a-z-]+-by: .*)$")
	heading = source.Pattern(`^#+ +`)
	bullet  = source.Pattern(`^(\s*)([-*+•]|\d+[.)]) +`)
	// special are the starts of lines that git takes for a comment or a patch.
	special   = source.Pattern(`^(#|--- |diff -|Index: |commit [0-9a-f]{40})`)
	blankRuns = source.Pattern(`\n{3,}`)
)

// parse makes a message of a model's text. It may close only the issues that task names.
func parse(text, task string) Message {
	text = strings.ToValidUTF8(text[:min(len(text), 8*longestBody)], "")
	var lines []string
	for line := range strings.Lines(strings.Map(printable, text)) {
		if line = strings.TrimRightFunc(line, unicode.IsSpace); !dropped().MatchString(line) {
			lines = append(lines, line)
		}
	}
	m := Split(strings.Join(lines, "\n"))
	m.Subject = plainSubject(m.Subject)
	if length(m.Subject) > longestSubject {
		m.Subject, m.Body = shorten(m.Subject), m.Subject+"\n\n"+m.Body
	}
	if runes := []rune(m.Body); len(runes) > longestBody {
		m.Body = string(runes[:longestBody]) + "…"
	}
	m.Body = layOut(m.Body)
	return m.inert(task)
}

// inert is [trail.Inert] of the whole, since a phrase may run on from the subject into the body.
func (m Message) inert(task string) Message {
	subject, body, _ := strings.Cut(trail.Inert(m.Subject+"\n\n"+m.Body, task), "\n\n")
	return Message{Subject: subject, Body: body}
}

// printable drops what would act on a terminal or reorder text.
func printable(r rune) rune {
	if r != '\n' && r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return -1
	}
	return r
}

// plainSubject takes the Markdown and the full stop off a line.
func plainSubject(line string) string {
	line = label().ReplaceAllString(gitops.OneLine(line), "")
	for _, mark := range []string{"**", "`", `"`} {
		if strings.HasPrefix(line, mark) && strings.HasSuffix(line, mark) && strings.Count(line, mark) == 2 {
			line = label().ReplaceAllString(line[len(mark):len(line)-len(mark)], "")
		}
	}
	return strings.TrimRight(strings.TrimLeft(line, "# "), ".: ")
}

// shorten fits a subject to width, at the end of a clause if there is one.
func shorten(subject string) string {
	if length(subject) <= width {
		return subject
	}
	const shortestClause = 20
	start := string([]rune(subject)[:width-1])
	for _, end := range []string{". ", "; ", ", so ", " so that ", " — ", " (", ", "} {
		if at := strings.LastIndex(start, end); at >= shortestClause {
			return strings.TrimSpace(start[:at])
		}
	}
	if at := strings.LastIndex(start, " "); at >= shortestClause {
		start = start[:at]
	}
	return start + "…"
}

// layOut wraps a body's long lines, and leaves indented code as it is.
func layOut(body string) string {
	var lines []string
	for line := range strings.SplitSeq(body, "\n") {
		line = heading().ReplaceAllString(line, "")
		marker := bullet().FindString(line)
		switch {
		case marker != "":
			dash := strings.NewReplacer("*", "-", "+", "-", "•", "-").Replace(marker)
			lines = append(lines, wrap(line[len(marker):], dash, strings.Repeat(" ", len(dash)))...)
		case strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t"):
			lines = append(lines, line)
		default:
			indent := line[:len(line)-len(strings.TrimLeft(line, " "))]
			lines = append(lines, wrap(line[len(indent):], indent, indent)...)
		}
	}
	for i, line := range lines {
		if special().MatchString(line) || strings.HasPrefix(line, "* ") || strings.HasPrefix(line, "---") {
			lines[i] = " " + line
		}
	}
	return strings.Trim(blankRuns().ReplaceAllString(strings.Join(lines, "\n"), "\n\n"), "\n")
}

// wrap breaks text into lines that begin with first, and then with rest. Text
// that its writer has wrapped a little wider stays whole, or it would turn ragged.
func wrap(text, first, rest string) (lines []string) {
	const tolerated = 80
	if length(first+text) <= tolerated {
		return []string{strings.TrimRight(first+text, " ")}
	}
	words := strings.Fields(text)
	line := first
	for i, word := range words {
		switch {
		case i == 0:
			line += word
		case length(line)+1+length(word) > width:
			lines, line = append(lines, line), rest+word
		default:
			line += " " + word
		}
	}
	return append(lines, line)
}

func length(text string) int { return utf8.RuneCountInString(text) }
