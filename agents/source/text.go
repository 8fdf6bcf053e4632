package source

import (
	"regexp"
	"strings"
	"sync"
)

// CutFence splits a line that opens or closes a Markdown code fence into its
// marker and what follows that. Any other line has no marker.
func CutFence(line string) (marker, info string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	return strings.TrimSuffix(line, info), info
}

// Fence follows Markdown's code fences from line to line. It holds the marker
// of the open one, and is empty outside any.
type Fence string

// Feed takes the next line and reports whether it opened or closed a fence.
func (f *Fence) Feed(line string) bool {
	marker, info := CutFence(line)
	switch {
	case *f == "" && marker != "":
		*f = Fence(marker)
	case *f != "" && info == "" && strings.HasPrefix(marker, string(*f)):
		*f = ""
	default:
		return false
	}
	return true
}

// AtLineEnd reports whether the rest of a text has only blanks before its next line.
func AtLineEnd(rest string) bool {
	rest = strings.TrimLeft(rest, " \t\r")
	return rest == "" || rest[0] == '\n'
}

// Pattern compiles a regular expression when it is first needed, not at start-up.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
