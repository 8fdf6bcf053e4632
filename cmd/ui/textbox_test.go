package ui

import (
	"strings"
	"testing"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"
)

func ctrl(letter rune) tea.KeyPressMsg { return tea.KeyPressMsg{Code: letter, Mod: tea.ModCtrl} }
func alt(code rune) tea.KeyPressMsg    { return tea.KeyPressMsg{Code: code, Mod: tea.ModAlt} }

func TestTextBoxKeys(t *testing.T) {
	// A bar is the cursor. The box wraps after eight columns.
	for _, c := range []struct {
		before string
		key    tea.Msg
		after  string
	}{
		{"a|c", tea.KeyPressMsg{Code: 'b', Text: "b"}, "ab|c"},
		{"a|", tea.PasteMsg{Content: "\r\n\tb\r\x1b[2J"}, "a\n\tb\n\uFFFD[2J|"},
		{"a|", alt(tea.KeyEnter), "a\n|"},
		{"a|", tea.KeyPressMsg{Code: tea.KeyF1}, "a|"},
		{"|", tea.KeyPressMsg{Code: tea.KeyBackspace}, "|"},
		{"ae\u0301|b", tea.KeyPressMsg{Code: tea.KeyBackspace}, "a|b"},
		{"a|👍🏽b", ctrl('d'), "a|b"},
		{"one two |x", ctrl('w'), "one |x"},
		{"one| two x", alt('f'), "one two| x"},
		{"a\nbc|d", ctrl('u'), "a\n|d"},
		{"a\n|d", ctrl('u'), "a|d"},
		{"a|bc\nd", ctrl('k'), "a|\nd"},
		{"a\nb|c\nd", ctrl('e'), "a\nbc|\nd"},
		{"扫描\nab|cd", ctrl('p'), "扫|描\nabcd"},
		{"abc|\nd", ctrl('n'), "abc\nd|"},
		{"one seven|", ctrl('p'), "one| seven"},
	} {
		box := textBox{text: strings.Replace(c.before, "|", "", 1), at: strings.Index(c.before, "|"), width: 12, height: 3}
		box.update(c.key)
		if got := box.text[:box.at] + "|" + box.text[box.at:]; got != c.after {
			t.Errorf("%v on %q gave %q, want %q", c.key, c.before, got, c.after)
		}
	}
}

func TestTextBoxKeepsTextAndCursorInside(t *testing.T) {
	var keys []tea.Msg
	for _, letter := range "abdefhknpuw" {
		keys = append(keys, ctrl(letter), alt(letter))
	}
	for _, text := range []string{" ", "\n", "\t", "word", "扫描", "e\u0301", "some longer words"} {
		keys = append(keys, tea.PasteMsg{Content: text}, tea.PasteMsg{Content: text + text})
	}
	rapid.Check(t, func(t *rapid.T) {
		box := textBox{width: rapid.IntRange(12, 30).Draw(t, "width"), height: rapid.IntRange(1, 4).Draw(t, "height")}
		for _, key := range rapid.SliceOf(rapid.SampledFrom(keys)).Draw(t, "keys") {
			box.update(key)
			shown, cursor := box.view()
			lines := strings.Split(string(shown), "\n")
			if !utf8.ValidString(box.text) || len(lines) != box.height || cursor.Y < 0 || cursor.Y >= box.height || cursor.X >= box.width {
				t.Fatalf("%+v shows %q, with the cursor at %v", box, shown, cursor.Position)
			}
			for _, line := range lines {
				if ansi.StringWidth(line) >= box.width {
					t.Fatalf("%q does not fit %d columns", line, box.width)
				}
			}
		}
	})
}
