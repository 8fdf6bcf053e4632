package diff

import (
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/agents/source"
)

const (
	// longestFunction is the most lines of a function that is shown whole.
	longestFunction = 50
	// farthestHeader is how far above an edit the start of its function is looked for.
	farthestHeader = 1000
)

// Functions are told by their form and indentation, which serves for most languages.
// Git's own patterns would need attributes, which the change under review can set.
var (
	declaration = source.Pattern(`^\s*(?:[\w()]+\s+)*(?:func|def|fn|fun|function|sub|proc)[\s*(]|^\s*[\w.]+\s*\(\)\s*\{|=>\s*\{\s*$`)
	signature   = source.Pattern(`^\s*[\w~][\w\s:<>\[\],.*&?~]*\([^;]*(?:[{(,)])\s*$`)
	control     = source.Pattern(`^\s*(?:if|else|elif|for|foreach|while|do|switch|match|case|catch|try|with|using|return|await|new|go|defer)\b`)
)

func startsFunction(line string) bool {
	const longestHeader = 300
	return len(line) < longestHeader && !control().MatchString(line) && (declaration().MatchString(line) || signature().MatchString(line))
}

// indentOf returns a row's indentation, or false if the row says nothing of where a block ends.
func indentOf(r row) (indent int, counts bool) {
	code := strings.TrimLeft(r.Line.Line, " \t")
	neutral := strings.TrimSpace(code) == "" || strings.TrimSpace(code) == "{" || code[0] == ')' || code[0] == '#'
	return len(r.Line.Line) - len(code), !neutral
}

// widen shows the function around each edit, or only its first line if it is long
// or would take more than spare bytes. It returns the bytes that it added.
func widen(rows []row, spare int) (added int) {
	show := func(some []row, most int) bool {
		size := 0
		for _, r := range some {
			if !r.shown {
				size += len(r.Line.Line)
			}
		}
		if size > most {
			return false
		}
		for i := range some {
			some[i].shown = true
		}
		added += size
		return true
	}
	for i := 0; i < len(rows); i++ {
		if _, counts := indentOf(rows[i]); !counts || rows[i].Op == gitdiff.OpContext {
			continue
		}
		start, found := functionStart(rows, i)
		if !found {
			for i+1 < len(rows) && rows[i+1].Op != gitdiff.OpContext {
				i++
			}
			continue
		}
		end := functionEnd(rows, start)
		if end-start > longestFunction || !show(rows[start:end], spare-added) {
			show(rows[start:start+1], len(rows[start].Line.Line))
		}
		i = max(i, end-1)
	}
	return added
}

// functionStart returns the first row of the innermost function that holds a row.
func functionStart(rows []row, at int) (start int, found bool) {
	depth, _ := indentOf(rows[at])
	if declaration().MatchString(rows[at].Line.Line) {
		return at, true
	}
	for i := at - 1; i >= max(at-farthestHeader, 0) && depth > 0; i-- {
		indent, counts := indentOf(rows[i])
		if !counts || indent >= depth {
			continue
		}
		if startsFunction(rows[i].Line.Line) {
			return i, true
		}
		depth = indent
	}
	return 0, false
}

// functionEnd returns the row after a function's last.
func functionEnd(rows []row, start int) int {
	depth, _ := indentOf(rows[start])
	end := start + 1
	// An edited first line is followed by its replacement.
	for end < len(rows) && rows[start].Op == gitdiff.OpDelete && rows[end-1].Op == gitdiff.OpDelete {
		end++
	}
	for i := end; i < len(rows); i++ {
		indent, counts := indentOf(rows[i])
		switch code := strings.TrimSpace(rows[i].Line.Line); {
		case !counts:
		case indent > depth:
			end = i + 1
		case code[0] == '}' || code == "end":
			return i + 1
		default:
			return end
		}
	}
	return end
}
