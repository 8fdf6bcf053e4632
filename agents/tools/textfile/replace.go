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
	OldText string  `json:"oldText"`
	NewText *string `json:"newText"` // left out by mistake, it must not delete
}

// span is the part of a file that an Edit covers.
type span struct {
	start, end, edit int
	text             string
}

// Replace applies all the edits, or none, to a file's bytes.
func Replace(data string, edits []Edit) (string, error) {
	file, err := decodeText(data)
	if err != nil {
		return "", err
	}
	check := file.checker()
	for i, edit := range edits {
		if edit.NewText == nil {
			continue // replace refuses it
		}
		if err := check(*edit.NewText); err != nil {
			return "", fmt.Errorf("in edits[%d], %w", i, err)
		}
	}
	text, err := replace(file.text, edits)
	if err != nil {
		return "", err
	}
	return file.encode(text)
}

// replace applies all the edits or none. The model sees and writes LF, so
// matching ignores the kind of line end, new text takes the kind of the line
// it lands on, and every byte outside the matches stays as it was.
func replace(text string, edits []Edit) (string, error) {
	if len(edits) == 0 {
		return "", errors.New("edits is empty")
	}
	plain, dropped := withoutCR(text)
	spans := make([]span, len(edits))
	for i, edit := range edits {
		if edit.OldText == "" || edit.NewText == nil {
			return "", fmt.Errorf("edits[%d] needs newText and an oldText that is not empty", i)
		}
		old, _ := withoutCR(edit.OldText)
		at, err := findOnce(plain, old)
		if err != nil {
			return "", fmt.Errorf("edits[%d].oldText %w", i, err)
		}
		s := span{start: at + sort.SearchInts(dropped, at), edit: i}
		s.end = at + len(old) + sort.SearchInts(dropped, at+len(old))
		s.text, _ = withoutCR(*edit.NewText)
		if endsInCRLF(text, s.start) {
			s.text = strings.ReplaceAll(s.text, "\n", "\r\n")
		}
		spans[i] = s
	}
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })

	var out strings.Builder
	var last span
	for _, s := range spans {
		if s.start < last.end {
			return "", fmt.Errorf("edits[%d] and edits[%d] overlap; make them one edit", last.edit, s.edit)
		}
		out.WriteString(text[last.end:s.start])
		out.WriteString(s.text)
		last = s
	}
	return out.String() + text[last.end:], nil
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

func findOnce(text, old string) (int, error) {
	lineAt := func(offset int) int { return strings.Count(text[:offset], "\n") + 1 }
	at := strings.Index(text, old)
	if at < 0 && strings.Contains(old, unreadable) {
		return 0, fmt.Errorf("was not found; %s stands for bytes that are not UTF-8, so match only the text around it", unreadable)
	}
	if at < 0 {
		first, _, _ := strings.Cut(strings.TrimSpace(old), "\n")
		if near := strings.Index(text, strings.TrimSpace(first)); near >= 0 && first != "" {
			return 0, fmt.Errorf("was not found, though its first line is at line %d; read from there and copy it exactly, white space too", lineAt(near))
		}
		return 0, errors.New("was not found; read the file and copy it exactly, white space too")
	}
	if again := strings.Index(text[at+1:], old); again >= 0 {
		return 0, fmt.Errorf("occurs more than once (lines %d and %d); include more of the text around it", lineAt(at), lineAt(at+1+again))
	}
	return at, nil
}
