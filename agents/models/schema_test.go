package models

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/tidwall/gjson"
)

func TestChoicesThatShareADefinitionKeepWhatItRequires(t *testing.T) {
	const schema = `{"$defs":{"base":{"properties":{"repo":{}},"required":["repo"]}},
		"anyOf":[{"$ref":"#/$defs/base","required":["id"]},{"allOf":[{"$ref":"#/$defs/base"}],"required":["name"]}]}`
	tool := ToolSpec{Schema: json.RawMessage(schema)}.withObjectRoot()
	if got := gjson.GetBytes(tool.Schema, "required").Raw; got != `["repo"]` {
		t.Errorf("got %s", tool.Schema)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(`{"oneOf":[{"$ref":"#/$defs/a"},{"properties":{"b":true}}],"$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"}],"properties":{"b":{}}}}}`)
	f.Fuzz(func(t *testing.T, schema string) {
		if !(Call{Args: schema}).WellFormed() {
			return
		}
		var root map[string]json.RawMessage
		sent := ToolSpec{Schema: json.RawMessage(schema)}.withObjectRoot().Schema
		err := json.Unmarshal(sent, &root)
		if err != nil || slices.ContainsFunc(combinators, func(name string) bool { return root[name] != nil }) {
			t.Errorf("%s is sent as %s (%v)", schema, sent, err)
		}
	})
}
