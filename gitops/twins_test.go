package gitops_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

// Whoever searches the twins, the files are those that git finds.
func TestTwinsAreSearchedAsGitWould(t *testing.T) {
	files := map[string]string{"empty": "", "call": "f(x) | a.b\n", "letters": "aXb Ünï\n", "escape": `\d 12`}
	for _, at := range []int{64<<10 - 3, 127<<10 - 3, 200 << 10} {
		files[fmt.Sprint("long", at)] = strings.Repeat("-", at) + "needle"
	}
	user := gittest.New(t, files)
	repo := user.Open()
	// However quickly the files were committed, the index is younger.
	later := time.Now().Add(time.Minute)
	if err := os.Chtimes(repo.IndexFile(), later, later); err != nil {
		t.Fatal(err)
	}
	listed, err := repo.ListTree(t.Context(), user.Hash("HEAD^{tree}"), ".")
	if err != nil {
		t.Fatal(err)
	}
	twins, attributes := repo.Twins(listed), repo.PrivateIndex(filepath.Join(t.TempDir(), "index"), false)
	for _, pattern := range []string{"needle", "a.b", `a\.b`, `f\(x\) \|`, "none|Ünï|12", `\d`, `\\d`, "ünï", "axb", "none\naXb", "x) |", ""} {
		for _, g := range []gitops.Grep{{}, {Literal: true}, {IgnoreCase: true}} {
			g.Pattern, g.Root, g.Path = pattern, user.Dir, "."
			var want []string
			refused := repo.Grep(t.Context(), g, func(line gitops.GrepLine) bool { want = append(want, line.Path); return true })
			got, unknown, err := twins.Search(t.Context(), g, listed, attributes)
			if !slices.Equal(got, slices.Compact(want)) || len(unknown) > 0 || (err == nil) != (refused == nil) {
				t.Errorf("%+v: got %q, unknown %q, %v; want %q, %v", g, got, unknown, err, want, refused)
			}
		}
	}
}
