package mine

import (
	"strings"
	"testing"
)

// Indenting code changes nothing that mining goes by.
func FuzzLayoutDoesNotCount(f *testing.F) {
	for _, seed := range []string{"x = 1 # one\n", "r\"\"\"doc\nmore\"\"\"\nimport os", "a(b, // c\n)", "version = '1'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		indented := "\t" + strings.ReplaceAll(text, "\n", "\n\t")
		for _, name := range []string{"a.py", "a.go", "a.sql"} {
			if !languageOf(name).sameCode(strings.Split(text, "\n"), strings.Split(indented, "\n")) {
				t.Errorf("%s differs", name)
			}
		}
		prose := inDocstring(indented)
		for line := range inDocstring(text) {
			if !prose[line] {
				t.Errorf("line %d is no longer in a docstring", line)
			}
		}
	})
}
