package ui

import (
	"slices"
	"strings"
	"testing"
)

const sqlPatch = "diff --git a/db/a.sql b/db/a.sql\nindex 1..2\n--- a/db/a.sql\n+++ b/db/a.sql\n@@ -1,2 +1,2 @@\n--- old\n+++ new\n same\n"

func TestAChangedLineIsNotTakenForAHeader(t *testing.T) {
	var classes []string
	for _, row := range patchRows(sqlPatch) {
		classes = append(classes, row.Class)
	}
	if want := []string{"file", "skip", "skip", "skip", "soft", "out", "in", ""}; !slices.Equal(classes, want) {
		t.Errorf("got %q, want %q", classes, want)
	}
	if got, want := changedLines(&Stream{}, sqlPatch), []Styled{"db/a.sql", "--- old", "+++ new"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFileOf(t *testing.T) {
	for names, want := range map[string]string{
		"a/lib/x b/lib/x": "lib/x", "a/a b/c b/a b/c": "a b/c", "a/old b/web/new": "web/new", `"a/\t" "b/\t"`: `\t`,
	} {
		if got := fileOf("diff --git " + names); got != want {
			t.Errorf("%s: got %q, want %q", names, got, want)
		}
	}
}

func FuzzPatchKeepsItsLines(f *testing.F) {
	for _, seed := range []string{sqlPatch, "diff \n@@\r\n+", "diff --git \"\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, patch string) {
		s := &Stream{}
		lines := s.colouredPatch(patch)
		if len(lines) != len(slices.Collect(strings.Lines(patch))) || len(changedLines(s, patch)) > len(lines) {
			t.Errorf("the lines are %q", lines)
		}
	})
}
