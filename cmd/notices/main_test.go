package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// This fails as soon as a dependency without a licence is added, and not at the release.
func TestAllThatIsLinkedHasItsNotice(t *testing.T) {
	packages, err := linked("gitbaton/cmd/git-baton", runtime.GOOS+"/"+runtime.GOARCH)
	if err != nil {
		t.Fatal(err)
	}
	notices, err := collect(packages)
	if err != nil {
		t.Fatal(err)
	}
	var page strings.Builder
	if err := write(&page, notices); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\nGo: ", "The Go Authors", "\ngithub.com/go-git/go-git/v5 v", "Apache License", ": NOTICE\n", "Betterleaks", "Catwalk"} {
		if !strings.Contains(page.String(), want) {
			t.Errorf("the notices lack %q", want)
		}
	}
	if strings.Contains(page.String(), "go-cmp") {
		t.Error("the notices name a module that only tests use")
	}
}

func TestCollect(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"LICENSE", "lib/COPYING.txt", "lib/used/icu-license.html", "lib/used/license.go", "lib/unused/LICENSE", "bare/README"} {
		file := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte("terms\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	lib := listedPackage{Dir: root + "/lib/used", Module: &listedModule{Path: "lib", Version: "v1", Dir: root + "/lib"}}
	notices, err := collect([]listedPackage{lib})
	if err != nil || len(notices) != 2 || notices["lib v1: COPYING.txt"] != "terms" || notices["lib v1: used/icu-license.html"] != "terms" {
		t.Errorf("got %v, %v; want the module's notice and the used package's", notices, err)
	}
	bare := listedPackage{Dir: root + "/bare", Module: &listedModule{Path: "bare", Version: "v2", Dir: root + "/bare"}}
	if _, err := collect([]listedPackage{lib, bare}); err == nil || !strings.Contains(err.Error(), "bare v2 has no licence") {
		t.Errorf("got %v for a module with no licence", err)
	}
}
