package source

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const nullTag = "!!null"

// Field is a key and its value. Its methods read the value as people write
// it; their errors are a Problem at the field's line.
type Field struct {
	Pos
	Key   string
	Value *yaml.Node
}

func resolveAlias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// Must returns the error that the value is not what is wanted.
func (f Field) Must(want string) error {
	got := fmt.Sprintf("%.60q", f.Value.Value)
	switch f.Value.Kind {
	case yaml.SequenceNode:
		got = "a list"
	case yaml.MappingNode:
		got = "an object"
	}
	return Problem{Pos: f.Pos, Message: fmt.Sprintf("%s must be %s, not %s", f.Key, want, got)}
}

// Empty tells whether the key stands with no value.
func (f Field) Empty() bool {
	return f.Value.Kind == yaml.ScalarNode && (f.Value.Tag == nullTag || strings.TrimSpace(f.Value.Value) == "")
}

// Off tells whether the value is false, which switches a field off.
func (f Field) Off() bool {
	return f.Value.Kind == yaml.ScalarNode && strings.EqualFold(f.Value.Value, "false")
}

// Text returns a single value as it was written.
func (f Field) Text() (string, error) {
	switch {
	case f.Value.Kind != yaml.ScalarNode:
		return "", f.Must("a single value")
	case f.Empty():
		return "", nil
	}
	return strings.TrimSpace(f.Value.Value), nil
}

// Bool reads true or false, in any of YAML's spellings.
func (f Field) Bool() (bool, error) {
	switch strings.ToLower(strings.TrimSpace(f.Value.Value)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, f.Must("true or false")
}

// Count reads a whole number that is not negative.
func (f Field) Count() (int, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(f.Value.Value), "_", ""), 64)
	if err != nil || n < 0 || n > 1e12 || n != float64(int(n)) {
		return 0, f.Must("a whole number, 0 or more")
	}
	return int(n), nil
}

// Items returns the members of a list, the entries of an object under their
// keys, or else the value itself. All are reported at the field's line.
func (f Field) Items() []Field {
	var items []Field
	switch content := f.Value.Content; f.Value.Kind {
	case yaml.SequenceNode:
		for _, n := range content {
			items = append(items, Field{Pos: f.Pos, Key: f.Key, Value: resolveAlias(n)})
		}
	case yaml.MappingNode:
		for i := 0; i+1 < len(content); i += 2 {
			items = append(items, Field{Pos: f.Pos, Key: resolveAlias(content[i]).Value, Value: resolveAlias(content[i+1])})
		}
	default:
		items = append(items, f)
	}
	return items
}

// Members returns an object's entries, each at its own line, without the null ones.
func (f Field) Members() (members []Field, err error) {
	if !f.IsObject() {
		return nil, f.Must("an object")
	}
	for i, member := range f.Items() {
		if member.Value.Tag != nullTag {
			member.Line = f.Value.Content[2*i].Line
			members = append(members, member)
		}
	}
	return members, nil
}

// JSON returns the value as JSON.
func (f Field) JSON() (json.RawMessage, error) {
	var value any
	if f.Value.Decode(&value) != nil {
		return nil, f.Must("what JSON can hold, with each key once")
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, f.Must("what JSON can hold, with text for each key")
	}
	return text, nil
}

// IsObject tells whether the value has keys of its own.
func (f Field) IsObject() bool { return f.Value.Kind == yaml.MappingNode }

// List reads a YAML list or comma-separated text. False is the empty list.
func (f Field) List() ([]string, error) {
	if f.Off() {
		return nil, nil
	}
	var list []string
	for _, item := range f.Items() {
		text, err := item.Text()
		if err != nil || f.IsObject() {
			return nil, f.Must("a list of names")
		}
		for name := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '，' || r == '\n' }) {
			if name = strings.TrimSpace(name); name != "" {
				list = append(list, name)
			}
		}
	}
	return list, nil
}
