package source

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/source/sourcetest"
)

func TestFrontmatterAsPeopleWriteIt(t *testing.T) {
	for header, want := range map[string]string{
		"description: Use when: the build #2 fails":     "Use when: the build #2 fails",
		"description: Use when:":                        "Use when:",
		"description: Use when: a\n  or b":              "Use when: a or b",
		"description: [beta] scans":                     "[beta] scans",
		`description: "Fast" scans`:                     `"Fast" scans`,
		"description:tight":                             "tight",
		"description:\u00a0pasted":                      "pasted",
		"description: >\n  one\n  ---\n  two":           "one --- two",
		"description: |\n\ttabbed":                      "tabbed",
		"a: &x shared\nb: c: d\ndescription: *x":        "shared",
		"# a comment\nDescription: 1.10 # and one more": "1.10",
	} {
		front, err := ParseFront("f", "\n--- \n"+header+"\nname: last\n---\nBody")
		if err != nil {
			t.Errorf("%q: %v", header, err)
			continue
		}
		nameLine := 4 + strings.Count(header, "\n")
		if got := front.Text("description"); got != want || front.Fields[len(front.Fields)-1].Line != nameLine || front.Body != "Body" || front.BodyLine != nameLine+2 {
			t.Errorf("%q: description %q in %+v", header, got, front)
		}
	}
}

func TestBrokenFrontmatterKeepsItsNameAndTellsEveryLine(t *testing.T) {
	bomb := "l0: &l0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("l%d: &l%d [%sx]\n", i, i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	for rest, wants := range map[string][]string{
		"tools: [read\nmodel: 'x\n---\n":       {"f:3: not valid YAML", "f:4: not valid YAML"},
		"model: a\nmodel: b\n---\n":            {"f:4: model is already set on line 3"},
		"description: x\n  tools: read\n---\n": {"f:4: not valid YAML"},
		"\nBody":                               {"f:1: the frontmatter is never closed"},
		bomb + "---\n":                         {"aliases that expand past the limit"},
		"a: &a [*a]\n---\n":                    {"f:3: a is nested deeper"},
		"a: " + strings.Repeat("[", 70) + strings.Repeat("]", 70) + "\n---\n": {"f:3: a is nested deeper"},
		"a: " + strings.Repeat("[", 1e5) + "\n---\n":                          {"f:3: not valid YAML: nested deeper"},
	} {
		front, err := ParseFront("f", "---\nname: n\n"+rest)
		for _, want := range wants {
			if err == nil || !strings.Contains(err.Error(), want) || front.Text("name") != "n" {
				t.Errorf("%.40q: got %v and the name %q, want %q", rest, err, front.Text("name"), want)
			}
		}
	}
}

func TestOnlyAnUnindentedLineCloses(t *testing.T) {
	for _, inner := range []string{"  ---", "\t---", "\u00a0---", "  --- ", "  ----", "  a ---"} {
		for end, body := range map[string]string{"---": "", "---\u00a0\t\n": "", "---\n---\n ---\n": "---\n ---\n"} {
			front, err := ParseFront("f", "---\ndescription: |\n  text\n"+inner+"\ntools: read\n"+end)
			if err != nil || front.Text("tools") != "read" || front.Body != body || front.BodyLine != 7 {
				t.Errorf("%q, then %q: got %+v, %v", inner, end, front, err)
			}
		}
	}
	for _, text := range []string{"", "----\na: b\n---\n", "--- a\n---\n", "text\n---\na: b\n---\n", "+++\na = 1\n+++\n"} {
		if front, err := ParseFront("f", text); front != nil || err != nil {
			t.Errorf("%q has frontmatter: %+v, %v", text, front, err)
		}
	}
}

func TestRealFilesSplitAtTheirSecondFence(t *testing.T) {
	err := filepath.WalkDir(sourcetest.Glob(t, "corpus")[0], func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" {
			return err
		}
		text, err := Read(path)
		if !strings.HasPrefix(text, "---\n") {
			return err
		}
		_, want, _ := strings.Cut(text, "\n---\n")
		front, err := ParseFront(path, text)
		if front.Body != want || len(front.Fields) == 0 {
			t.Errorf("%s: %d fields, and the body starts %.40q", path, len(front.Fields), front.Body)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}

func FuzzParseFront(f *testing.F) {
	f.Add("---\nname: a\ndescription: b: c\ntools:\n\t- read\nx: &x [1]\ny: *x\n---\nbody")
	f.Add("# no frontmatter")
	f.Fuzz(func(t *testing.T, text string) {
		front, err := ParseFront("f", text)
		if front == nil {
			if err != nil {
				t.Fatalf("an error without frontmatter: %v", err)
			}
			return
		}
		if !strings.HasSuffix(text, front.Body) {
			t.Fatalf("the body %q is not the file's end", front.Body)
		}
		var problems Problems
		problems.Add(Pos{}, err)
		for _, p := range problems {
			if p.Line < 1 {
				t.Fatalf("no line: %v", p)
			}
		}
	})
}
