package ui

import (
	"html"
	"strings"
	"text/template"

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
		"quote": quote, "text": markdownText, "shown": func(i int) bool { return i < mostRows },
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

// markdownText makes one line that means only itself, in a table too.
func markdownText(text string) string {
	const longest, wordJoiner = 300, "\u2060"
	var b strings.Builder
	for _, r := range trail.Brief(text, longest) {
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
