package chains

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"gitbaton/agents/source"
)

// compiledSchemas holds schemas by their text. Steps often share one, and it is
// needed each time that their chain or an answer is checked.
var compiledSchemas sync.Map

// compileSchema prepares an outputSchema. It reads no file and no network.
func compileSchema(text json.RawMessage) (*jsonschema.Resolved, error) {
	if known, found := compiledSchemas.Load(string(text)); found {
		return known.(*jsonschema.Resolved), nil
	}
	resolved, err := resolveSchema(text)
	if err == nil {
		compiledSchemas.Store(string(text), resolved)
	}
	return resolved, err
}

// PrepareSchema compiles a schema before it is needed. Whoever needs it is told if it is wrong.
func PrepareSchema(text json.RawMessage) { _, _ = compileSchema(text) }

func resolveSchema(text json.RawMessage) (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			err = fmt.Errorf("%q cannot be a JSON %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
		} else if strings.Contains(err.Error(), "into an int") { // the library names no keyword
			err = errors.New("a bound such as minItems or maxLength must be a whole number, without quotes")
		}
		return nil, source.InWords(err)
	}
	index := schemaIndex{all: map[string]*jsonschema.Schema{}, ended: map[*jsonschema.Schema]bool{}}
	index.add("#", &schema)
	if err := index.check(); err != nil {
		return nil, err
	}
	// The library knows two drafts, each by its exact address. The numbered
	// drafts are read as the last of them, and the dated ones as 2020-12.
	if strings.Contains(schema.Schema, "draft-0") || schema.Schema == "" && index.old {
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	} else if schema.Schema = ""; index.old {
		return nil, errors.New(`"dependencies" and a list under "items" belong to draft-07; name that in $schema`)
	}
	return schema.Resolve(nil)
}

// validate returns what a model must correct for value to match the schema.
func validate(schema, value json.RawMessage) error {
	const longest = 2000 // the library quotes the offending value whole
	compiled, err := compileSchema(schema)
	if err != nil {
		return err
	}
	var doc any
	if err := json.Unmarshal(value, &doc); err != nil {
		return err
	}
	if err = compiled.Validate(doc); err == nil {
		return nil
	}
	// Each level wraps the error with its place; the innermost says it all.
	for inner := errors.Unwrap(err); errors.Unwrap(inner) != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	fault := strings.ReplaceAll(strings.TrimPrefix(err.Error(), "validating "), "<invalid reflect.Value>", "null")
	if len(fault) > longest {
		fault = strings.ToValidUTF8(fault[:longest/2]+" ... "+fault[len(fault)-longest/2:], "")
	}
	return fmt.Errorf("the JSON does not match the schema at %s", fault)
}

// schemaIndex finds the faults that the library lets through: a misspelt type,
// which no answer could satisfy, and a $ref that validation would follow for ever.
type schemaIndex struct {
	// all holds every subschema under the reference that names it.
	all map[string]*jsonschema.Schema
	// ended is false for a schema whose references are being followed.
	ended map[*jsonschema.Schema]bool
	// old says that a keyword of draft-07 is used that later drafts dropped.
	old bool
}

func (v *schemaIndex) add(at string, s *jsonschema.Schema) {
	if s == nil {
		return
	}
	v.all[at] = s
	v.old = v.old || s.ItemsArray != nil || s.DependencySchemas != nil || s.DependencyStrings != nil
	for key, child := range map[string]*jsonschema.Schema{
		"items": s.Items, "additionalItems": s.AdditionalItems, "contains": s.Contains, "unevaluatedItems": s.UnevaluatedItems,
		"additionalProperties": s.AdditionalProperties, "propertyNames": s.PropertyNames, "unevaluatedProperties": s.UnevaluatedProperties,
		"not": s.Not, "if": s.If, "then": s.Then, "else": s.Else,
	} {
		v.add(at+"/"+key, child)
	}
	for key, list := range map[string][]*jsonschema.Schema{
		"items": s.ItemsArray, "prefixItems": s.PrefixItems, "allOf": s.AllOf, "anyOf": s.AnyOf, "oneOf": s.OneOf,
	} {
		for i, child := range list {
			v.add(fmt.Sprintf("%s/%s/%d", at, key, i), child)
		}
	}
	for key, named := range map[string]map[string]*jsonschema.Schema{
		"$defs": s.Defs, "definitions": s.Definitions, "properties": s.Properties, "patternProperties": s.PatternProperties,
		"dependentSchemas": s.DependentSchemas, "dependencies": s.DependencySchemas,
	} {
		for name, child := range named {
			v.add(at+"/"+key+"/"+strings.ReplaceAll(strings.ReplaceAll(name, "~", "~0"), "/", "~1"), child)
		}
	}
}

func (v *schemaIndex) check() error {
	types := []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	for _, at := range slices.Sorted(maps.Keys(v.all)) {
		s := v.all[at]
		for _, name := range append([]string{s.Type}, s.Types...) {
			if name != "" && !slices.Contains(types, name) {
				return fmt.Errorf("unknown type %q at %s%s", name, at, source.Hint(name, types))
			}
		}
		if at != "#" {
			s.ID = "" // so that every $ref starts from the root, as follow takes it
		}
		if err := v.follow(s); err != nil {
			return err
		}
	}
	return nil
}

// follow visits the schemas that apply to the same value as s.
func (v *schemaIndex) follow(s *jsonschema.Schema) error {
	if ended, seen := v.ended[s]; s == nil || ended {
		return nil
	} else if seen {
		return errors.New("a $ref leads back to itself")
	}
	v.ended[s] = false
	next := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else},
		slices.Collect(maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.DependencySchemas)))
	for _, ref := range []string{s.Ref, s.DynamicRef} {
		at, _ := url.PathUnescape(ref) // a malformed one names nothing
		if ref != "" && v.all[at] == nil {
			return fmt.Errorf(`$ref %q must point inside the schema, as "#/$defs/name" does`, ref)
		}
		next = append(next, v.all[at])
	}
	for _, other := range next {
		if err := v.follow(other); err != nil {
			return err
		}
	}
	v.ended[s] = true
	return nil
}
