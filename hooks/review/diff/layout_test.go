package diff

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"pgregory.net/rapid"
)

// However a diff is divided, each part fits, names its file, and gives each byte at its true line.
func TestPartsLoseNothing(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "界", "=== "}).Draw(t, "text"), rapid.SampledFrom([]int{0, 3, 40, 900}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		lines, limit := rapid.SliceOfN(line, 1, 40).Draw(t, "lines"), rapid.IntRange(1<<10, 4<<10).Draw(t, "limit")
		hunk := &gitdiff.TextFragment{NewPosition: 1, NewLines: int64(len(lines))}
		for _, text := range lines {
			hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: gitdiff.OpAdd, Line: text + "\n"})
		}
		got := make([]string, len(lines))
		c := Change{Files: []*gitdiff.File{{OldName: "a\nb", NewName: "a\nb", TextFragments: []*gitdiff.TextFragment{hunk}}}}
		for _, part := range c.Parts(limit) {
			const head = "=== \"a\\nb\"\n"
			if len(part) > limit || !strings.HasPrefix(part, head) {
				t.Fatalf("a part of %d bytes:\n%s", len(part), part)
			}
			for row := range strings.Lines(strings.ReplaceAll(part, head, "")) {
				number, text, _ := strings.Cut(row, " +")
				n, err := strconv.Atoi(number)
				if err != nil {
					t.Fatal(err)
				}
				got[n-1] += strings.TrimSuffix(text, "\n")
			}
		}
		if strings.Join(got, "\n") != strings.Join(lines, "\n") {
			t.Fatalf("the parts hold %q", got)
		}
	})
}

func TestAnEditIsShownInItsFunction(t *testing.T) {
	long := strings.Repeat("\tstep()\n", longestFunction)
	for name, test := range map[string]struct{ text, want string }{
		"Go":        {"var v\n\nfunc f() {\n\ta()\n\tif x {\n\t\tEDIT\n\t}\n\n\tb()\n}\n\nfunc g() {}\n", "3 4 5 6 7 8 9 10"},
		"Python":    {"class A:\n  def f(\n    self,\n  ):\n    for x in y(z):\n      EDIT\n    b()\n\n  def g(self):\n    pass\n", "2 3 4 5 6 7"},
		"C":         {"int g;\nstatic int f(int a)\n{\n\twhile (a) {\n\t\tEDIT\n\t}\n}\nint h;\n", "2 3 4 5 6 7"},
		"Java":      {"class A {\n  public int f(int a) throws E {\n    a();\n    EDIT\n  }\n  int h;\n}\n", "2 3 4 5"},
		"Ruby":      {"class A\n  def f\n    a\n    EDIT\n  end\nend\n", "2 3 4 5"},
		"long":      {"func f() {\n" + long + "\tEDIT\n}\n", fmt.Sprint("1 ... ", longestFunction+2)},
		"top level": {"func f() {\n}\nvar (\n\ta\n\tEDIT\n)\n", "5"},
		"prose":     {"# Title\n\nWords (some)\nEDIT\nMore\n", "4"},
	} {
		before, after, _ := strings.Cut(test.text, "EDIT")
		edited := before[strings.LastIndex(before, "\n")+1:] + "EDIT" + after[:strings.Index(after, "\n")+1]
		hunk := &gitdiff.TextFragment{NewPosition: int64(strings.Count(before, "\n") + 1), Lines: []gitdiff.Line{{Op: gitdiff.OpAdd, Line: edited}}}
		c := Change{
			Files:    []*gitdiff.File{{OldName: "f", NewName: "f", TextFragments: []*gitdiff.TextFragment{hunk}}},
			newTexts: map[string][]byte{"f": []byte(test.text)},
		}
		var shown []string
		for row := range strings.Lines(strings.TrimPrefix(c.Parts(1 << 20)[0], "=== f\n")) {
			shown = append(shown, strings.Fields(row)[0])
		}
		if got := strings.Join(shown, " "); got != test.want {
			t.Errorf("%s: lines %s are shown, want %s", name, got, test.want)
		}
	}
}
