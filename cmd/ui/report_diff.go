package ui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// What a report shows of a diff, in lines. A browser labours over more.
const (
	mostFileLines = 2000
	mostDiffLines = 20000
	// mostOpenLines is how much is unfolded at first.
	mostOpenLines = 400
)

type fileDiff struct {
	Name, Note     string
	Added, Removed int64
	Lines          []diffLine
	// Cut counts the lines that are not shown.
	Cut  int
	Open bool
}

type diffLine struct {
	// Kind is hunk, add, del or same. A number is 0 on the side that lacks the line.
	Kind, Text string
	Old, New   int64
}

func diffsOf(patch string) ([]fileDiff, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(patch))
	diffs, shown := make([]fileDiff, len(files)), 0
	for i, file := range files {
		d := fileDiff{Name: cmp.Or(file.NewName, file.OldName), Note: noteOn(file)}
		for _, hunk := range file.TextFragments {
			d.Added, d.Removed, d.Lines = d.Added+hunk.LinesAdded, d.Removed+hunk.LinesDeleted, append(d.Lines, linesOf(hunk)...)
		}
		d.Cut = max(0, len(d.Lines)-min(mostFileLines, mostDiffLines-shown))
		d.Lines = d.Lines[:len(d.Lines)-d.Cut]
		shown += len(d.Lines)
		d.Open = shown <= mostOpenLines
		diffs[i] = d
	}
	return diffs, err
}

func noteOn(file *gitdiff.File) string {
	var notes []string
	switch {
	case file.IsNew:
		notes = append(notes, "new")
	case file.IsDelete:
		notes = append(notes, "deleted")
	case file.IsRename:
		notes = append(notes, "was "+file.OldName)
	}
	if file.OldMode != 0 && file.NewMode != 0 && file.OldMode != file.NewMode {
		notes = append(notes, fmt.Sprintf("mode %o", uint32(file.NewMode)))
	}
	if file.IsBinary {
		notes = append(notes, "binary")
	}
	return joinFacts(notes...)
}

func linesOf(hunk *gitdiff.TextFragment) []diffLine {
	lines := []diffLine{{Kind: "hunk", Text: hunk.Header()}}
	before, after := hunk.OldPosition, hunk.NewPosition
	for _, line := range hunk.Lines {
		shown := diffLine{Kind: "same", Text: strings.TrimRight(line.Line, "\r\n")}
		if line.Old() {
			shown.Old, before = before, before+1
		} else {
			shown.Kind = "add"
		}
		if line.New() {
			shown.New, after = after, after+1
		} else {
			shown.Kind = "del"
		}
		lines = append(lines, shown)
	}
	return lines
}
