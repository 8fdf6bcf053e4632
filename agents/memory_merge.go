package agents

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// MergeMemory merges versions of a MEMORY.md that each began as base. What any
// side added is kept, under its heading and in the order of the sides; what
// any side removed is gone; an entry that two sides added is kept once. It
// never conflicts: two rewrites of one entry both stay.
func MergeMemory(base string, sides ...string) string {
	var changed []string
	for _, side := range sides {
		if side != base && !slices.Contains(changed, side) {
			changed = append(changed, side)
		}
	}
	switch len(changed) {
	case 0:
		return base
	case 1:
		return changed[0]
	}
	old := parseMemory(base)
	docs := make([]memoryDoc, len(changed))
	for i, side := range changed {
		docs[i] = parseMemory(side)
	}
	var merged strings.Builder
	headings, keptHeadings := mergeEntries(old, docs, headingList)
	for _, heading := range headings {
		entries, kept := mergeEntries(old, docs, heading.key)
		if keptHeadings[heading.key] || len(kept) > 0 {
			merged.WriteString(heading.text)
		}
		for _, e := range entries {
			if kept[e.key] {
				merged.WriteString(e.text)
			}
		}
	}
	if strings.Contains(base+changed[0], "\r\n") {
		return strings.ReplaceAll(merged.String(), "\n", "\r\n")
	}
	return merged.String()
}

// memoryEntry is a heading, or a line with what is indented or fenced under it.
type memoryEntry struct {
	key  string // the same in every version that has it
	text string // with the blank lines before it
}

// memoryDoc holds the entries under each heading's key, and the headings
// themselves under headingList.
type memoryDoc map[string][]memoryEntry

const (
	headingList = ""
	topHeading  = "top" // stands for the start of the file
)

func parseMemory(text string) memoryDoc {
	doc := memoryDoc{headingList: {{key: topHeading}}}
	counts := map[[2]string]int{}
	add := func(list, identity, text string) string {
		counts[[2]string{list, identity}]++
		key := fmt.Sprint(counts[[2]string{list, identity}], " ", identity)
		doc[list] = append(doc[list], memoryEntry{key: key, text: text})
		return key
	}
	section := topHeading
	var parents [6]string
	for _, block := range splitEntries(text) {
		content := strings.TrimSpace(block)
		level := headingLevel(content)
		if level == 0 {
			add(section, content, block)
			continue
		}
		parents[level-1] = content
		clear(parents[level:])
		// A title is left out of its sections' keys: one side may add or reword it.
		section = add(headingList, strings.Join(parents[min(1, level-1):level], "\n"), block)
	}
	return doc
}

func headingLevel(line string) int {
	rest := strings.TrimLeft(line, "#")
	if level := len(line) - len(rest); level <= 6 && strings.HasPrefix(rest, " ") {
		return level
	}
	return 0
}

func splitEntries(text string) []string {
	text = strings.TrimRight(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), " \t\n") + "\n"
	var (
		blocks             []string
		start, end, offset int
		fence              source.Fence
		inEntry            bool // the last block is no heading, so more can belong to it
	)
	for line := range strings.Lines(text) {
		offset += len(line)
		content := strings.TrimSpace(line)
		if content == "" {
			continue
		}
		fenced := fence != ""
		under := fence.Feed(line) || line[0] == ' ' || line[0] == '\t'
		if continues := fenced || inEntry && under; !continues && end > start {
			blocks, start = append(blocks, text[start:end]), end
		}
		end, inEntry = offset, headingLevel(content) == 0
	}
	if end > start {
		blocks = append(blocks, text[start:end])
	}
	return blocks
}

// mergeEntries returns every side's entries of one list, and which survive.
func mergeEntries(base memoryDoc, sides []memoryDoc, list string) (all []memoryEntry, kept map[string]bool) {
	holders := map[string]int{}
	for _, side := range sides {
		all = interleave(all, side[list])
		for _, e := range side[list] {
			holders[e.key]++
		}
	}
	kept = entryKeys(all)
	for _, e := range base[list] {
		if holders[e.key] < len(sides) {
			delete(kept, e.key)
		}
	}
	return all, kept
}

// interleave puts each entry that only theirs has before the next that both
// have, so after those that only ours has there.
func interleave(ours, theirs []memoryEntry) []memoryEntry {
	shared := entryKeys(ours)
	before := map[string][]memoryEntry{}
	var pending, merged []memoryEntry
	for _, e := range theirs {
		if shared[e.key] {
			before[e.key], pending = pending, nil
		} else {
			pending = append(pending, e)
		}
	}
	for _, e := range ours {
		merged = append(append(merged, before[e.key]...), e)
	}
	return append(merged, pending...)
}

func entryKeys(entries []memoryEntry) map[string]bool {
	set := make(map[string]bool, len(entries))
	for _, e := range entries {
		set[e.key] = true
	}
	return set
}

// MemoryEntries returns the entries of a MEMORY.md as MergeMemory sees them,
// without its headings.
func MemoryEntries(text string) (entries []string) {
	for _, block := range splitEntries(text) {
		if entry := strings.TrimSpace(block); headingLevel(entry) == 0 {
			entries = append(entries, entry)
		}
	}
	return entries
}
