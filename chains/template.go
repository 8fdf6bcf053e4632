package chains

import (
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
)

// Lookup gives a variable's value, or false for a name that is no variable.
type Lookup func(name string) (string, bool)

// outputsPrefix starts the variables that name an output.
const outputsPrefix = "outputs."

// IsOutputVariable reports whether a variable's value is an earlier step's output.
func IsOutputVariable(name string) bool {
	return name == "previous" || strings.HasPrefix(name, outputsPrefix)
}

// placeholder is a {name} at template[start:end].
type placeholder struct {
	start, end int
	name       string
}

func isNameRune(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '_' || r == '-'
}

// isName reports whether s can name an output or an item.
func isName(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return !isNameRune(r) })
}

// inBraces counts all past ASCII as letters, since an item's fields may be named in any script.
var inBraces = source.Pattern(`\{[\w.[:^ascii:]-]+\}`)

// placeholders finds every name in braces.
func placeholders(template string) (found []placeholder) {
	for _, at := range inBraces().FindAllStringIndex(template, -1) {
		found = append(found, placeholder{at[0], at[1], template[at[0]+1 : at[1]-1]})
	}
	return found
}

// Variables returns each name that stands in braces, once, sorted.
func Variables(template string) []string {
	var names []string
	for _, p := range placeholders(template) {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Expand fills in the variables in one pass, so braces in a value stay text,
// as do those around a name that lookup does not know.
func Expand(template string, lookup Lookup) string {
	var edits []edit
	for _, p := range placeholders(template) {
		if value, ok := lookup(p.name); ok {
			edits = append(edits, edit{p.start, p.end, value})
		}
	}
	return applyEdits(template, edits)
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// applyEdits makes edits that are in order and do not overlap.
func applyEdits(text string, edits []edit) string {
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(text[done:e.start])
		out.WriteString(e.text)
		done = e.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// Part is what member N of a group, counted from 1, produced.
type Part struct {
	N           int
	Agent, Text string
}

// JoinParallel puts each part under its heading.
func JoinParallel(parts []Part) string {
	sections := make([]string, len(parts))
	for i, part := range parts {
		sections[i] = fmt.Sprintf("=== Parallel Task %d (%s) ===\n%s", part.N, part.Agent, strings.TrimRight(part.Text, "\n"))
	}
	return strings.Join(sections, "\n\n")
}
