package textfile

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
)

// Edit is one entry of edit's list.
type Edit struct {
	OldText    string  `json:"oldText"`
	NewText    *string `json:"newText"` // left out by mistake, it must not delete
	ReplaceAll bool    `json:"replaceAll"`
}

// Lines is a range of lines, counted from 1.
type Lines struct{ First, Last int }

// Edited is a file after its edits.
type Edited struct {
	Data string
	// Changed holds, in order, where each replacement that made a difference is now.
	Changed []Lines
	// Restyled says that a match differed in white space or quotes, and
	// Unnumbered that copied line numbers were left out.
	Restyled, Unnumbered bool
}

// Mismatch is why one edit cannot be made.
type Mismatch struct {
	Edit   int
	Reason string
	// Places are its several matches, or else the text that is most like it.
	Places []Lines
}

// Error names the edit, and gives the reason.
func (m Mismatch) Error() string { return fmt.Sprintf("edits[%d]: %s", m.Edit, m.Reason) }

// Mismatches are all the edits of a list that cannot be made.
type Mismatches []Mismatch

// Error has a line for each.
func (all Mismatches) Error() string {
	lines := make([]string, len(all))
	for i, m := range all {
		lines[i] = m.Error()
	}
	return strings.Join(lines, "\n")
}

// span is a part of a file's text with LF line ends, and what replaces it.
type span struct {
	start, end, edit     int
	text                 string
	restyled, unnumbered bool
}

// Replace applies all the edits to a file's bytes, or none. Where edits are at
// fault the error is Mismatches.
func Replace(data string, edits []Edit) (Edited, error) {
	if len(edits) == 0 {
		return Edited{}, errors.New("edits is empty")
	}
	file, err := decodeText(data)
	if err != nil {
		return Edited{}, err
	}
	plain, dropped := withoutCR(file.text)
	spans, mismatches := findSpans(newFinder(plain), edits, file.checker())
	if len(mismatches) > 0 {
		return Edited{}, mismatches
	}
	edited := Edited{Changed: changedLines(plain, spans)}
	for _, s := range spans {
		edited.Restyled, edited.Unnumbered = edited.Restyled || s.restyled, edited.Unnumbered || s.unnumbered
	}
	edited.Data, err = file.encode(splice(file.text, dropped, spans))
	return edited, err
}

// findSpans returns what the edits replace, in the order of the text.
func findSpans(f *finder, edits []Edit, check func(added string) error) (spans []span, mismatches Mismatches) {
	for i, edit := range edits {
		found, mismatch := f.resolve(edit)
		for _, s := range found {
			if err := check(s.text); err != nil {
				mismatch = &Mismatch{Reason: err.Error()}
				break
			}
			s.edit = i
			spans = append(spans, s)
		}
		if mismatch != nil {
			mismatch.Edit = i
			mismatches = append(mismatches, *mismatch)
		}
	}
	slices.SortStableFunc(spans, func(a, b span) int { return a.start - b.start })
	var furthest span
	reported := map[int]bool{}
	for _, s := range spans {
		if s.start < furthest.end && !reported[s.edit] {
			reported[s.edit] = true
			reason := fmt.Sprintf("it and edits[%d] overlap; make them one edit", furthest.edit)
			mismatches = append(mismatches, Mismatch{Edit: s.edit, Reason: reason})
		}
		if s.end > furthest.end {
			furthest = s
		}
	}
	slices.SortStableFunc(mismatches, func(a, b Mismatch) int { return a.Edit - b.Edit })
	return spans, mismatches
}

// splice makes the replacements in a text from which withoutCR dropped these
// offsets. New text takes the line end of the line that it lands on, and every
// byte outside the spans stays as it was.
func splice(text string, dropped []int, spans []span) string {
	var out strings.Builder
	done := 0
	for _, s := range spans {
		start := s.start + sort.SearchInts(dropped, s.start)
		if len(dropped) > 0 && strings.Contains(s.text, "\n") && endsInCRLF(text, start) {
			s.text = strings.ReplaceAll(s.text, "\n", "\r\n")
		}
		out.WriteString(text[done:start])
		out.WriteString(s.text)
		done = s.end + sort.SearchInts(dropped, s.end)
	}
	return out.String() + text[done:]
}

// changedLines returns the lines that differ once the spans are replaced. For
// lines that are only removed, that is the line after them.
func changedLines(text string, spans []span) (changed []Lines) {
	line, done := 1, 0
	for _, s := range spans {
		line += strings.Count(text[done:s.start], "\n")
		if old := text[s.start:s.end]; old != s.text {
			head, tail := commonEnds(old, s.text)
			first := line + strings.Count(s.text[:head], "\n")
			middle := strings.TrimSuffix(s.text[head:len(s.text)-tail], "\n")
			changed = append(changed, Lines{first, first + strings.Count(middle, "\n")})
		}
		line, done = line+strings.Count(s.text, "\n"), s.end
	}
	return changed
}

// Append returns a file's bytes with text after them, on a new line.
func Append(data, text string) (string, error) {
	file, err := decodeText(data)
	if err != nil {
		return "", err
	}
	if err := file.checker()(text); err != nil {
		return "", err
	}
	if file.text != "" && text != "" && !strings.HasSuffix(file.text, "\n") && !strings.HasSuffix(file.text, "\r") && !strings.HasPrefix(text, "\n") {
		text = "\n" + text
	}
	if endsInCRLF(file.text, len(file.text)) {
		text, _ = withoutCR(text)
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return file.encode(file.text + text)
}

// Text returns what a file's bytes say, with LF line ends, if it is a text file.
func Text(data string) (string, error) {
	file, err := decodeText(data)
	if err != nil {
		return "", err
	}
	plain, _ := withoutCR(file.text)
	return plain, nil
}

// withoutCR turns CRLF into LF, and gives the offset of each such LF.
func withoutCR(text string) (plain string, dropped []int) {
	var out strings.Builder
	for {
		line, rest, found := strings.Cut(text, "\r\n")
		out.WriteString(line)
		if !found {
			return out.String(), dropped
		}
		dropped = append(dropped, out.Len())
		out.WriteByte('\n')
		text = rest
	}
}

// endsInCRLF looks at the line that holds the offset, or at the one before a
// last line that has no end.
func endsInCRLF(text string, offset int) bool {
	end := strings.LastIndexByte(text, '\n')
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		end = offset + i
	}
	return end > 0 && text[end-1] == '\r'
}
