package source

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestDecodeIgnoresHowAFileWasSaved(t *testing.T) {
	for _, saved := range []string{"a\né\n", "\xef\xbb\xbfa\r\né\r\n", "\xff\xfea\x00\r\x00\n\x00\xe9\x00\n\x00", "\xfe\xff\x00a\x00\n\x00\xe9\x00\n"} {
		if got := Decode([]byte(saved)); got != "a\né\n" {
			t.Errorf("Decode(%q) = %q", saved, got)
		}
	}
}

func TestReadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.md")
	if err := os.WriteFile(path, make([]byte, MaxSize+1), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Read(path); err == nil || !strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("got %v, want the limit named", err)
	}
}

func TestJSONErrorsHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"n\": 1, // fine\n}":       "",
		"{\n\"n\": 1\n\"m\": 2}":        "f:3: not valid JSON",
		"{\n// \"\n\"n\": \"one\"}":     "f:3: n must be a whole number, not a string",
		"\n" + strings.Repeat("[", 1e6): "f:2: nested deeper",
	} {
		doc, err := ParseJSON("f", text)
		if err == nil {
			err = doc.Decode(&struct {
				N int `json:"n"`
			}{})
		}
		if (err == nil) != (want == "") || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseJSON(f *testing.F) {
	f.Add("{\n\"a\": [1, null, /* ] */ {\"b\": \"\\\"[\"},], // c\n}")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := ParseJSON("f", text)
		if problem, ok := errors.AsType[Problem](err); ok && problem.Line > 0 {
			return
		}
		if err != nil || !json.Valid(doc.Bytes()) || doc.Field().Line < 1 {
			t.Errorf("%q is neither JSON nor an error at its line: %v", text, err)
		}
	})
}

func FuzzJSONValues(f *testing.F) {
	f.Add(`a {"b": [1]} [oops {"c": "}"} {`)
	f.Fuzz(func(t *testing.T, text string) {
		last := 0
		for start, end := range JSONValues(text) {
			if start < last || !json.Valid([]byte(text[start:end])) {
				t.Fatalf("%q at %d, after %d", text[start:end], start, last)
			}
			last = end
		}
	})
}
