package gitops_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

func TestCachedFoldersAreStillWatched(t *testing.T) {
	gitops.CacheFoldersAfter(t, 20*time.Millisecond)
	user := gittest.New(t, map[string]string{"a/b/one": "1", "c/two": "2"})
	repo := user.Open()
	index := repo.PrivateIndex(repo.IndexFile(), false)
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const folders, bytesEach = 4, 8
	for cached := 0; cached < folders; {
		_, err := index.Scan(t.Context())
		must(err)
		cache, _ := os.ReadFile(index.File + ".folders") // there is none at first
		cached = len(cache) / bytesEach
	}

	dir := filepath.Join(user.Dir, "a/b")
	before, err := os.Stat(dir)
	must(err)
	user.Write(map[string]string{"a/b/new": "", "c/.git/HEAD": ""})
	must(os.Chtimes(dir, before.ModTime(), before.ModTime()))
	scan, err := index.Scan(t.Context())
	must(err)
	if !slices.Equal(scan.Untracked, []string{"a/b/new"}) || !slices.Equal(scan.Repositories, []string{"c/.git"}) {
		t.Errorf("found %q and the repositories %q", scan.Untracked, scan.Repositories)
	}
}
