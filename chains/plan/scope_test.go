package plan

import (
	"strings"
	"testing"
)

func TestScope(t *testing.T) {
	for _, c := range []struct{ globs, in, out string }{
		{"pkg", "pkg pkg/a/b.go", "x/pkg/a.go pkg2"},
		{"pkg/", "pkg/a.go", "pkg x/pkg/a.go"},
		{"./pkg/auth", "pkg/auth/a.go", "pkg/a.go"},
		{"*.go", "a.go x/y/a.go", "a.md"},
		{"cmd/**/*.{go,md}", "cmd/a.go cmd/x/a.md", "x/cmd/a.go cmd/a.txt"},
		{"#*", "x/#a", "a"},
		{". !vendor", "a x/vendor/a", "vendor/a"},
		{"!pkg/gen pkg", "pkg/a.go", "pkg/gen/a.go a.go"},
		{"!*_test.go", "a.go", "x/a_test.go"},
	} {
		s, err := NewScope(strings.Fields(c.globs))
		if err != nil {
			t.Fatal(err)
		}
		for want, names := range map[bool]string{true: c.in, false: c.out} {
			for name := range strings.FieldsSeq(names) {
				if s.Allows(name) != want {
					t.Errorf("scope %s allows %s: got %v", c.globs, name, !want)
				}
			}
		}
	}
	for _, glob := range []string{"", "!", "/etc", "a/../..", "!../a", "[a"} {
		if _, err := NewScope([]string{glob}); err == nil {
			t.Errorf("the scope %q was accepted", glob)
		}
	}
}
