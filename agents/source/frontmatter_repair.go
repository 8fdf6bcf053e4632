package source

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var keyLine = Pattern(`^([A-Za-z_][\w.-]*) *[:：][ \t\x{a0}]*(.*)`)

// repair turns what is nearly YAML into YAML with the same line numbers. It
// takes one field at a time, so that each one beyond repair is reported.
func (h *header) repair(text string) string {
	var repaired strings.Builder
	lines := strings.Split(text, "\n")
	for start, end := 0, 0; start < len(lines); start = end {
		for end = start + 1; end < len(lines) && !keyLine().MatchString(lines[end]); end++ {
			content := strings.TrimLeft(lines[end], "\t\u00a0")
			lines[end] = strings.Repeat("  ", len(lines[end])-len(content)) + content
		}
		field := h.repairField(lines[start:end], start+1)
		repaired.WriteString(field + strings.Repeat("\n", end-start-strings.Count(field, "\n")))
	}
	return repaired.String()
}

func (h *header) repairField(lines []string, line int) string {
	m := keyLine().FindStringSubmatch(lines[0])
	if m != nil {
		lines[0] = m[1] + ": " + m[2]
	}
	text := strings.Join(lines, "\n")
	root, err := parseYAML(text)
	switch {
	case err == nil && root.Kind != yaml.MappingNode:
		h.problems.Errorf(h.at(line+root.Line-1), `expected "key: value" in the frontmatter`)
		return ""
	case err == nil:
		return text
	case strings.Contains(err.Error(), "unknown anchor"):
		return text // another field may define it
	case m != nil && isPlainText(m[1], m[2], lines[1:]):
		words := []string{strings.TrimSpace(m[2])}
		for _, more := range lines[1:] {
			more = strings.TrimSpace(more)
			if more != "" && more[0] != '#' {
				words = append(words, more)
			}
		}
		return m[1] + ": " + strconv.Quote(strings.Join(words, " "))
	}
	h.addYAMLError(line, err)
	return ""
}

// isPlainText tells whether a value that YAML refuses was meant as plain text.
func isPlainText(key, value string, more []string) bool {
	for _, line := range more {
		content := strings.TrimSpace(line)
		stray := content == line && content != "" && content[0] != '#'
		// A misplaced "tools: read" must not become text: an agent with no tools field gets them all.
		if stray || keyLine().MatchString(content) && content[0] >= 'a' {
			return false
		}
	}
	value = strings.TrimSpace(value)
	return value != "" && (SameKey(key, "description") || value == "*" || !strings.ContainsAny(value[:1], `[{"'|>&*!`))
}
