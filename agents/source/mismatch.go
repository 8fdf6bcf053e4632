package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode"
)

// Unmarshal is json.Unmarshal with an error that is fit for people.
func Unmarshal(data []byte, v any) error { return InWords(json.Unmarshal(data, v)) }

// InWords returns err with a value of the wrong type described in JSON's terms:
// the library names Go's types, which mean nothing to whoever wrote the file.
func InWords(err error) error {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return err
	}
	return errors.New(strings.Replace(err.Error(), wrong.Error(), mismatch(wrong, "the value"), 1))
}

// mismatch says what a value should have been. whole names one that has no key.
func mismatch(wrong *json.UnmarshalTypeError, whole string) string {
	// The path has the names of embedded structs, and of fields that have no tag.
	var keys []string
	parts := strings.Split(wrong.Field, ".")
	for i, part := range parts {
		if part != "" && (i == len(parts)-1 || !unicode.IsUpper(rune(part[0]))) {
			keys = append(keys, lowerInitial(part))
		}
	}
	kind, number, _ := strings.Cut(wrong.Value, " ")
	got := map[string]string{"array": "a list", "object": "an object", "string": "a string", "number": "a number", "bool": "true or false"}[kind]
	key := cmp.Or(strings.Join(keys, "."), whole)
	if got == "" { // other decoders put a piece of the text there
		return fmt.Sprintf("%s must be %s", key, typeName(wrong.Type))
	}
	return fmt.Sprintf("%s must be %s, not %s", key, typeName(wrong.Type), cmp.Or(number, got))
}

var initial = Pattern(`^[A-Z]+`)

// lowerInitial turns the name of a Go field into its key: BaseURL into baseURL, URL into url.
func lowerInitial(name string) string { return initial().ReplaceAllStringFunc(name, strings.ToLower) }

func typeName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Float32, reflect.Float64:
		return "a number"
	case reflect.Slice, reflect.Array:
		return "a list"
	case reflect.Map, reflect.Struct, reflect.Interface:
		return "an object"
	}
	return "a whole number"
}
