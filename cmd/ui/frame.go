package ui

import (
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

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
