package cite

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func resolve(word string) string {
	if slices.Contains([]string{"a.go", "src/b.ts", "Makefile"}, word) {
		return word
	}
	return ""
}

func TestFind(t *testing.T) {
	for text, want := range map[string]string{
		"see a.go:12-40.":                              "a.go:12-40",
		"`a.go:12:5` and src/b.ts#L3-L9":               "a.go:12-12 src/b.ts:3-9",
		"`a.go` lines 12–40, 50 and 60 to 62":          "a.go:12-40 a.go:50-50 a.go:60-62",
		"`a.go:1-2`, `:50-60`, `70`; it returns (81)":  "a.go:1-2 a.go:50-60 a.go:70-70 a.go:81-81",
		"a.go:62,74 and Makefile:3":                    "a.go:62-62 a.go:74-74 Makefile:3-3",
		"- a.go has helpers at 30-35\n  and at line 9": "a.go:30-35 a.go:9-9",
		"- a.go\n- exit code (2), line 7":              "",
		"a.go calls f(3) on localhost:8080":            "",
		"a.go and gone.go:4 (5)":                       "",
		"a.go:0 a.go:9-3":                              "a.go:9-9",
	} {
		var got []string
		for _, c := range Find(text, resolve) {
			if c.Lines.First > 0 {
				got = append(got, fmt.Sprintf("%s:%d-%d", c.Path, c.Lines.First, c.Lines.Last))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestNames(t *testing.T) {
	got := Names("Make `parse` keep max_depth. When set, Find calls walk() in readTree, as HTTP does.\nTask: Rename readTree.")
	if want := []string{"parse", "max_depth", "Find", "walk", "readTree"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

const code = "package p\n\nimport (\n\t\"os\"\n)\n\n// A is first.\nfunc A() {\n\tone()\n\n\ttwo()\n}\n\nfunc B() {}\n"

func TestExcerpt(t *testing.T) {
	e := NewExcerpt(code)
	if imports, _ := e.Imports(); imports != (Range{1, 5}) {
		t.Errorf("the imports are %v", imports)
	}
	if imports, found := NewExcerpt("# Guide\n\n```go\n" + code + "```\n").Imports(); found {
		t.Errorf("a document has the imports %v", imports)
	}
	if around := e.Around(Range{11, 11}); around != (Range{7, 13}) {
		t.Errorf("the declaration is %v", around)
	}
	if room := e.Add(e.All(), 20); room != 20 || !e.Empty() {
		t.Errorf("a range that does not fit left %d bytes and %q", room, e)
	}
	e.Add(Range{8, 9}, 100)
	e.Add(Range{14, 99}, 100)
	if want := "8│func A() {\n9│\tone()\n…\n14│func B() {}"; e.String() != want {
		t.Errorf("got %q, want %q", e, want)
	}
}

func FuzzQuote(f *testing.F) {
	f.Add("`a.go:9-11`, `14` and lines 99 to 9999999", code)
	f.Fuzz(func(t *testing.T, text, content string) {
		const limit = 200
		e, room := NewExcerpt(content), limit
		for _, c := range Find(text, resolve) {
			if c.Lines.First > 0 {
				room = e.Add(e.Around(c.Lines), room)
			}
		}
		if room < 0 || len(e.String()) > 2*limit {
			t.Errorf("%d bytes are left after %q", room, e)
		}
	})
}
