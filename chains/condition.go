package chains

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Pointer is a place in a named output that holds JSON.
type Pointer struct {
	Output string `json:"output"`
	// Path is a JSON pointer; empty means the whole.
	Path string `json:"path,omitempty"`
}

// String gives the pointer as one word, such as review/findings.
func (p Pointer) String() string { return p.Output + p.Path }

// Condition tests an output. It has either Equals or Empty.
type Condition struct {
	Pointer
	Equals json.RawMessage `json:"equals,omitempty"`
	Empty  *bool           `json:"empty,omitempty"`
}

// String says what the condition needs, for people.
func (c *Condition) String() string {
	switch {
	case c.Empty == nil:
		return fmt.Sprintf("%s is %s", c.Pointer, c.Equals)
	case *c.Empty:
		return c.Pointer.String() + " is empty"
	}
	return c.Pointer.String() + " is not empty"
}

// Holds tests one output. A blank one, as a skipped entry leaves, is empty at
// every path. With no path, an output that is not JSON is tested as a string.
func (c *Condition) Holds(output string) (bool, error) {
	value, err := extractJSON(output)
	switch {
	case strings.TrimSpace(output) == "" || err != nil && c.Path == "":
		value = encode(strings.TrimSpace(output))
	case err != nil:
		return false, fmt.Errorf("the output %q: %w", c.Output, err)
	default:
		if value = find(value, c.Path); value == nil {
			return false, fmt.Errorf("the output %q has nothing at %s", c.Output, c.Path)
		}
	}
	var got, want any
	if err := json.Unmarshal(value, &got); err != nil {
		return false, fmt.Errorf("the output %q: %w", c.Output, err)
	}
	if c.Empty != nil {
		return isEmpty(got) == *c.Empty, nil
	}
	if err := json.Unmarshal(c.Equals, &want); err != nil {
		return false, fmt.Errorf("the condition on %s: %w", c.Pointer, err)
	}
	return reflect.DeepEqual(got, want), nil
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case string:
		return strings.TrimSpace(v) == ""
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return value == nil
}

// find returns the value at a JSON pointer, or nil.
func find(value json.RawMessage, pointer string) json.RawMessage {
	return descend(value, pointerTokens(pointer))
}

// pointerTokens returns the keys and indexes that a JSON pointer is made of.
func pointerTokens(pointer string) []string {
	tokens := strings.Split(pointer, "/")[1:]
	for i, token := range tokens {
		tokens[i] = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
	}
	return tokens
}

// descend follows keys and indexes, and returns nil where one is missing.
func descend(value json.RawMessage, keys []string) json.RawMessage {
	for _, key := range keys {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		if json.Unmarshal(value, &object) == nil {
			value = object[key]
		} else if i, err := strconv.Atoi(key); err == nil && json.Unmarshal(value, &list) == nil && 0 <= i && i < len(list) {
			value = list[i]
		} else {
			return nil
		}
	}
	return value
}

// encode gives compact JSON for values of this package, none of which can
// fail to encode. Unlike json.Marshal it leaves <, > and & readable.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// plainText gives a string without its quotes, and any other value as JSON.
func plainText(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	return string(value)
}
