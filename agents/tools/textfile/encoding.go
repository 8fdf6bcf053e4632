// Package textfile changes a file's text, and keeps its encoding and line ends.
package textfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const (
	// BinaryProbe is how far git looks for the NUL that makes a file binary.
	BinaryProbe = 8000
	utf8BOM     = "\ufeff"
	// unreadable is what read shows in place of bytes that are not UTF-8.
	unreadable = "\ufffd"
)

// textFile is a file's text, with what it takes to store other text the same way.
type textFile struct {
	// text has the file's line ends, and any bytes that are not UTF-8.
	text     string
	bom      string
	encoding encoding.Encoding
}

// decodeText fails for bytes that could not be written back as they are.
func decodeText(data string) (textFile, error) {
	file := textFile{text: data, encoding: encoding.Nop}
	switch {
	case strings.HasPrefix(data, utf8BOM):
		file.bom = utf8BOM
	case strings.HasPrefix(data, "\xff\xfe"):
		file.bom, file.encoding = data[:2], unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case strings.HasPrefix(data, "\xfe\xff"):
		file.bom, file.encoding = data[:2], unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	var err error
	if file.text, err = file.encoding.NewDecoder().String(data[len(file.bom):]); err != nil {
		return file, fmt.Errorf("decode it: %w", err)
	}
	again, err := file.encode(file.text)
	if err != nil || again != data || IsBinary(file.text) {
		return file, errors.New("it is binary, or in an encoding that this tool cannot keep; change or remove it with a command")
	}
	return file, nil
}

// encode returns the bytes of a file like f that holds text.
func (f textFile) encode(text string) (string, error) {
	if strings.Contains(f.text, "\r") && !strings.Contains(f.text, "\n") { // its lines end in CR alone
		text = strings.NewReplacer("\r\n", "\r", "\n", "\r").Replace(text)
	}
	data, err := f.encoding.NewEncoder().String(text)
	return f.bom + data, err
}

// checker returns a test of text that is to be added to the file. The encoding
// of a file that is not UTF-8 is unknown, so only ASCII and the characters that
// it already holds are sure to be right in it.
func (f textFile) checker() func(added string) error {
	if utf8.ValidString(f.text) {
		return func(string) error { return nil }
	}
	held := map[rune]bool{}
	for _, r := range f.text {
		held[r] = r != utf8.RuneError
	}
	return func(added string) error {
		for _, r := range added {
			if r >= utf8.RuneSelf && !held[r] {
				return fmt.Errorf("%q cannot be written, as the file is not UTF-8 (read shows its other bytes as %s); "+
					"use edit on the ASCII text around them, or a command such as iconv", r, unreadable)
			}
		}
		return nil
	}
}

// IsBinary reports whether git would call a file that starts so binary.
func IsBinary(start string) bool {
	return strings.Contains(start[:min(len(start), BinaryProbe)], "\x00")
}

// Visible returns text as read shows it.
func Visible(text string) string { return strings.ToValidUTF8(text, unreadable) }

// line is a line of a file, or of what a model wrote for it.
type line struct {
	text, end string
	// key is the same for a line and for a model's copy of it.
	key string
}

func splitLines(text string) []line {
	var lines []line
	for whole := range strings.Lines(text) {
		text, ended := strings.CutSuffix(whole, "\n")
		if ended {
			text = strings.TrimSuffix(text, "\r")
		}
		// Models miscount a row of unreadable characters, so each row counts as one.
		key := Visible(strings.ReplaceAll(text, unreadable, "\xff"))
		lines = append(lines, line{text: text, end: whole[len(text):], key: key})
	}
	return lines
}

// Rewrite returns the bytes that replace a file's with content. The model has
// seen no byte-order mark, CR or byte that is not UTF-8, so each line that it
// left alone gets its own back, and a new one ends as the line it replaces did.
func Rewrite(data, content string) (string, error) {
	file, err := decodeText(data)
	if err != nil {
		return "", err
	}
	if file.bom != "" {
		content = strings.TrimPrefix(content, utf8BOM)
	}
	if utf8.ValidString(file.text) && !strings.Contains(file.text, "\r\n") {
		return file.encode(content)
	}
	old, lines, check := splitLines(file.text), splitLines(content), file.checker()
	origins := matchLines(old, lines)
	var out strings.Builder
	at, end := -1, "\n"
	if len(old) > 1 {
		end = old[len(old)-2].end // for a line that lands on a last one with no end
	}
	for i, l := range lines {
		at = min(at+1, len(old)-1)
		origin, kept := origins[i]
		if kept {
			at = origin
		}
		if kept && !utf8.ValidString(old[at].text) {
			l.text = old[at].text
		} else if err := check(l.text); err != nil {
			return "", fmt.Errorf("in line %d, %w", i+1, err)
		}
		if l.end == "\n" {
			l.end = cmp.Or(old[at].end, end)
		}
		out.WriteString(l.text + l.end)
	}
	return file.encode(out.String())
}

// matchLines finds the old line that each unchanged new line is, in linear time:
// the lines that occur once on each side, the ends of the text, and from those
// their equal neighbours.
func matchLines(old, lines []line) map[int]int {
	type occurrences struct{ old, new, at int }
	counts := map[string]occurrences{}
	for i, l := range old {
		counts[l.key] = occurrences{old: counts[l.key].old + 1, at: i}
	}
	for _, l := range lines {
		c := counts[l.key]
		c.new++
		counts[l.key] = c
	}
	origins := map[int]int{-1: -1, len(lines): len(old)}
	for i, l := range lines {
		if c := counts[l.key]; c.old == 1 && c.new == 1 {
			origins[i] = c.at
		}
	}
	extend := func(i, step int) {
		neighbour, anchored := origins[i-step]
		_, matched := origins[i]
		if at := neighbour + step; anchored && !matched && at >= 0 && at < len(old) && old[at].key == lines[i].key {
			origins[i] = at
		}
	}
	for i := range lines {
		extend(i, 1)
	}
	for i := range slices.Backward(lines) {
		extend(i, -1)
	}
	return origins
}
