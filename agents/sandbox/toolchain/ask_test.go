package toolchain

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"gitbaton/gitops/must"

	"github.com/google/go-cmp/cmp"
)

func TestAsk(t *testing.T) {
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, map[string]string{
			"/simple/pip/":        `<a href="https://wheels.test/pip.whl">pip</a>`,
			"/crates/config.json": `{"dl": "https://crates.test/files"}`,
		}[r.URL.Path])
	}))
	defer registry.Close()
	home := t.TempDir()
	must.Write(t, filepath.Join(home, ".cargo/config.toml"),
		"[source.crates-io]\nreplace-with = \"own\"\n[source.own]\nregistry = \"sparse+"+registry.URL+"/crates/\"\n")
	for program, script := range map[string]string{
		"go":      `echo sums.test+key`,
		"npm":     `test -e ask_test.go || echo https://npm.test/`,
		"pnpm":    `echo 'cannot start; see https://help.test' >&2; exit 1`,
		"yarn":    `test "$3" = registry && echo https://yarn.test || echo undefined`,
		"python3": `echo '-i, --index-url <url>  Base URL (default ` + registry.URL + `/simple). More'`,
		"mvn":     `echo '[ERROR] Cannot access central (https://maven.test/2) in offline mode'; exit 1`,
	} {
		must.Write(t, filepath.Join(home, "bin", program), "#!/bin/sh\n"+script+"\n")
	}
	got := Find(Env{"HOME=" + home, "PATH=" + filepath.Join(home, "bin")}, t.TempDir()).Ask()
	want := []string{
		"https://sums.test", "https://npm.test/", "https://yarn.test", registry.URL + "/simple", "https://wheels.test",
		registry.URL + "/crates/", "https://crates.test", "https://maven.test/2",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
