package ui

import (
	"iter"
	"strings"
)

// patchPart is what a line of a patch is. Its text alone does not tell: in a
// hunk, "--- a" removes the line "-- a".
type patchPart int

const (
	contextLine patchPart = iota
	fileLine              // "diff ...", with which a file begins
	headerLine            // between that and the file's first hunk
	hunkLine
	addedLine
	removedLine
)

// patchLines yields the lines of a unified diff without their ends. The diff may be cut anywhere.
func patchLines(patch string) iter.Seq2[patchPart, string] {
	return func(yield func(patchPart, string) bool) {
		part := contextLine
		for line := range strings.Lines(patch) {
			switch {
			case strings.HasPrefix(line, "@@"):
				part = hunkLine
			case strings.HasPrefix(line, "diff "):
				part = fileLine
			case part == fileLine || part == headerLine:
				part = headerLine
			case strings.HasPrefix(line, "+"):
				part = addedLine
			case strings.HasPrefix(line, "-"):
				part = removedLine
			default:
				part = contextLine
			}
			if !yield(part, strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")) {
				return
			}
		}
	}
}

// fileOf returns the new name in a patch's "diff --git" line, as git spells it.
func fileOf(line string) string {
	// A name may hold " b/" itself. Unless the file is renamed, the two names are equally long.
	names := strings.ReplaceAll(strings.TrimPrefix(line, "diff --git "), `"`, "")
	half := len(names) / 2
	if name, found := strings.CutPrefix(names[half:], " b/"); found {
		return name
	}
	_, name, _ := strings.Cut(names, " b/")
	return name
}

// Patch prints a unified diff for a person to read.
func (s *Stream) Patch(patch string) { s.Printf("%s", joined(s.colouredPatch(patch))) }

func (s *Stream) colouredPatch(patch string) (lines []Styled) {
	for part, line := range patchLines(patch) {
		lines = append(lines, s.patchLine(part, line))
	}
	return lines
}

func (s *Stream) patchLine(part patchPart, line string) Styled {
	switch part {
	case fileLine, headerLine:
		return s.Bold(line)
	case hunkLine:
		return s.Cyan(line)
	case addedLine:
		return s.Green(line)
	case removedLine:
		return s.Red(line)
	default:
		return Safe(line)
	}
}
