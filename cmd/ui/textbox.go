package ui

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

// textBox is text that is being typed, with the keys of a shell. Enter is left
// for accepting it. Bubbles has such a box, but it searches PATH for clipboard
// programs as the binary starts, which every hook would wait for.
type textBox struct {
	text string
	at   int // the cursor's offset in text

	width, height int
}

const boxPrompt, boxMargin = "> ", "  "

// insert types text at the cursor.
func (b *textBox) insert(text string) {
	// Terminals paste a line's end as a carriage return.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	text = string(Safe(text))
	b.text = b.text[:b.at] + text + b.text[b.at:]
	b.at += len(text)
}

// update acts on a key or a paste, and on no other message.
func (b *textBox) update(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		b.insert(msg.Content)
	case tea.KeyPressMsg:
		b.press(msg)
	}
}

func (b *textBox) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		b.at = b.previous()
	case "right", "ctrl+f":
		b.at = b.next()
	case "alt+left", "ctrl+left", "alt+b":
		b.at = b.wordStart()
	case "alt+right", "ctrl+right", "alt+f":
		b.at = b.wordEnd()
	case "home", "ctrl+a":
		b.at = b.lineStart()
	case "end", "ctrl+e":
		b.at = b.lineEnd()
	case "up", "ctrl+p":
		b.at = b.rowsAway(-1)
	case "down", "ctrl+n":
		b.at = b.rowsAway(1)
	case "pgup":
		b.at = b.rowsAway(-b.height)
	case "pgdown":
		b.at = b.rowsAway(b.height)
	case "backspace", "ctrl+h":
		b.deleteTo(b.previous())
	case "delete", "ctrl+d":
		b.deleteTo(b.next())
	case "alt+backspace", "ctrl+w":
		b.deleteTo(b.wordStart())
	case "alt+delete", "alt+d":
		b.deleteTo(b.wordEnd())
	case "ctrl+u":
		b.deleteTo(min(b.lineStart(), b.previous()))
	case "ctrl+k":
		b.deleteTo(max(b.lineEnd(), b.next()))
	case "alt+enter", "shift+enter":
		b.insert("\n")
	default:
		b.insert(key.Text)
	}
}

func (b *textBox) deleteTo(offset int) {
	from, to := min(b.at, offset), max(b.at, offset)
	b.text, b.at = b.text[:from]+b.text[to:], from
}

// previous and next step over a character as people see it, with its accents.
func (b *textBox) previous() int {
	last := ""
	for characters := graphemes.FromString(b.text[:b.at]); characters.Next(); {
		last = characters.Value()
	}
	return b.at - len(last)
}

func (b *textBox) next() int { return b.at + len(graphemes.FromString(b.text[b.at:]).First()) }

func inWord(r rune) bool { return !unicode.IsSpace(r) }

func (b *textBox) wordStart() int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(b.text[:b.at], unicode.IsSpace), inWord))
}

func (b *textBox) wordEnd() int {
	return len(b.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(b.text[b.at:], unicode.IsSpace), inWord))
}

func (b *textBox) lineStart() int { return strings.LastIndexByte(b.text[:b.at], '\n') + 1 }

func (b *textBox) lineEnd() int {
	rest, _, _ := strings.Cut(b.text[b.at:], "\n")
	return b.at + len(rest)
}

// boxRow is a part of the text that takes one row of the screen.
type boxRow struct{ start, end int }

// rows wraps the text, after a space where it can, and says which row has the cursor.
func (b *textBox) rows() (rows []boxRow, current int) {
	// A column is kept for the cursor, and one so that the terminal does not wrap.
	room := b.width - len(boxPrompt) - 2
	start, afterSpace, used := 0, 0, 0
	for characters := graphemes.FromString(b.text); characters.Next(); {
		character := characters.Value()
		if character == "\n" {
			rows = append(rows, boxRow{start, characters.Start()})
			start, used = characters.End(), 0
			continue
		}
		used += columnsOf(character)
		if used > room && characters.Start() > start {
			end := characters.Start()
			if afterSpace > start {
				end = afterSpace
			}
			rows = append(rows, boxRow{start, end})
			start, used = end, columnsOf(b.text[end:characters.End()])
		}
		if character == " " {
			afterSpace = characters.End()
		}
	}
	rows = append(rows, boxRow{start, len(b.text)})
	for i, row := range rows {
		if row.start <= b.at {
			current = i
		}
	}
	return rows, current
}

func withoutTabs(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

func columnsOf(text string) int { return ansi.StringWidth(withoutTabs(text)) }

// rowsAway returns the offset that lies some rows under the cursor, or over it.
func (b *textBox) rowsAway(distance int) int {
	rows, current := b.rows()
	column := columnsOf(b.text[rows[current].start:b.at])
	index := max(min(current+distance, len(rows)-1), 0)
	row := rows[index]
	wrapped := index+1 < len(rows) && rows[index+1].start == row.end
	for characters := graphemes.FromString(b.text[row.start:row.end]); characters.Next(); {
		column -= columnsOf(characters.Value())
		// The end of a wrapped row is the start of the next.
		if column < 0 || wrapped && row.start+characters.End() == row.end {
			return row.start + characters.Start()
		}
	}
	return row.end
}

// view returns the rows around the cursor. That is the terminal's own, at
// which input methods show their candidates.
func (b *textBox) view() (Styled, *tea.Cursor) {
	rows, current := b.rows()
	first, end := window(len(rows), current, b.height)
	lines := make([]string, b.height)
	for i, row := range rows[first:end] {
		lead := boxMargin
		if row.start == 0 {
			lead = boxPrompt
		}
		lines[i] = lead + withoutTabs(b.text[row.start:row.end])
	}
	column := len(boxPrompt) + columnsOf(b.text[rows[current].start:b.at])
	return Styled(strings.Join(lines, "\n")), tea.NewCursor(column, current-first)
}
