// Package tools is what an agent can do: the file tools, commands and the
// web, each confined to the workspace of one step.
package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
)

// Tool is something that a model can call.
type Tool struct {
	models.ToolSpec
	// Concurrent says that it only reads, so calls may run side by side.
	Concurrent bool
	// Repeatable says that it is safe to run again after a crash, but for the
	// calls that OnlyOnce, if set, picks out.
	Repeatable bool
	OnlyOnce   func(args json.RawMessage) bool
	// Repair, if set, returns the arguments that Call takes these to mean.
	Repair func(args json.RawMessage) json.RawMessage
	// Ref is "mcp:server/tool" for the tool of an MCP server.
	Ref string
	// Call runs the tool. An error other than a Halt is a result for the model.
	Call func(ctx context.Context, args json.RawMessage) (string, error)
}

// New makes a tool whose arguments decode into A. Malformed JSON, a value of
// the wrong type, a missing required argument and one that A has no field for
// never reach call.
func New[A any](name, description, schema string, call func(context.Context, A) (string, error)) Tool {
	return Tool{
		ToolSpec: models.ToolSpec{Name: name, Description: description, Schema: json.RawMessage(schema)},
		Call: func(ctx context.Context, raw json.RawMessage) (string, error) {
			var args A
			if err := decode(raw, schema, &args); err != nil {
				return "", fmt.Errorf("%w; call %s again with arguments that fit its schema", err, name)
			}
			return call(ctx, args)
		},
	}
}

func decode[A any](raw json.RawMessage, schema string, args *A) error {
	if len(bytes.TrimSpace(raw)) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	var mismatch *json.UnmarshalTypeError
	if err := json.Unmarshal(raw, &given); errors.As(err, &mismatch) {
		return fmt.Errorf("the arguments must be a JSON object (got %s)", mismatch.Value)
	} else if err != nil {
		return fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if written := len(gjson.GetBytes(raw, "@keys").Array()); written > len(given) && given != nil {
		return errors.New("an argument is given twice")
	}
	for _, required := range gjson.Get(schema, "required").Array() {
		value, ok := given[required.Str]
		// Null would decode as "", and so empty the file that it is written to.
		if !ok || string(value) == "null" && gjson.Get(schema, "properties."+gjson.Escape(required.Str)+".type").Str == "string" {
			return fmt.Errorf("the argument %q is missing", required.Str)
		}
	}
	err := DecodeStrictly(raw, args)
	if errors.As(err, &mismatch) {
		want := cmp.Or(jsonTypes[mismatch.Type.Kind()], "an integer")
		return fmt.Errorf("the argument %q must be %s (got %s)", mismatch.Field, want, mismatch.Value)
	}
	return err
}

// DecodeStrictly fills v, and refuses a key at any depth that v has no field
// for: to ignore "append" or "workdir" would do what the model did not ask.
func DecodeStrictly(raw json.RawMessage, v any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	if err == nil {
		return nil
	}
	// The library names the key only in its message.
	if key, unknown := strings.CutPrefix(err.Error(), "json: unknown field "); unknown {
		return fmt.Errorf("there is no argument %s, so nothing was done", key)
	}
	return err
}

// jsonTypes names types in the words of the schema that the model was given.
var jsonTypes = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Bool: "true or false", reflect.Float64: "a number",
	reflect.Slice: "an array", reflect.Struct: "an object", reflect.Map: "an object",
}

// ReadOnly marks t as a tool that changes nothing.
func ReadOnly(t Tool) Tool {
	t.Concurrent = true
	t.Repeatable = true
	return t
}

// Halt is an error that ends the agent's run and leaves the call unanswered.
type Halt struct{ Err error }

// Error is the text of the reason.
func (h Halt) Error() string { return h.Err.Error() }

// Unwrap returns the reason.
func (h Halt) Unwrap() error { return h.Err }

// Summary describes a call in one line that is safe for a terminal, such as
// "read auth.go".
func Summary(name, args string) string {
	subjects := gjson.GetMany(args, "command", "pattern", "path", "paths.0", "query", "url", "agent", "reason")
	if i := slices.IndexFunc(subjects, func(r gjson.Result) bool { return r.Str != "" }); i >= 0 {
		name += " " + subjects[i].Str
	}
	// Only whole words are kept: half of a key would escape masking.
	var line string
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }) {
		if len(line)+len(word) > 120 {
			return strings.TrimSpace(line + " …")
		}
		line += " " + word
	}
	return strings.TrimSpace(line)
}
