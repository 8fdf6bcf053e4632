package syntax

import (
	"fmt"
	"strings"
	"testing"
)

func TestBroken(t *testing.T) {
	for _, c := range []struct{ name, before, after, want string }{
		{"a.go", "package a\n", "package a\nfunc f() {\n", "2:12"},
		{"a.go", "package a\nfunc (", "package a\nfunc {", "<nil>"},
		{"a.go", "", "package a\nvar x = []T{{1}\n", "2:16"},
		{"a.json", "{}", "{\n\"a\": 1,\n}", "line 3"},
		{"tsconfig.json", "{} // note", "{\"a\": 1,} // note", "<nil>"},
		{"tsconfig.json", "{} // note", "{\"a\" 1} // note", "line 1"},
		{"a.yml", "a: !Ref b\n", "a: !Ref b\n---\nb: [\n", "line 3"},
		{"chart.yaml", "", "{{- if .On }}\na: 1\n{{- end }}\n", "<nil>"},
		{"a.toml", "a = 1\n", "a = 1\nb =\n", "line 2"},
		{"a.sh", "true\n", "true\nif true; then\n", "2:"},
		{"bin/run", "#!/usr/bin/env bash\n", "#!/usr/bin/env bash\necho '\n", "2:6"},
		{"Makefile", "a:\n", "a: '\n", "<nil>"},
		{"a.py", "x = 1\n", "x = (\n", "<nil>"},
	} {
		if got := fmt.Sprint(Broken(c.name, c.before, c.after)); !strings.Contains(got, c.want) {
			t.Errorf("%s, %q: got %s, want %s", c.name, c.after, got, c.want)
		}
	}
}

// A file that is left as it was is never said to be broken by that.
func FuzzBroken(f *testing.F) {
	for _, seed := range []string{"package a\n", "{} // note", "a: [\n", "a = 1\n", "#!/bin/sh\nif"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{"a.go", "a.json", "a.yml", "a.toml", "a.sh"} {
			if err := Broken(name, text, text); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	})
}
