// Package ui is what people look at: progress, tables, the preview screen and
// the HTML report. Whatever it prints for others stays text.
package ui

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/fatih/color"
	"golang.org/x/term"
)

// UI is the process's three streams. Results go to Out and progress to Err.
type UI struct {
	In       *os.File
	Out, Err *Stream
}

// New returns the UI over the given files.
func New(in, out, err *os.File) *UI {
	return &UI{In: in, Out: newStream(out), Err: newStream(err)}
}

// Warn tells of something that stops nothing.
func (u *UI) Warn(text string) { u.Err.Printf("%s\n", u.Err.warning(text)) }

func (s *Stream) warning(text string) Styled { return Sprintf("%s %s", s.Yellow("warning:"), text) }

// Stream is stdout or stderr. Writing to it directly bypasses Safe.
type Stream struct {
	io.Writer
	Terminal bool

	file *os.File
	// live means that lines can be drawn over.
	live, colour bool
}

func newStream(file *os.File) *Stream {
	terminal := term.IsTerminal(int(file.Fd()))
	live := terminal && os.Getenv("TERM") != "dumb"
	return &Stream{Writer: file, file: file, Terminal: terminal, live: live, colour: live && os.Getenv("NO_COLOR") == ""}
}

// Width returns the terminal's columns, or 0 if it is not one.
func (s *Stream) Width() int {
	width, _, _ := term.GetSize(int(s.file.Fd()))
	return width
}

// wrap breaks prose between words on a terminal, leaving room for an indent.
func (s *Stream) wrap(text string, indent int) string {
	if width := s.Width(); width > indent {
		return ansi.Wrap(string(Safe(text)), width-indent-1, "")
	}
	return text
}

// Styled is text that is already safe, and may hold our own colours.
type Styled string

// Safe replaces what a terminal would obey, other than newlines and tabs.
func Safe(text string) Styled {
	return Styled(strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")))
}

// Sprintf formats with every argument but Styled ones made Safe.
func Sprintf(format string, args ...any) Styled {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg.(type) {
		case Styled, int, int64, float64, bool:
			safe[i] = arg
		default:
			safe[i] = Safe(fmt.Sprint(arg))
		}
	}
	return Styled(fmt.Sprintf(format, safe...))
}

// Printf prints with every argument but Styled ones made Safe.
func (s *Stream) Printf(format string, args ...any) {
	_, _ = io.WriteString(s, string(Sprintf(format, args...)))
}

// JSON prints v as one JSON document.
func (s *Stream) JSON(v any) error {
	encoder := json.NewEncoder(s)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

func (s *Stream) style(attribute color.Attribute, text string) Styled {
	if !s.colour || text == "" {
		return Safe(text)
	}
	c := color.New(attribute)
	c.EnableColor()
	return Styled(c.Sprint(Safe(text)))
}

// Bold marks names and headings.
func (s *Stream) Bold(text string) Styled { return s.style(color.Bold, text) }

// Faint marks detail.
func (s *Stream) Faint(text string) Styled { return s.style(color.Faint, text) }

// Green marks success.
func (s *Stream) Green(text string) Styled { return s.style(color.FgGreen, text) }

// Red marks failure.
func (s *Stream) Red(text string) Styled { return s.style(color.FgRed, text) }

// Yellow marks what needs attention.
func (s *Stream) Yellow(text string) Styled { return s.style(color.FgYellow, text) }

// Cyan marks commands and what is under way.
func (s *Stream) Cyan(text string) Styled { return s.style(color.FgCyan, text) }

// Row is one line of a table.
type Row []Styled

// Table prints rows in aligned columns, cut to the terminal's width.
func (s *Stream) Table(rows []Row) { s.Printf("%s", joined(Align(rows, s.Width()))) }

// Align lays rows out in columns, each row one line of at most width cells (0: any).
func Align(rows []Row, width int) []Styled {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], ansi.StringWidth(string(cell)))
		}
	}
	flat := strings.NewReplacer("\n", " ", "\t", " ")
	lines := make([]Styled, len(rows))
	for n, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			if widths[i] > 0 {
				text := flat.Replace(string(cell))
				b.WriteString(text + strings.Repeat(" ", max(0, widths[i]-ansi.StringWidth(text))+2))
			}
		}
		line := strings.TrimRight(b.String(), " ")
		if width > 0 {
			line = ansi.Truncate(line, width, "…")
		}
		lines[n] = Styled(line)
	}
	return lines
}
