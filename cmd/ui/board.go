package ui

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// redrawInterval is how often a live view is drawn.
const redrawInterval = 100 * time.Millisecond

// narrow is the width below which a step's state and tokens give way to what it does.
const narrow = 70

// board lays steps out in at most height lines. If they do not fit it shows
// those that matter most, and counts the rest.
func board(s *Stream, steps []audit.StepSummary, height int) []Styled {
	var hidden []audit.StepSummary
	if len(steps) > height {
		steps, hidden = mostUrgent(steps, max(height-1, 0))
	}
	width, _ := s.size()
	rows := make([]Row, len(steps))
	idWidth, stateWidth := 0, 0
	for i, step := range steps {
		// Fixed widths, so that nothing jumps as the numbers grow.
		facts := ""
		if step.Status != trail.Pending && step.Status != trail.Skipped {
			facts = fmt.Sprintf("%6s", Duration(step.Took()))
		}
		if step.Usage.InputTokens+step.Usage.OutputTokens > 0 {
			facts += fmt.Sprintf(" %13s", Tokens(step.Usage))
		}
		mark := s.StepMark(step)
		if step.Status == trail.Running {
			mark = s.Cyan(spinner())
		}
		state := s.inColourOf(step.Status, fmt.Sprintf("%-7s", step.Status)) + s.Faint(fmt.Sprintf(" %-20s", facts))
		if width < narrow {
			state = s.Faint(fmt.Sprintf("%-6.6s", facts))
		}
		rows[i] = Row{Sprintf("%s %s", mark, step.ID), state}
		idWidth, stateWidth = max(idWidth, ansi.StringWidth(string(rows[i][0]))), max(stateWidth, ansi.StringWidth(string(state)))
	}
	const gaps = 5
	for i, step := range steps {
		rows[i] = append(rows[i], activity(s, step, width-idWidth-stateWidth-gaps))
	}
	lines := Align(rows, width-1)
	if len(hidden) > 0 {
		lines = append(lines, s.Faint("  and "+countByStatus(hidden)))
	}
	return lines
}

// activity says what a step is doing, in about room cells. A command gives way to
// the start of its last line; of a reply, the words that came last are shown.
func activity(s *Stream, step audit.StepSummary, room int) Styled {
	switch {
	case step.Latest == "" && step.Doing == "":
		return s.Faint(step.Title)
	case step.Latest == "":
		return Safe(step.Doing)
	case step.Doing == "":
		if excess := ansi.StringWidth(step.Latest) - room; excess > 0 {
			return s.Faint(ansi.TruncateLeft(step.Latest, excess+1, "…"))
		}
		return s.Faint(step.Latest)
	}
	latest := " › " + step.Latest
	return Safe(ansi.Truncate(step.Doing, max(room-ansi.StringWidth(latest), room/2), "…")) + s.Faint(latest)
}

// liveBoard is board, and under it how far the run has come.
func liveBoard(s *Stream, steps []audit.StepSummary, usage audit.Usage, hint string, height int) []Styled {
	return append(board(s, steps, height-1), s.Faint("  "+joinFacts(Count(finished(steps), "step")+" finished", Tokens(usage), Cost(usage), hint)))
}

func spinner() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return string(frames[time.Now().UnixNano()/int64(redrawInterval)%int64(len(frames))])
}

// byUrgency lists the states, first those that a person most needs to see.
var byUrgency = []trail.Status{trail.Running, trail.Paused, trail.Failed, trail.Stopped, trail.Pending, trail.Done, trail.Skipped}

// mostUrgent splits off the n most urgent steps, in their order. Among those
// that are over, the latest go first; among those to come, the next.
func mostUrgent(steps []audit.StepSummary, n int) (shown, hidden []audit.StepSummary) {
	chosen := map[int]bool{}
	for _, status := range byUrgency {
		each := slices.All(steps)
		if status.Finished() {
			each = slices.Backward(steps)
		}
		for i, step := range each {
			if step.Status == status && len(chosen) < n {
				chosen[i] = true
			}
		}
	}
	for i, step := range steps {
		if chosen[i] {
			shown = append(shown, step)
		} else {
			hidden = append(hidden, step)
		}
	}
	return shown, hidden
}

// countByStatus returns "3 running, 12 done".
func countByStatus(steps []audit.StepSummary) string {
	var parts []string
	for _, status := range byUrgency {
		if n := countIn(steps, status); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, status))
		}
	}
	return strings.Join(parts, ", ")
}

func finished(steps []audit.StepSummary) int { return countIn(steps, trail.Done, trail.Skipped) }

func countIn(steps []audit.StepSummary, states ...trail.Status) (n int) {
	for _, step := range steps {
		if slices.Contains(states, step.Status) {
			n++
		}
	}
	return n
}

// frame is the last lines of a terminal, drawn again and again. It sets no mode,
// asks the terminal nothing and reads no key, so Ctrl-C and job control work as
// ever, and even kill -9 leaves nothing to restore.
//
// Between drawings the cursor rests on an empty line above the frame. What is
// typed is echoed there, and neither that nor a resize moves the frame's start.
type frame struct {
	out   *Stream
	shown string
}

// room returns how many lines a frame may have.
func (s *Stream) room() int {
	const most = 24
	_, height := s.size()
	return max(min(height-2, most), 1)
}

// draw prints kept, which stays in the scrollback, and below it lines in place
// of the last ones. A job in the background prints only kept.
func (f *frame) draw(kept Styled, lines []Styled) {
	if !inForeground(f.out.file) {
		f.shown, lines = "", nil
	}
	width, _ := f.out.size()
	var body strings.Builder
	for _, line := range lines[:min(len(lines), f.out.room())] {
		// The last column stays free: there, erasing would take a character.
		body.WriteString(ansi.EraseLineRight + "\n" + ansi.Truncate(string(line), width-1, "…"))
	}
	if body.Len() > 0 {
		body.WriteString(ansi.EraseScreenBelow + "\r" + ansi.CursorUp(strings.Count(body.String(), "\n")))
	}
	text := string(kept) + body.String()
	switch {
	case kept == "" && text == f.shown:
		return
	case f.shown != "" && (kept != "" || len(lines) == 0):
		// From the top left corner, some terminals would save what is erased.
		text = "\r" + ansi.EraseLineRight + "\n" + ansi.EraseScreenBelow + ansi.CursorUp(1) + text
	case f.shown != "":
		text = "\r" + text
	}
	f.shown = body.String()
	_, _ = io.WriteString(f.out, text)
}

// joined returns lines as text, each with its newline.
func joined(lines []Styled) Styled {
	var b strings.Builder
	for _, line := range lines {
		b.WriteString(string(line) + "\n")
	}
	return Styled(b.String())
}
