package diff

import (
	"strings"
	"unicode/utf8"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// hunkOverhead is room for a hunk's "@@" line and git's remark on a missing newline.
const hunkOverhead = 200

// Split lays files out as unified diffs of at most limit bytes each. A file is
// divided only if it is longer than that by itself.
func Split(files []*gitdiff.File, limit int) []string {
	var all []string
	for _, file := range files {
		all = append(all, pieces(file, limit)...)
	}
	return pack("", all, limit)
}

// pack joins texts, in order, into as few parts of at most limit bytes as it can. Each starts with head.
func pack(head string, texts []string, limit int) (parts []string) {
	var part strings.Builder
	for _, text := range texts {
		if part.Len() > 0 && len(head)+part.Len()+len(text) > limit {
			parts = append(parts, head+part.String())
			part.Reset()
		}
		part.WriteString(text)
	}
	return append(parts, head+part.String())
}

// pieces divides a file's diff, giving each piece the file's header.
func pieces(file *gitdiff.File, limit int) (texts []string) {
	if whole := file.String(); len(whole) <= limit || len(file.TextFragments) == 0 {
		return []string{whole}
	}
	header := *file
	header.TextFragments = file.TextFragments[:1] // without a hunk, the file's names are not printed
	head := strings.TrimSuffix(header.String(), file.TextFragments[0].String())
	room := max(limit-len(head)-hunkOverhead, hunkOverhead)
	for _, hunk := range file.TextFragments {
		texts = append(texts, hunkPieces(hunk, room)...)
	}
	return pack(head, texts, limit)
}

// hunkPieces divides a hunk into hunks of at most room bytes of lines, each
// with its true line numbers. A longer line is spread over several of them.
func hunkPieces(hunk *gitdiff.TextFragment, room int) (texts []string) {
	oldAt, newAt, size := hunk.OldPosition, hunk.NewPosition, 0
	piece := gitdiff.TextFragment{OldPosition: oldAt, NewPosition: newAt}
	for _, line := range hunk.Lines {
		var inOld, inNew int64
		if line.Old() {
			inOld = 1
		}
		if line.New() {
			inNew = 1
		}
		for rest := line.Line; rest != ""; {
			text := rest
			if len(text) >= room {
				end := room - 2
				for back := 1; back < utf8.UTFMax && !utf8.RuneStart(rest[end]); back++ {
					end--
				}
				text, rest = rest[:end]+"\n", rest[end:]
			} else {
				rest = ""
			}
			if size+1+len(text) > room {
				texts = append(texts, piece.String())
				piece, size = gitdiff.TextFragment{OldPosition: oldAt, NewPosition: newAt}, 0
			}
			piece.Lines = append(piece.Lines, gitdiff.Line{Op: line.Op, Line: text})
			piece.OldLines, piece.NewLines = piece.OldLines+inOld, piece.NewLines+inNew
			size += 1 + len(text)
		}
		oldAt, newAt = oldAt+inOld, newAt+inNew
	}
	return append(texts, piece.String())
}
