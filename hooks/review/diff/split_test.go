package diff

import (
	"strings"
	"testing"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"pgregory.net/rapid"
)

// However a diff is divided, each part fits, is a diff, and gives each byte at its true line.
func TestSplitLosesNothing(t *testing.T) {
	line := rapid.Custom(func(t *rapid.T) string {
		return strings.Repeat(rapid.SampledFrom([]string{"a", "界", "@@ "}).Draw(t, "text"), rapid.SampledFrom([]int{0, 3, 40, 900}).Draw(t, "times"))
	})
	rapid.Check(t, func(t *rapid.T) {
		lines, limit := rapid.SliceOfN(line, 1, 40).Draw(t, "lines"), rapid.IntRange(1<<10, 4<<10).Draw(t, "limit")
		hunk := &gitdiff.TextFragment{NewPosition: 1, NewLines: int64(len(lines))}
		for _, text := range lines {
			hunk.Lines = append(hunk.Lines, gitdiff.Line{Op: gitdiff.OpAdd, Line: text + "\n"})
		}
		got := make([]string, len(lines))
		for _, part := range Split([]*gitdiff.File{{OldName: "a b", NewName: "a b", TextFragments: []*gitdiff.TextFragment{hunk}}}, limit) {
			files, _, err := gitdiff.Parse(strings.NewReader(part))
			if err != nil || len(part) > limit || len(files) == 0 || files[0].NewName != "a b" {
				t.Fatalf("a part of %d bytes: %v\n%s", len(part), err, part)
			}
			for _, file := range files {
				for _, piece := range file.TextFragments {
					for i, line := range piece.Lines {
						got[int(piece.NewPosition)-1+i] += strings.TrimSuffix(line.Line, "\n")
					}
				}
			}
		}
		if strings.Join(got, "\n") != strings.Join(lines, "\n") {
			t.Fatalf("the parts hold %q", got)
		}
	})
}
