package ui

import (
	"html"
	"strings"
	"text/template"
	"unicode"
	"unicode/utf8"

	"gitbaton/agents/source"
	"gitbaton/chains/audit"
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
func ReportMarkdown(report audit.Report) ([]byte, error) {
	room := longestQuotes
	quote := func(text string) string {
		text = strings.Trim(text, "\r\n")
		if limit := min(room, longestQuote); len(text) > limit {
			text = strings.ToValidUTF8(text[:limit], "") + "\n[cut: git baton show " + report.ID.Short() + " has the rest]"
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
	return fill(t.Execute, report)
}

var listItem = source.Pattern(`^([-*]|\d{1,3}\.) `)

// markdownParagraphs makes prose of a commit's body. Its lists and code spans
// stay, and its lines are joined, since hosts show every break.
func markdownParagraphs(body string) string {
	item := listItem()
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
		blocks[i] = bullet + markdownProse(block[len(bullet):])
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
