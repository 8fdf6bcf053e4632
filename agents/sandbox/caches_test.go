package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestSeedLinksOnlyWhatNeverChanges(t *testing.T) {
	cache, dir := t.TempDir(), t.TempDir()
	linked := map[string]bool{"cache/index/a.crate": true, "index/x/.cache/se/rd/serde": false, "a/1-SNAPSHOT/a-1-SNAPSHOT.jar": false}
	for name := range linked {
		file := filepath.Join(cache, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, make([]byte, 1<<16), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	store, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	if err := seed(store, cache); err != nil {
		t.Fatal(err)
	}
	for name, want := range linked {
		info, err := os.Lstat(filepath.Join(dir, cache, name))
		if err != nil {
			t.Fatal(err)
		}
		if got := !info.Mode().IsRegular(); got != want {
			t.Errorf("%s is a link: %t, want %t", name, got, want)
		}
	}
}
