package gitops

import (
	"strings"
	"testing"
)

func TestSelects(t *testing.T) {
	for _, c := range []struct {
		paths, name string
		want        bool
	}{
		{"", "a.go", true},
		{".", "src/a.go", true},
		{"src/", "src/a.go", true},
		{"src", "src2/a.go", false},
		{"*.go", "src/deep/a.go", true},
		{"src/*.go", "lib/a.go", false},
		{"[id].js", "[id].js", true},
		{"a[", "a[", true},
		{":!docs", "a.go", true},
		{":!docs", "docs/a.md", false},
		{"src :!*_test.go", "src/a_test.go", false},
		{"src :!*_test.go", "lib/a.go", false},
	} {
		if got := Selects(strings.Fields(c.paths), c.name); got != c.want {
			t.Errorf("Selects(%q, %q) = %v", c.paths, c.name, got)
		}
	}
}
