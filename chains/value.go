package chains

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"gitbaton/agents/source"
)

// value is an option's value in any syntax: JSON, or the text of an
// expression or a Markdown line, which stands for whatever the option needs.
// Its methods report a wrong one and return the zero value, so that reading
// goes on and all of a file's problems come at once.
type value struct {
	key      string
	pos      source.Pos
	problems *source.Problems

	text   string        // without JSON
	quoted bool          // the text stood in quotes
	json   *hujson.Value // nil for text
	doc    *source.JSON  // nil where everything in it is at pos
}

func (v value) errorf(format string, args ...any) {
	v.problems.Errorf(v.pos, "%s "+format, append([]any{v.key}, args...)...)
}

// kind is hujson's: one of n f t " 0 { [. Text is a string.
func (v value) kind() hujson.Kind {
	if v.json == nil {
		return '"'
	}
	return v.json.Value.Kind()
}

// scalar returns a string's content, or the JSON of anything else.
func (v value) scalar() string {
	if v.json == nil {
		return v.text
	}
	return plainText(v.raw())
}

// raw returns the compact JSON of a value that has some.
func (v value) raw() json.RawMessage {
	if literal, ok := v.json.Value.(hujson.Literal); ok {
		return json.RawMessage(literal)
	}
	return encode(json.RawMessage(v.json.Pack()))
}

// off reports whether the value is false.
func (v value) off() bool { return strings.EqualFold(v.scalar(), "false") }

// structured reads text that starts like JSON as JSON.
func (v value) structured() value {
	if v.json != nil || !strings.HasPrefix(v.text, "{") && !strings.HasPrefix(v.text, "[") {
		return v
	}
	if doc, err := source.ParseJSON("", v.text); err == nil {
		v.json = &doc.Root
	}
	return v
}

func (v value) child(key string, json *hujson.Value) value {
	v.key, v.json = key, json
	if v.doc != nil {
		v.pos = v.doc.At(json.StartOffset)
	}
	return v
}

func (v value) string() string {
	if kind := v.kind(); kind != '"' && kind != '0' {
		v.errorf("must be a string")
		return ""
	}
	return v.scalar()
}

// optional returns a string that false makes empty.
func (v value) optional() string {
	if v.off() {
		return ""
	}
	return strings.TrimSpace(v.string())
}

// name returns the name of an output or an item.
func (v value) name() string {
	name := v.optional()
	if name != "" && !isName(name) {
		v.errorf("%q may hold only letters, digits, _ and -", name)
		return ""
	}
	return name
}

// The ways to write a flag's value.
var (
	trueWords  = []string{"true", "yes", "on"}
	falseWords = []string{"false", "no", "off"}
)

func (v value) bool() bool {
	word := strings.ToLower(v.scalar())
	if !slices.Contains(trueWords, word) && !slices.Contains(falseWords, word) {
		v.errorf("must be true or false")
	}
	return slices.Contains(trueWords, word)
}

func (v value) int(least, most int) int {
	n, err := strconv.ParseFloat(v.scalar(), 64)
	switch {
	case err == nil && n > float64(most):
		v.errorf("is over the limit of %d", most)
	case err != nil || n != float64(int(n)) || n < float64(least):
		v.errorf("must be a whole number from %d to %d", least, most)
	default:
		return int(n)
	}
	return least
}

func (v value) oneOf(choices ...string) string {
	choice := strings.ToLower(v.scalar())
	if !slices.Contains(choices, choice) {
		v.errorf("must be one of %s, not %q%s", strings.Join(choices, ", "), v.scalar(), source.Hint(choice, choices))
		return choices[0]
	}
	return choice
}

// pointer returns a JSON pointer.
func (v value) pointer() string {
	path := v.string()
	if path != "" && path[0] != '/' {
		v.errorf("must be a JSON pointer, such as %q", "/"+strings.ReplaceAll(strings.TrimLeft(path, "$."), ".", "/"))
		return ""
	}
	return path
}

// items returns a list's elements; anything else is a list of one.
func (v value) items() []value {
	if v.kind() != '[' {
		return []value{v}
	}
	elements := v.json.Value.(*hujson.Array).Elements
	items := make([]value, len(elements))
	for i := range elements {
		items[i] = v.child(v.key, &elements[i])
	}
	return items
}

// names returns a list given as one, or as a string split on "+" and ",".
func (v value) names() *[]string {
	names := []string{}
	if v = v.structured(); v.kind() == '[' {
		for _, item := range v.items() {
			names = append(names, strings.TrimSpace(item.string()))
		}
	} else {
		text := v.optional()
		if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
			text = text[1 : len(text)-1]
		}
		for _, name := range strings.FieldsFunc(text, func(r rune) bool { return r == '+' || r == ',' }) {
			names = append(names, unquote(strings.TrimSpace(name)))
		}
	}
	return new(slices.DeleteFunc(names, func(name string) bool { return name == "" }))
}

// members returns an object's values in order, without those that are null.
func (v value) members() []value {
	if v = v.structured(); v.kind() != '{' {
		v.errorf("must be a JSON object")
		return nil
	}
	var members []value
	seen := map[string]bool{}
	object := v.json.Value.(*hujson.Object)
	for i := range object.Members {
		key := object.Members[i].Name.Value.(hujson.Literal).String()
		member := v.child(key, &object.Members[i].Value)
		if seen[key] {
			member.errorf("is given twice")
		} else if member.kind() != 'n' || key == "equals" {
			members = append(members, member)
		}
		seen[key] = true
	}
	return members
}

// fields says what to do with each key.
type fields map[string]func(value)

// set reads each value, and reports those whose key is unknown.
func (f fields) set(values ...value) {
	for _, v := range values {
		if key, ok := source.FindKey(v.key, f); ok {
			f[key](v)
		} else {
			v.unknown(f)
		}
	}
}

// with adds more fields, in place of any of the same name.
func (f fields) with(more fields) fields {
	maps.Copy(f, more)
	return f
}

// unquote removes the quotes or backticks around a whole value.
func unquote(text string) string {
	if len(text) >= 2 && strings.Contains("\"'`", text[:1]) && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}
