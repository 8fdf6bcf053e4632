package ui

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

func TestBoardOfALargeFanOut(t *testing.T) {
	steps := make([]audit.StepSummary, 1000)
	for i := range steps {
		steps[i] = audit.StepSummary{ID: chains.StepID(fmt.Sprintf("2.%d-worker", i+1)), Status: trail.Done, Title: strings.Repeat("检查\n\x1b[2J", 30)}
		if i >= 600 {
			steps[i].Status = trail.Pending
		}
	}
	steps[6].Status, steps[599].Status = trail.Failed, trail.Running
	for height := 1; height <= 24; height++ {
		lines := board(&Stream{}, steps, height)
		if len(lines) != height {
			t.Errorf("%d lines in a height of %d", len(lines), height)
		}
		for _, line := range lines {
			if ansi.StringWidth(string(line)) >= 80 || strings.ContainsAny(string(line), "\n\x1b") {
				t.Errorf("%q is not one line of plain text that fits", line)
			}
		}
	}
	lines := board(&Stream{}, steps, 4)
	for i, want := range []string{"2.7-worker", "2.600-worker", "2.601-worker", "and 399 pending, 598 done"} {
		if !strings.Contains(string(lines[i]), want) {
			t.Errorf("line %d is %q, want %q in it", i+1, lines[i], want)
		}
	}
}

func TestBoardShowsTheLatestLine(t *testing.T) {
	long := strings.Repeat("word ", 30)
	lines := board(&Stream{}, []audit.StepSummary{
		{ID: "1-a", Status: trail.Running, Doing: "bash go test " + long, Latest: "ok auth " + long},
		{ID: "2-b", Status: trail.Running, Title: "title", Latest: long + "so far"},
	}, 5)
	for i, want := range []string{`bash go test .*… › ok auth .*…$`, ` ….*word so far$`} {
		if !regexp.MustCompile(want).MatchString(string(lines[i])) {
			t.Errorf("line %d is %q, want %s", i+1, lines[i], want)
		}
	}
}
