package models

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// combinators are what Anthropic and OpenAI refuse at the root of a tool's schema.
var combinators = []string{"allOf", "anyOf", "oneOf"}

// tools returns the request's tools as the model's maker accepts them.
func (a *attempt) tools() []ToolSpec {
	m := a.endpoint.model
	if m.API != AnthropicMessages && m.API != OpenAIResponses && !containsAny(m.ID, "claude", "gpt-") {
		return a.request.Tools
	}
	tools := slices.Clone(a.request.Tools)
	for i, tool := range tools {
		tools[i] = tool.withObjectRoot()
	}
	return tools
}

// withObjectRoot turns a schema that combines several into one object with the
// properties of all. The rule that this loses is told in the description.
func (t ToolSpec) withObjectRoot() ToolSpec {
	schema := gjson.ParseBytes(t.Schema)
	var rules []string
	for _, name := range combinators {
		if forms := schema.Get(name); forms.Exists() {
			rules = append(rules, `"`+name+`":`+forms.Get("@ugly").Raw)
		}
	}
	var root map[string]json.RawMessage
	if rules == nil || json.Unmarshal(t.Schema, &root) != nil {
		return t
	}
	merged := mergedObject{root: schema, forms: map[string][]json.RawMessage{}, required: map[string][]string{}}
	required := merged.add(schema)
	maps.DeleteFunc(root, func(name string, _ json.RawMessage) bool { return slices.Contains(combinators, name) })
	// What came from valid JSON always encodes.
	root["type"] = json.RawMessage(`"object"`)
	root["properties"], _ = json.Marshal(merged.properties())
	root["required"], _ = json.Marshal(append([]string{}, required...))
	t.Schema, _ = json.Marshal(root)
	t.Description = strings.TrimSpace(t.Description + "\nThe arguments must also match this schema: {" + strings.Join(rules, ",") + "}")
	return t
}

// mergedObject gathers the properties of the schemas that a root combines.
type mergedObject struct {
	root gjson.Result
	// forms holds the schemas that each property has.
	forms map[string][]json.RawMessage
	// required holds what add returned for each reference.
	required map[string][]string
}

// follow is add for a reference within the root. It follows each once, since one may lead back to itself.
func (o mergedObject) follow(ref string) []string {
	if _, followed := o.required[ref]; !followed {
		o.required[ref] = nil
		o.required[ref] = o.add(o.root.Get(strings.NewReplacer(".", `\.`, "/", ".").Replace(ref)))
	}
	return slices.Clone(o.required[ref])
}

// add takes in a schema, and returns the properties that every value of it has.
func (o mergedObject) add(schema gjson.Result) (required []string) {
	if ref, local := strings.CutPrefix(schema.Get("$ref").Str, "#/"); local {
		required = o.follow(ref)
	}
	for name, property := range schema.Get("properties").Map() {
		form := json.RawMessage(property.Get("@ugly").Raw)
		if !slices.ContainsFunc(o.forms[name], func(known json.RawMessage) bool { return string(known) == string(form) }) {
			o.forms[name] = append(o.forms[name], form)
		}
	}
	for _, name := range schema.Get("required").Array() {
		required = append(required, name.Str)
	}
	for _, part := range schema.Get("allOf").Array() {
		required = append(required, o.add(part)...)
	}
	for _, choice := range []string{"anyOf", "oneOf"} {
		required = append(required, o.addChoices(schema.Get(choice).Array())...)
	}
	slices.Sort(required)
	return slices.Compact(required)
}

func (o mergedObject) addChoices(choices []gjson.Result) (common []string) {
	for i, choice := range choices {
		required := o.add(choice)
		if i == 0 {
			common = required
		}
		common = slices.DeleteFunc(common, func(name string) bool { return i > 0 && !slices.Contains(required, name) })
	}
	return common
}

func (o mergedObject) properties() map[string]json.RawMessage {
	properties := map[string]json.RawMessage{}
	for name, forms := range o.forms {
		properties[name] = forms[0]
		if len(forms) > 1 {
			properties[name], _ = json.Marshal(map[string][]json.RawMessage{"anyOf": forms})
		}
	}
	return properties
}
