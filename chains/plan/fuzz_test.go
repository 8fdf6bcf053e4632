package plan

import (
	"io/fs"
	"testing"

	"gitbaton/chains"
	"gitbaton/gitops/disk"
)

func FuzzPaths(f *testing.F) {
	f.Add("pkg/**/*.{go,h}", "!pkg/old", "pkg/a/b.go")
	f.Add(".", "[a-", "a")
	f.Fuzz(func(t *testing.T, glob, other, name string) {
		if !fs.ValidPath(name) || name == "." {
			return
		}
		for _, by := range []chains.Unit{chains.ByFile, chains.ByFolder} {
			items, _ := matchPaths(chains.Paths{Globs: []string{glob, other}, By: by}, []string{name})
			if len(items) > 1 || len(items) == 1 && !disk.Within(name, items[0]) {
				t.Fatalf("%q is in the items %q", name, items)
			}
		}
	})
}
