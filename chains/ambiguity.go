package chains

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"gitbaton/agents/source"
)

// ErrAmbiguous marks an answer that comes with a second one. Neither is picked,
// since nothing tells a draft from a verdict.
var ErrAmbiguous = errors.New("the answer can be read in two ways")

// SameJSON reports whether two texts are one JSON value, and can be read as no other.
func SameJSON(a, b []byte) bool {
	var first, second any
	if json.Unmarshal(a, &first) != nil || json.Unmarshal(b, &second) != nil || !reflect.DeepEqual(first, second) {
		return false
	}
	// Decoding keeps only the last of a repeated key.
	return newOutline().add(gjson.ParseBytes(a), nil) == nil && newOutline().add(gjson.ParseBytes(b), nil) == nil
}

// checkOnlyAnswer fails if there is a second answer inside value, or in the texts that came with it.
func (d *Data) checkOnlyAnswer(value json.RawMessage, texts []string) error {
	schema := &jsonschema.Schema{}
	if d.Schema != nil {
		compiled, err := compileSchema(d.Schema)
		if err != nil {
			return fmt.Errorf("read the schema: %w", err)
		}
		schema = compiled.Schema()
	}
	answer, parts := gjson.ParseBytes(value), newOutline()
	if err := parts.add(answer, schema); err != nil {
		return err
	}
	items := itemShapes(schema)
	if sign := parts.secondAnswer(strings.Join(parts.undescribed, "\n"), items); sign != "" {
		return fmt.Errorf("%w: it has %s under a key that the schema does not have", ErrAmbiguous, sign)
	}
	shapes := append(items, d.wholeShape(answer, schema))
	for _, text := range texts {
		rest, another := parts.withoutCopies(text, answer)
		sign := parts.secondAnswer(rest, shapes)
		if another {
			sign = "another JSON value"
		}
		if sign != "" {
			return fmt.Errorf("%w: there is %s outside the JSON that was given as the answer", ErrAmbiguous, sign)
		}
	}
	return nil
}

// shape is what an answer, or an object in it, is recognised by, even when it
// is cut short, breaks the schema or is not written as JSON.
type shape struct {
	// A text looks like it once it has enough of its keys.
	keys   []string
	enough int
	// properties has the schemas of its members, for the values that they allow.
	properties map[string]*jsonschema.Schema
}

// wholeShape is the shape of the answer itself.
func (d *Data) wholeShape(answer gjson.Result, schema *jsonschema.Schema) shape {
	keys := slices.Clone(schema.Required)
	pointers := slices.Clone(d.paths)
	for _, f := range d.fanOuts {
		pointers = append(pointers, f.From.Path)
	}
	for _, pointer := range pointers {
		if tokens := pointerTokens(pointer); len(tokens) > 0 {
			keys = append(keys, tokens[0])
		}
	}
	if len(keys) == 0 && answer.IsObject() {
		keys = slices.Concat(slices.Sorted(maps.Keys(schema.Properties)), slices.Sorted(maps.Keys(answer.Map())))
	}
	return shape{keys: keys, enough: 1, properties: schema.Properties}
}

// itemShapes returns the shapes of the objects inside an answer. One key, such
// as "path", says nothing: any quoted code may have it.
func itemShapes(schema *jsonschema.Schema) (shapes []shape) {
	index := schemaIndex{all: map[string]*jsonschema.Schema{}}
	index.add("#", schema)
	for _, at := range slices.Sorted(maps.Keys(index.all)) {
		if s := index.all[at]; s != schema && len(s.Properties) > 0 {
			shapes = append(shapes, shape{keys: s.Required, enough: 2, properties: s.Properties})
		}
	}
	return shapes
}

// outline is what an answer is made of.
type outline struct {
	// objects holds the JSON of each object in it, and members each key with its string.
	objects map[string]bool
	members map[[2]string]bool
	// undescribed holds the members that its schema lets through without naming.
	undescribed []string
}

func newOutline() *outline {
	return &outline{objects: map[string]bool{}, members: map[[2]string]bool{}}
}

// add takes in a value, and fails on a key that it has twice. The schema may be nil.
func (o *outline) add(value gjson.Result, schema *jsonschema.Schema) (err error) {
	schema = cmp.Or(schema, &jsonschema.Schema{})
	if value.IsArray() {
		value.ForEach(func(_, item gjson.Result) bool {
			err = o.add(item, schema.Items)
			return err == nil
		})
	}
	if !value.IsObject() {
		return err
	}
	o.objects[value.Raw] = true
	seen := map[string]bool{}
	value.ForEach(func(key, member gjson.Result) bool {
		name := propertyNamed(schema, key.Str)
		switch {
		case seen[name]:
			err = fmt.Errorf("%w: an object in it has the key %.80q twice", ErrAmbiguous, name)
		case schema.Properties[name] == nil && namesAllMembers(schema):
			o.undescribed = append(o.undescribed, key.Raw+":"+member.Raw)
			err = newOutline().add(member, nil)
		default:
			o.members[[2]string{name, member.Str}] = true
			err = o.add(member, schema.Properties[name])
		}
		seen[name] = true
		return err == nil
	})
	return err
}

// propertyNamed returns the property that a key would be decoded as: Go's
// decoder, unlike the schema, ignores case.
func propertyNamed(schema *jsonschema.Schema, key string) string {
	if schema.Properties[key] != nil {
		return key
	}
	for name := range schema.Properties {
		if strings.EqualFold(name, key) {
			return name
		}
	}
	return key
}

// namesAllMembers reports whether a schema's properties are all that it says of an object.
func namesAllMembers(s *jsonschema.Schema) bool {
	return len(s.Properties) > 0 && s.AdditionalProperties == nil && s.Ref == "" && s.If == nil &&
		len(s.PatternProperties)+len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0
}

// withoutCopies returns text less the JSON that only repeats the answer or an
// object in it. It sets another for a different list or single value, which
// has no keys for secondAnswer to find.
func (o *outline) withoutCopies(text string, answer gjson.Result) (rest string, another bool) {
	if whole := gjson.Parse(text); answer.Type != gjson.JSON && whole.Type != gjson.JSON && gjson.Valid(text) {
		return "", !SameJSON([]byte(text), []byte(answer.Raw))
	}
	var kept strings.Builder
	from := 0
	for start, end := range source.JSONValues(text) {
		found := encode(json.RawMessage(text[start:end]))
		// A copy has the same bytes, though its keys may be in another order.
		if o.objects[string(found)] || len(found) == len(answer.Raw) && SameJSON(found, []byte(answer.Raw)) {
			kept.WriteString(text[from:start] + "\n")
			from = end
		} else if answer.IsArray() && found[0] == '[' && source.AtLineEnd(text[end:]) {
			another = true
		}
	}
	return kept.String() + text[from:], another
}

// secondAnswer names what makes text look like one of the shapes, or returns "".
func (o *outline) secondAnswer(text string, shapes []shape) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	for _, s := range shapes {
		var found []string
		for _, key := range s.keys {
			if keyPattern(key).MatchString(text) {
				found = append(found, fmt.Sprintf("%q", key))
			}
			if len(found) == s.enough {
				return "more JSON with " + strings.Join(found, " and ")
			}
		}
		for _, key := range slices.Sorted(maps.Keys(s.properties)) {
			if choice := o.otherChoice(text, key, s.properties[key]); choice != "" {
				return fmt.Sprintf("a %s of %q", key, choice)
			}
		}
	}
	return ""
}

// otherChoice returns a value of the property's enum that text gives and the answer does not.
func (o *outline) otherChoice(text, key string, property *jsonschema.Schema) string {
	if property == nil {
		return ""
	}
	for _, allowed := range property.Enum {
		choice, _ := allowed.(string)
		if choice == "" || o.members[[2]string{key, choice}] {
			continue
		}
		matches := choicePattern(key, choice).FindAllStringSubmatch(text, -1)
		if slices.ContainsFunc(matches, func(match []string) bool { return match[1] == "" }) {
			return choice
		}
	}
	return ""
}

// keyPattern matches a key in JSON, also inside a string, or as Python or JavaScript would write it.
func keyPattern(key string) *regexp.Regexp {
	return regexp.MustCompile(fmt.Sprintf(`(?i)["'“]%[1]s\\*["'”]\s*:|\{\s*%[1]s\s*:`, regexp.QuoteMeta(key)))
}

// choicePattern matches the ways in which prose gives a key one of its values.
// Its one group matches where the words turn out to mean something else.
func choicePattern(key, choice string) *regexp.Regexp {
	ways := strings.Join([]string{
		`\b%[1]s[\\"'”*]*\s*[:=>][\s\\"'“*]*%[2]s\b`,                                // Severity: high
		`^[\t #>*|\d.)-]*(?:\S+:\d+:? )?%[2]s(?:[ -]%[1]s)?(?:\** ?[:|—]|\*\*| - )`, // db.go:1: high: ...
		`[(\[]%[2]s(?:[ -]%[1]s)?[)\]]`,                                             // [HIGH]
		`\b(?:found|is|are|has) (?:an?|one|two|[1-9]) \**%[2]s\**(?:-%[1]s)? `,      // found a high ...
	}, "|")
	const otherwise = `([\t *:|]*(?:(?:none|0)\W*$|level|risk))?` // "High: none", "is a low risk"
	return regexp.MustCompile(fmt.Sprintf(`(?im)(?:`+ways+`)`+otherwise, regexp.QuoteMeta(key), regexp.QuoteMeta(choice)))
}
