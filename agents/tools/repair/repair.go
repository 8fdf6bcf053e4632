// Package repair mends the arguments of a built-in tool's call where they miss
// its schema and can mean only one thing. What it cannot be sure of it leaves
// for the tool to refuse.
package repair

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// object is a JSON object whose values are as they were written.
type object map[string]json.RawMessage

// Arguments returns a call's arguments, mended as far as they can be.
func Arguments(tool string, schema, args json.RawMessage) json.RawMessage {
	given, ok := parseObject(args)
	if !ok {
		return args
	}
	properties := gjson.GetBytes(schema, "properties")
	given.rename(properties, synonyms(tool))
	switch tool {
	case "read":
		given.mendPaths()
		given.mendRange()
	case "edit":
		given.mendEdits(properties.Get("edits"))
	case "bash":
		given.mendTimeout()
	case "grep":
		given.drop("-n", "true")
		given.drop("output_mode", `"content"`)
	}
	// Other agents' tools ask for these to show to the user.
	delete(given, "description")
	delete(given, "explanation")
	given.convert(properties)
	return encode(given)
}

// synonyms returns, for each parameter, its names in other agents' tools, as plainName gives them.
func synonyms(tool string) map[string]string {
	const file, folder = "filepath file filename absolutepath targetfile", "dir directory dirpath folder targetdirectory"
	const limit = "maxresults headlimit"
	return map[string]map[string]string{
		"read":  {"path": file, "paths": "files filepaths", "offset": "startline linestart", "limit": "maxlines numlines"},
		"write": {"path": file, "content": "contents text filetext filecontent"},
		"edit":  {"path": file, "edits": "replacements changes"},
		"one edit": {
			"oldText": "oldstring oldstr old search", "newText": "newstring newstr new replace replacement",
		},
		"bash": {"command": "cmd script", "timeout": "timeoutseconds timeoutsec"},
		"grep": {
			"pattern": "regex query", "path": file + " " + folder, "glob": "include includepattern filepattern",
			"ignoreCase": "i caseinsensitive", "literal": "fixedstrings", "context": "contextlines", "limit": limit,
		},
		"find":          {"pattern": "glob globpattern", "path": folder, "limit": limit},
		"ls":            {"path": file + " " + folder, "limit": limit},
		"web_search":    {"query": "q searchterm"},
		"fetch_content": {"url": "uri"},
	}[tool]
}

// plainName is the same for oldText, old_text and OldText.
func plainName(name string) string { return strings.ToLower(noSeparators.Replace(name)) }

var noSeparators = strings.NewReplacer("_", "", "-", "")

// parseObject fails for an object with a key twice, since one value would be lost.
func parseObject(raw json.RawMessage) (o object, ok bool) {
	err := json.Unmarshal(raw, &o)
	return o, err == nil && o != nil && len(gjson.GetBytes(raw, "@keys").Array()) == len(o)
}

func encode[T any](value T) json.RawMessage {
	raw, _ := json.Marshal(value) // it is made of numbers and of JSON that has been parsed
	return raw
}

// move renames a key, unless the new one has another value.
func (o object) move(from, to string) {
	value, given := o[from]
	if held, taken := o[to]; given && from != to && (!taken || string(held) == string(value)) {
		o[to] = value
		delete(o, from)
	}
}

// drop removes a key that asks for what the tool does anyway.
func (o object) drop(key, value string) {
	if string(o[key]) == value {
		delete(o, key)
	}
}

// find returns the key that has one of these plain names, or "".
func (o object) find(names ...string) string {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		if slices.Contains(names, plainName(key)) {
			return key
		}
	}
	return ""
}

func (o object) rename(properties gjson.Result, synonyms map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		for name := range properties.Map() {
			if plain := plainName(key); plain == plainName(name) || slices.Contains(strings.Fields(synonyms[name]), plain) {
				o.move(key, name)
			}
		}
	}
}

// convert gives values the types of their properties. Null for a number, a
// switch or a list means that it is not given.
func (o object) convert(properties gjson.Result) {
	for name, schema := range properties.Map() {
		if string(o[name]) == "null" && schema.Get("type").Str != "string" {
			delete(o, name)
		} else if value, given := o[name]; given {
			o[name] = converted(value, schema)
		}
	}
}

func converted(raw json.RawMessage, schema gjson.Result) json.RawMessage {
	value := gjson.ParseBytes(raw)
	switch kind := schema.Get("type").Str; kind {
	case "integer", "number":
		if n, ok := number(raw); ok && (kind == "number" || n == math.Trunc(n)) {
			return encode(n)
		}
	case "boolean":
		if word := strings.ToLower(value.Str); word == "true" || word == "false" {
			return json.RawMessage(word)
		}
	case "array":
		return convertedList(value, schema.Get("items"))
	}
	return raw
}

// convertedList takes a list that is written in a string, and one item for a list of one.
func convertedList(value, schema gjson.Result) json.RawMessage {
	if inner := gjson.Parse(value.Str); json.Valid([]byte(value.Str)) && (inner.IsArray() || inner.IsObject()) {
		value = inner
	}
	ofObjects := schema.Get("type").Str == "object"
	if !value.IsArray() && value.IsObject() != ofObjects {
		return json.RawMessage(value.Raw)
	}
	items := []json.RawMessage{}
	for _, item := range value.Array() {
		raw := json.RawMessage(item.Raw)
		if o, ok := parseObject(raw); ok && ofObjects {
			o.rename(schema.Get("properties"), synonyms("one edit"))
			o.convert(schema.Get("properties"))
			raw = encode(o)
		}
		items = append(items, raw)
	}
	return encode(items)
}

// number reads a number, quoted or not.
func number(raw json.RawMessage) (n float64, ok bool) {
	n, err := strconv.ParseFloat(strings.Trim(string(raw), `" `), 64)
	return n, err == nil && math.Abs(n) < 1e15
}

func (o object) mendPaths() {
	if gjson.ParseBytes(o["path"]).IsArray() {
		o.move("path", "paths")
	}
}

// mendRange turns a last line, or a pair of lines, into offset and limit.
func (o object) mendRange() {
	if o["limit"] != nil {
		return
	}
	key, first := o.find("endline", "lineend"), o["offset"]
	last := o[key]
	if pair := o.find("viewrange", "linerange"); pair != "" && key == "" && first == nil {
		if ends := gjson.ParseBytes(o[pair]).Array(); len(ends) == 2 {
			key, first, last = pair, json.RawMessage(ends[0].Raw), json.RawMessage(ends[1].Raw)
		}
	}
	if first == nil {
		first = encode(1)
	}
	from, hasFrom := number(first)
	to, hasTo := number(last)
	const toTheEnd = -1
	if key == "" || !hasFrom || !hasTo || from < 1 || to < from && to != toTheEnd {
		return
	}
	delete(o, key)
	o["offset"] = first
	if to != toTheEnd {
		o["limit"] = encode(to - from + 1)
	}
}

// mendEdits makes a list of the fields of one edit that stand beside the path,
// and moves a replaceAll that stands there into the only edit of a list.
func (o object) mendEdits(schema gjson.Result) {
	o.rename(schema.Get("items.properties"), synonyms("one edit"))
	edit, fields := object{}, []string{"oldText", "newText", "replaceAll"}
	if list, given := o["edits"]; given {
		o.drop("replaceAll", "false")
		edits := gjson.ParseBytes(converted(list, schema)).Array()
		if len(edits) != 1 {
			return
		}
		only, ok := parseObject(json.RawMessage(edits[0].Raw))
		if !ok || only["replaceAll"] != nil {
			return
		}
		edit, fields = only, []string{"replaceAll"}
	} else if o["oldText"] == nil {
		return
	}
	for _, field := range fields {
		if value, given := o[field]; given {
			edit[field] = value
			delete(o, field)
		}
	}
	o["edits"] = encode([]object{edit})
}

func (o object) mendTimeout() {
	key := o.find("timeoutms")
	if ms, ok := number(o[key]); ok && key != "" && o["timeout"] == nil {
		delete(o, key)
		o["timeout"] = encode(ms / 1000)
	}
}
