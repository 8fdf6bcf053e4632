package source

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/adrg/frontmatter"
	"go.yaml.in/yaml/v3"
)

// Front is a Markdown file that opens with YAML between two "---" lines.
type Front struct {
	Fields   []Field
	Body     string // all that follows the closing line
	BodyLine int    // the line of the file on which Body starts
}

// Text returns a field's single value, or "" if it has none.
func (f *Front) Text(key string) string {
	for _, field := range f.Fields {
		if SameKey(field.Key, key) {
			text, _ := field.Text()
			return text
		}
	}
	return ""
}

// IsOn reports whether a field is there and true, as [Field.Bool] reads it.
func (f *Front) IsOn(key string) bool {
	at := slices.IndexFunc(f.Fields, func(field Field) bool { return SameKey(field.Key, key) })
	if at < 0 {
		return false
	}
	on, _ := f.Fields[at].Bool()
	return on
}

// ParseFront splits text into fields and a body, or returns nil if it has no
// frontmatter. An error is Problems, and comes with the fields that could be
// read, so that a broken file still has its name.
func ParseFront(file, text string) (*Front, error) {
	rest := strings.TrimLeft(text, " \t\n")
	opening, afterOpening, _ := strings.Cut(rest, "\n")
	if !strings.HasPrefix(opening, "---") || strings.TrimSpace(opening) != "---" {
		return nil, nil
	}
	head := header{file: file, first: strings.Count(text[:len(text)-len(rest)], "\n") + 2}
	front := &Front{}
	format := frontmatter.NewFormat(fence, fence, func(fields []byte, _ any) error {
		front.Fields = head.parse(afterOpening[:len(fields)])
		front.BodyLine = head.first + bytes.Count(fields, []byte("\n")) + 1
		return nil
	})
	marked := strings.ReplaceAll("\n"+rest, "\n---", "\n"+fence)
	body, err := frontmatter.MustParse(strings.NewReader(marked), nil, format)
	if err != nil {
		paragraph, _, _ := strings.Cut(afterOpening, "\n\n")
		front.Fields = head.parse(paragraph)
		return front, Problems{{Pos: Pos{File: file, Line: head.first - 1}, Message: `the frontmatter is never closed; add a line "---" after its last field`}}
	}
	front.Body = text[len(text)-len(body):]
	return front, head.problems.Err()
}

// fence replaces each "---" at the start of a line in the copy that the library
// splits. The library trims lines, so it would take an indented "---" in a block
// of text for the end, and the later fields would be lost. These bytes occur in
// no decoded text, and keep every offset.
const fence = "\xff\xff\xff"

// header parses the text between the fences.
type header struct {
	file     string
	first    int // the file's line for the text's first
	problems Problems
}

func (h *header) at(line int) Pos { return Pos{File: h.file, Line: h.first + max(line, 1) - 1} }

func (h *header) parse(text string) []Field {
	root, err := parseYAML(text)
	if err != nil || root.Kind != yaml.MappingNode {
		root, err = parseYAML(h.repair(text))
	}
	if err != nil {
		h.addYAMLError(1, err)
		return nil
	}
	var fields []Field
	seen := map[string]int{}
	bytesLeft := 2 * MaxSize
	for i := 0; i+1 < len(root.Content); i += 2 {
		key, value := root.Content[i], root.Content[i+1]
		pos := h.at(key.Line)
		if excess := exceededLimit(value, 1, &bytesLeft); excess != "" {
			h.problems.Errorf(pos, "%s %s", key.Value, excess)
			break
		}
		if line, twice := seen[key.Value]; twice {
			h.problems.Errorf(pos, "%s is already set on line %d; keep one of the two", key.Value, line)
			continue
		}
		seen[key.Value] = pos.Line
		fields = append(fields, Field{Key: key.Value, Pos: pos, Value: resolveAlias(value)})
	}
	return fields
}

func parseYAML(text string) (*yaml.Node, error) {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(text), &doc); err != nil || len(doc.Content) == 0 {
		return &yaml.Node{Kind: yaml.MappingNode}, err
	}
	return doc.Content[0], nil
}

// exceededLimit names the limit that a value passes once its aliases are expanded.
func exceededLimit(n *yaml.Node, depth int, bytesLeft *int) string {
	n = resolveAlias(n)
	*bytesLeft -= len(n.Value) + 1
	if *bytesLeft < 0 {
		return "has aliases that expand past the limit of 1 MiB for a definition file"
	}
	if depth >= MaxDepth && n.Kind != yaml.ScalarNode {
		return "is nested deeper than the limit of 64 levels"
	}
	for _, child := range n.Content {
		if excess := exceededLimit(child, depth+1, bytesLeft); excess != "" {
			return excess
		}
	}
	return ""
}

// addYAMLError reports err at its line, which the YAML library gives only in the message.
func (h *header) addYAMLError(line int, err error) {
	cause := strings.TrimPrefix(err.Error(), "yaml: ")
	if place, rest, ok := strings.Cut(cause, ": "); ok && strings.HasPrefix(place, "line ") {
		cause = rest
		// An unclosed bracket or quote is noticed only at the field's end.
		if n, _ := strconv.Atoi(place[len("line "):]); !strings.Contains(rest, "did not find") && !strings.Contains(rest, "end of stream") {
			line += n - 1
		}
	}
	if strings.Contains(cause, "max depth") {
		cause = "nested deeper than the limit of 64 levels"
	}
	h.problems.Errorf(h.at(line), "not valid YAML: %s", cause)
}

var keyLine = Pattern(`^([A-Za-z_][\w.-]*) *[:：][ \t\x{a0}]*(.*)`)

// repair turns what is nearly YAML into YAML with the same line numbers. It
// takes one field at a time, so that each one beyond repair is reported.
func (h *header) repair(text string) string {
	var repaired strings.Builder
	lines := strings.Split(text, "\n")
	for start, end := 0, 0; start < len(lines); start = end {
		if end = describedUntil(lines, start); end > start {
			_, first, _ := strings.Cut(lines[start], ":")
			text := strings.TrimSpace(first + "\n" + strings.Join(lines[start+1:end], "\n"))
			repaired.WriteString("description: " + strconv.Quote(text) + strings.Repeat("\n", end-start))
			continue
		}
		for end = start + 1; end < len(lines) && !keyLine().MatchString(lines[end]); end++ {
			content := strings.TrimLeft(lines[end], "\t\u00a0")
			lines[end] = strings.Repeat("  ", len(lines[end])-len(content)) + content
		}
		field := h.repairField(lines[start:end], start+1)
		repaired.WriteString(field + strings.Repeat("\n", end-start-strings.Count(field, "\n")))
	}
	return repaired.String()
}

// describedUntil returns the line after a description that starts at a line and
// has examples, or else that line. Claude Code's agents have them, unindented and
// with lines such as "user: ..." that are no fields.
func describedUntil(lines []string, start int) int {
	value, isDescription := strings.CutPrefix(lines[start], "description:")
	if _, err := parseYAML(value); !isDescription || err == nil && strings.IndexAny(strings.TrimSpace(value), `"'|>`) == 0 {
		return start
	}
	end, open := start, false
	for i := start; i < len(lines); i++ {
		if i > start && !open && keyLine().MatchString(lines[i]) && !strings.HasPrefix(lines[i], "Example") {
			break
		}
		if opens, closes := strings.LastIndex(lines[i], "<example>"), strings.LastIndex(lines[i], "</example>"); opens != closes {
			open = opens > closes
		}
		if i > start && !open && (end > start || strings.Contains(lines[i], "</example>")) {
			end = i + 1
		}
	}
	return end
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
