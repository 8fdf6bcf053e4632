package models

import (
	"strings"

	"gitbaton/agents/source"
)

// inlineQuotation matches Markdown's code spans, strings as JSON writes them,
// and a tag between apostrophes.
var inlineQuotation = source.Pattern("``.+?``|`[^`\n]+`" + `|\B"(?:[^"\\\n]|\\.)*"|'<[^'\s]+>'`)

// hideQuotations overwrites what a text only quotes, so that markup found in the
// result is the model's own. Every byte keeps its offset.
func hideQuotations(text string) string {
	out := []byte(text)
	hide := func(from, to int) {
		for i := from; i < to; i++ {
			if out[i] != '\n' {
				out[i] = '~'
			}
		}
	}
	var (
		fence         string // the marker of the open fence
		fenceAt, at   int
		mayBeIndented bool // an indented line is code only after a blank one
	)
	for line := range strings.Lines(text) {
		end, trimmed := at+len(line), strings.TrimSpace(line)
		marker, info := source.CutFence(trimmed)
		indented := mayBeIndented && (strings.HasPrefix(line, "    ") || line[0] == '\t')
		switch {
		case fence != "" && info == "" && strings.HasPrefix(marker, fence):
			hide(fenceAt, end)
			fence = ""
		case marker != "" && (fence == "" || marker == fence):
			// A fence that is never closed hides nothing: reasoning leaves them open.
			fence, fenceAt = marker, end
		case indented, strings.HasPrefix(trimmed, "> "):
			hide(at, end)
		default:
			for _, span := range inlineQuotation().FindAllStringIndex(line, -1) {
				hide(at+span[0], at+span[1])
			}
		}
		at, mayBeIndented = end, indented || trimmed == ""
	}
	return string(out)
}
