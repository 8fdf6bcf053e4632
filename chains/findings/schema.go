package findings

import (
	_ "embed"
	"encoding/json"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// The gate's own agents. The prover is a checker that can also run tests.
const (
	Reviewer = "baton.reviewer"
	Checker  = "baton.review-checker"
	Prover   = "baton.review-prover"
)

//go:embed schema.json
var schema string

const (
	droppedSchema = `{"type": "array", "items": {"type": "object", "required": ["title", "reason"], "properties":
		{"title": {"type": "string"}, "path": {"type": "string"}, "severity": {"type": "string"}, "reason": {"type": "string"}}}}`
	proofSchema = `{"type": "string", "enum": ["proved", "disproved", "undecided"]}`
	testSchema  = `{"type": "object", "required": ["path", "command"], "properties": {"path": {"type": "string"}, "command": {"type": "string"}}}`
)

// Checks reports whether an agent judges the findings of others.
func Checks(agent string) bool { return agent == Checker || agent == Prover }

// SchemaFor returns the form in which an agent of a review gives its findings.
// Each is told only of the fields that it may use.
func SchemaFor(agent string) json.RawMessage {
	const finding = "properties.findings.items.properties."
	text := schema
	if Checks(agent) {
		text = setRaw(text, "properties.dropped", droppedSchema)
	}
	if agent == Prover {
		text = setRaw(setRaw(text, finding+"proof", proofSchema), finding+"test", testSchema)
	}
	return json.RawMessage(gjson.Get(text, "@ugly").Raw)
}

// setRaw puts JSON at a path of this package's own, which cannot be malformed.
func setRaw(text, path, raw string) string {
	text, _ = sjson.SetRaw(text, path, raw)
	return text
}
