package ui

import (
	"cmp"
	"flag"
	"fmt"
	"html"
	"os"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

var redraw = flag.Bool("redraw", false, "write docs/live.svg anew")

// TestPicture holds the README's picture to what the live view draws.
func TestPicture(t *testing.T) {
	const file = "../../docs/live.svg"
	var picture string
	synctest.Test(t, func(*testing.T) { picture = terminalSVG(exampleView()) }) // its clock holds the spinner still
	if *redraw {
		if err := os.WriteFile(file, []byte(picture), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if stored, err := os.ReadFile(file); err != nil || string(stored) != picture {
		t.Errorf("docs/live.svg is not what the live view draws (%v); run `go test ./cmd/ui -run Picture -redraw`", err)
	}
}

// exampleView is a terminal half-way through a chain. Its figures are made up.
func exampleView() []Styled {
	s := &Stream{colour: true}
	var total audit.Usage
	step := func(id chains.StepID, status trail.Status, ms int64, tokens int, title string) audit.StepSummary {
		total.InputTokens += tokens
		return audit.StepSummary{ID: id, Status: status, DurationMs: ms, Usage: audit.Usage{InputTokens: tokens}, Title: title}
	}
	steps := []audit.StepSummary{
		step("1-scout", trail.Done, 8100, 6400, "Find why the receipts are wrong"),
		step("2-planner", trail.Done, 5300, 3100, "Plan the fix"),
		step("3.1-worker", trail.Running, 12800, 9900, "Pad the cents"),
		step("3.2-worker", trail.Running, 12800, 4500, "Fix the discount"),
		step("4-reviewer", trail.Pending, 0, 0, "Review the fix"),
	}
	steps[2].Doing, steps[2].Latest = "bash sh check.sh", "ok $12.05"
	steps[3].Doing = "edit price.sh"
	total.Cost = new(0.067)
	return append([]Styled{
		Sprintf("%s %s", s.Faint("$"), `git baton chain 'scout "Find why the receipts are wrong" -> planner "Plan the fix"`),
		`    -> (worker "Pad the cents" | worker "Fix the discount") -> reviewer "Review the fix"'`,
		runHeading(s, "20270102-chain-71c11c8f"),
		"",
	}, liveBoard(s, steps, total, stopHint, s.room())...)
}

// terminalSVG draws lines as a dark terminal would. Each word is pinned to its
// cells, so the columns hold whatever font the reader has.
func terminalSVG(lines []Styled) string {
	const cell, row, margin = 8.4, 21, 20
	colours := map[string]string{"": "#e6edf3", "2": "#8b949e", "31": "#ff7b72", "32": "#3fb950", "33": "#d29922", "36": "#39c5cf"}
	// A piece is a change of style, or words with single spaces between them, or a gap.
	piece := regexp.MustCompile(`\x1b\[([0-9;]*)m|[^\x1b ]+(?: [^\x1b ]+)*| +`)
	var body strings.Builder
	columns := 0
	for n, line := range lines {
		column, colour := 0, colours[""]
		for _, match := range piece.FindAllStringSubmatch(string(line), -1) {
			text, width := match[0], ansi.StringWidth(match[0])
			switch {
			case width == 0:
				colour = cmp.Or(colours[match[1]], colours[""])
			case text[0] != ' ':
				fmt.Fprintf(&body, `<text x="%.1f" y="%d" textLength="%.1f" fill="%s">%s</text>`+"\n",
					margin+cell*float64(column), margin+row*n+15, cell*float64(width), colour, html.EscapeString(text))
			}
			column += width
		}
		columns = max(columns, column)
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%.0[1]f" height="%[2]d" viewBox="0 0 %.0[1]f %[2]d" role="img" font-size="14" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace">
<title>The live view of a chain of five agents</title>
<rect width="100%%" height="100%%" rx="8" fill="#161b22"/>
%[3]s</svg>
`, 2*margin+cell*float64(columns), 2*margin+row*len(lines), body.String())
}
