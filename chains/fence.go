package chains

import (
	"strings"

	"gitbaton/agents/source"
)

// fence follows Markdown's code fences from line to line. It holds the marker
// of the open one.
type fence string

// feed takes the next line and reports whether it opened or closed a fence.
func (f *fence) feed(line string) bool {
	marker, info := source.CutFence(line)
	switch {
	case *f == "" && marker != "":
		*f = fence(marker)
	case *f != "" && info == "" && strings.HasPrefix(marker, string(*f)):
		*f = ""
	default:
		return false
	}
	return true
}

// fencedBlocks returns the content of each closed code fence.
func fencedBlocks(text string) []string {
	var blocks []string
	var open fence
	at, start := 0, 0
	for line := range strings.Lines(text) {
		if open.feed(line) {
			if open == "" {
				blocks = append(blocks, text[start:at])
			}
			start = at + len(line)
		}
		at += len(line)
	}
	return blocks
}
