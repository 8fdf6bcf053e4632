package ui

import (
	"html"
	"regexp"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// A host limits the length of a pull request's description.
const (
	longestQuote  = 6000
	longestQuotes = 30000
	mostRows      = 50
)

// ReportMarkdown returns a run as the description of a pull request. What
// agents wrote is escaped or fenced, so it embeds, links and mentions nothing.
func ReportMarkdown(d audit.Report) ([]byte, error) {
	room := longestQuotes
	quote := func(text string) string {
		text = strings.Trim(text, "\r\n")
		if limit := min(room, longestQuote); len(text) > limit {
			text = strings.ToValidUTF8(text[:limit], "") + "\n[cut: git baton show " + d.ID.Short() + " has the rest]"
		}
		room = max(0, room-len(text))
		return fenced(text)
	}
	t, err := template.New("request.md").Funcs(reportFuncs()).Funcs(template.FuncMap{
		"quote": quote, "text": markdownText, "paragraphs": markdownParagraphs, "shown": func(i int) bool { return i < mostRows },
		"rest": func(n int) int { return max(0, n-mostRows) },
		"tag":  func(text string) string { return html.EscapeString(gitops.OneLine(text)) },
	}).ParseFS(reportFiles, "report/request.md")
	if err != nil {
		return nil, err
	}
	return fill(t.Execute, d)
}

// fenced puts text in a code block that nothing in it can close.
func fenced(text string) string {
	longest := 2
	for ticks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(ticks))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + text + "\n" + fence
}

// markdownParagraphs makes prose of a commit's body. Its lists and code spans
// stay, and its lines are joined, since hosts show every break.
func markdownParagraphs(body string) string {
	item := regexp.MustCompile(`^([-*]|\d{1,3}\.) `)
	var blocks []string
	open, previous := false, ""
	for line := range strings.Lines(body[:min(len(body), longestQuote)]) {
		switch line = gitops.OneLine(strings.ToValidUTF8(line, "")); {
		case line == "":
			blocks, open = append(blocks, ""), false
		case open && item.MatchString(blocks[len(blocks)-1]) && startsAnew(previous, line):
			blocks[len(blocks)-1] += ": " + line
		case open && !item.MatchString(line):
			blocks[len(blocks)-1] += " " + line
		default:
			blocks, open = append(blocks, line), true
		}
		previous = line
	}
	for i, block := range blocks {
		bullet := item.FindString(block)
		blocks[i] = bullet + withCodeSpans(block[len(bullet):])
	}
	return strings.TrimSpace(strings.Join(blocks, "\n"))
}

// startsAnew reports whether line begins a sentence after one that has no stop, as a
// body does after its subject, and does not just hold the words that had no room there.
func startsAnew(previous, line string) bool {
	const width = 68
	word, _, _ := strings.Cut(line, " ")
	first, _ := utf8.DecodeRuneInString(line)
	last, _ := utf8.DecodeLastRuneInString(previous)
	return unicode.IsUpper(first) && !strings.ContainsRune(".,:;!?", last) && len(previous)+1+len(word) <= width
}

// withCodeSpans is escaped for all of a line but its code spans, in which nothing has an effect.
func withCodeSpans(line string) string {
	var b strings.Builder
	at := 0
	for _, span := range regexp.MustCompile("(?:^|[ (])(`[^`]+`)").FindAllStringSubmatchIndex(line, -1) {
		b.WriteString(escaped(line[at:span[2]]) + line[span[2]:span[3]])
		at = span[3]
	}
	return b.String() + escaped(line[at:])
}

// markdownText makes one line that means only itself, in a table too.
func markdownText(text string) string {
	const longest = 300
	return escaped(trail.Brief(text, longest))
}

func escaped(line string) string {
	const wordJoiner = "\u2060"
	var b strings.Builder
	for _, r := range line {
		if strings.ContainsRune("\\`*_[]<>|~&$#!", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		// Hosts find mentions and references after they have undone escapes.
		if r == '@' || r == '#' {
			b.WriteString(wordJoiner)
		}
	}
	return strings.NewReplacer("://", ":"+wordJoiner+"//", "www.", "www"+wordJoiner+".").Replace(b.String())
}
