package ui

import (
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// fenced puts text in a code block that nothing in it can close.
func fenced(text string) string {
	longest := 2
	for ticks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(ticks))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "text\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

var codeSpan = source.Pattern("(?:^|[ (])(`[^`]+`)")

// markdownProse makes one line in which only spans of code keep their meaning. It may start a block.
func markdownProse(text string) string {
	line := gitops.OneLine(text)
	var b strings.Builder
	// These start a list, a rule, or one of GitLab's quick actions, such as /merge.
	if strings.IndexAny(line, "-+=/") == 0 {
		b.WriteByte('\\')
	}
	at := 0
	for _, span := range codeSpan().FindAllStringSubmatchIndex(line, -1) {
		b.WriteString(escaped(line[at:span[2]]) + line[span[2]:span[3]])
		at = span[3]
	}
	return b.String() + escaped(line[at:])
}

// markdownText makes one line that means only itself, in a table too.
func markdownText(text string) string {
	const longest = 300
	return escaped(trail.Brief(text, longest))
}

// escaped returns a line that embeds, links and mentions nothing.
func escaped(line string) string {
	const wordJoiner = "\u2060"
	var b strings.Builder
	for _, r := range line {
		if strings.ContainsRune("\\`*_[]<>|~&$#!", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		// Hosts find mentions and references after they have undone escapes.
		if r == '@' || r == '#' {
			b.WriteString(wordJoiner)
		}
	}
	return strings.NewReplacer("://", ":"+wordJoiner+"//", "www.", "www"+wordJoiner+".").Replace(b.String())
}
