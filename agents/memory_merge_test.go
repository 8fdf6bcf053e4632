package agents

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMergeMemory(t *testing.T) {
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"both append":       {"- a", "- a\n- b", "- a\n- c\n", "- a\n- b\n- c\n"},
		"both start it":     {"", "# Memory\n\n- b\n", "# Memory\n\n- c\n- b\n", "# Memory\n\n- c\n\n- b\n"},
		"one deletes":       {"- a\n- b\n", "- b\n", "- a\n- b\n- c\n", "- b\n- c\n"},
		"both rewrite":      {"- a\n", "- a1\n", "- a2\n", "- a1\n- a2\n"},
		"sections":          {"## A\n- a\n## B\n", "## A\n- a\n- b\n## B\n- x\n", "## A\n- a\n- x\n## B\n", "## A\n- a\n- b\n- x\n## B\n- x\n"},
		"a deleted section": {"## A\n- a\n", "", "## A\n- a\n- b\n", "## A\n- b\n"},
		"shared lines":      {"", "- a\n  why\n```\n# x\n```\n", "- b\n  why\n```\n# x\n```\n", "- a\n  why\n```\n# x\n```\n- b\n  why\n```\n# x\n```\n"},
		"tilde fences":      {"", "- a\n~~~\nx\n~~~\n", "- b\n~~~\ny\n~~~\n", "- a\n~~~\nx\n~~~\n- b\n~~~\ny\n~~~\n"},
		"line ends":         {"- a\r\n", "- a\r\n- b\r\n", "- a\n- c\n", "- a\r\n- b\r\n- c\r\n"},
	} {
		if got := MergeMemory(c.base, c.ours, c.theirs); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestMergeMemoryKeepsAdditionsAndHonoursDeletions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var base []string
		for i := range rapid.IntRange(0, 8).Draw(t, "lines") {
			base = append(base, fmt.Sprint(rapid.SampledFrom([]string{"- base", "- base", "## part"}).Draw(t, "kind"), i))
		}
		want := slices.Clone(base)
		sides := make([]string, rapid.IntRange(1, 4).Draw(t, "sides"))
		for s := range sides {
			for i, line := range append(slices.Clone(base), "") {
				if added := fmt.Sprint("- new", s, ".", i); rapid.Bool().Draw(t, "add") {
					sides[s] += added + "\n"
					want = append(want, added)
				}
				if strings.HasPrefix(line, "-") && rapid.Bool().Draw(t, "delete") {
					want = slices.DeleteFunc(want, func(l string) bool { return l == line })
				} else {
					sides[s] += line + "\n"
				}
			}
		}
		merged := MergeMemory(strings.Join(base, "\n"), sides...)
		got := strings.FieldsFunc(merged, func(r rune) bool { return r == '\n' })
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Fatalf("got %q, want the lines %q", merged, want)
		}
	})
}

func FuzzMergeMemory(f *testing.F) {
	f.Add("# T\n- a\n", "# T\n- a\n  b\n## S\n```\n# c\n```\n", "\ufeff- d\r\n- a\r\n")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		merged := strings.ReplaceAll(MergeMemory(base, ours, theirs), "\r", "")
		old := MemoryEntries(base)
		for _, added := range slices.Concat(MemoryEntries(ours), MemoryEntries(theirs)) {
			if !slices.Contains(old, added) && !strings.Contains(merged, strings.ReplaceAll(added, "\r", "")) {
				t.Errorf("%q is lost from %q", added, merged)
			}
		}
	})
}
