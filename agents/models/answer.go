package models

import (
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// reasoningTag is a way of marking reasoning in a reply's text, where a server
// leaves it unless it has a parser for the model.
type reasoningTag struct {
	open, close string
	// onlyFirst marks a tag that documents use too, so it counts only at the very start.
	onlyFirst bool
}

var reasoningTags = []reasoningTag{
	{open: "<think>", close: "</think>"},
	{open: "<thinking>", close: "</thinking>"},
	{open: "<thought>", close: "</thought>"},
	{open: "<seed:think>", close: "</seed:think>"},
	{open: "<mm:think>", close: "</mm:think>"},
	{open: "[THINK]", close: "[/THINK]"},
	{open: "◁think▷", close: "◁/think▷"},
	{open: "<|START_THINKING|>", close: "<|END_THINKING|>"},
	{open: "<|channel>thought", close: "<channel|>"},
	{open: "<|channel|>analysis<|message|>", close: "<|channel|>final<|message|>"},
	{open: "<reasoning>", close: "</reasoning>", onlyFirst: true},
}

// Answer returns a reply's text without the reasoning in it, and without what
// the Responses protocol marks as commentary.
func (m Message) Answer() string {
	m.Parts = slices.DeleteFunc(slices.Clone(m.Parts), func(part Part) bool { return part.phase() == "commentary" })
	return withoutReasoning(m.Text())
}

// Statement returns all of a reply's text that could be meant for its reader. It
// leaves out less than Answer does: only reasoning that opens the reply, up to
// the first place where it could end.
func (m Message) Statement() string {
	text := m.Text()
	for _, tag := range reasoningTags {
		_, after, closed := strings.Cut(text, tag.close)
		if closed && strings.HasPrefix(strings.TrimSpace(text), tag.open) {
			return after
		}
	}
	return text
}

func withoutReasoning(text string) string {
	for _, tag := range reasoningTags {
		if strings.Contains(text, tag.open) || strings.Contains(text, tag.close) {
			text = tag.remove(text)
		}
	}
	return text
}

// remove returns text without the reasoning that the tag marks. A tag that is
// quoted, or named in the middle of a sentence, marks nothing.
func (tag reasoningTag) remove(text string) string {
	var (
		kept      strings.Builder
		plain     = hideQuotations(text)
		from      = len(text) - len(strings.TrimLeft(text, blanks)) // the first byte not yet kept or dropped
		reasoning bool
		mentioned bool // a sentence has named the opening tag, and may name the closing one
		removed   bool
	)
	for at := from; at < len(plain); at++ {
		switch rest := plain[at:]; {
		case !reasoning && strings.HasPrefix(rest, tag.open):
			first := at == from && kept.Len() == 0
			reasoning = first || !tag.onlyFirst && opensBlock(plain[:at], rest[len(tag.open):])
			mentioned = !reasoning
			if reasoning {
				kept.WriteString(text[from:at])
			}
		case strings.HasPrefix(rest, tag.close):
			// Many chat templates put the opening tag in the prompt.
			unopened := !reasoning && !mentioned && !tag.onlyFirst && !inSentence(plain[:at])
			if unopened {
				kept.Reset()
			}
			if reasoning || unopened {
				from = len(text) - len(strings.TrimLeft(text[at+len(tag.close):], blanks))
				removed = true
			}
			reasoning, mentioned = false, false
		case rest[0] == '\n':
			mentioned = false
		}
	}
	switch {
	case reasoning:
		return kept.String()
	case removed:
		return kept.String() + text[from:]
	}
	return text
}

// opensBlock reports whether an opening tag between these texts begins reasoning.
func opensBlock(before, after string) bool {
	if source.AtLineEnd(after) {
		return !inSentence(before)
	}
	return startsLine(before) && !strings.HasPrefix(after, " ")
}

const blanks = " \t\r\n"

func startsLine(before string) bool {
	before = strings.TrimRight(before, " \t")
	return before == "" || strings.HasSuffix(before, "\n")
}

// inSentence reports whether a tag after this text stands as a word of a sentence.
func inSentence(before string) bool {
	if startsLine(before) || strings.HasSuffix(before, ". ") {
		return false
	}
	return strings.ContainsAny(before[len(before)-1:], " (/*")
}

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
