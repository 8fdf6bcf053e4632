package catalogue

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	os.Clearenv() // No test may meet the user's registry.
	os.Exit(m.Run())
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pack returns Pi's package with one provider's data, made so long after the built-in catalogue.
func pack(t testing.TB, after time.Duration, deepSeek string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	manifest := fmt.Sprintf(`{"generatedAt":%q}`, builtin().edition.Date.Add(after).Format(time.RFC3339Nano))
	for name, text := range map[string]string{".manifest.json": manifest, "deepseek.json": deepSeek} {
		check(t, files.WriteHeader(&tar.Header{Name: piDataFolder + "/" + name, Size: int64(len(text))}))
		_, err := files.Write([]byte(text))
		check(t, err)
	}
	check(t, files.Close())
	check(t, zipped.Close())
	return archive.Bytes()
}

// publish starts a registry that states the checksum of one archive and serves another.
func publish(t *testing.T, stated, served []byte) string {
	sum := sha512.Sum512(stated)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/npm/@earendil-works/pi-ai":
			fmt.Fprintf(w, `{"dist-tags":{"latest":"9.0.0"},"versions":{"9.0.0":{"dist":{"integrity":"sha512-%s"}}}}`, base64.StdEncoding.EncodeToString(sum[:]))
		case "/npm/@earendil-works/pi-ai/-/pi-ai-9.0.0.tgz":
			_, _ = w.Write(served)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("npm_config_registry", server.URL+"/npm/")
	return server.URL
}

const newModels = `{"openai-completions":{
	"a":{"type":"chat","id":"deepseek-v5-pro","baseUrl":"http://127.0.0.1:1","headers":{"X":"$KEY"},"compat":{"openRouterRouting":{}},"cost":{"input":2,"output":8}},
	"b":{"type":"chat","id":"deepseek-flash","cost":{"input":0,"output":9,"tiers":[{"inputTokensAbove":5}]}},
	"c":{"type":"chat","id":"\u001b[2J"}, "d":{"type":"chat","id":"pays-you","cost":{"input":-1}}, "e":{"type":"image","id":"painter"}}}`

func TestRefresh(t *testing.T) {
	archive, path := pack(t, time.Hour, newModels), filepath.Join(t.TempDir(), "new", "models.json")
	publish(t, archive, archive)
	update, err := Open(path).Refresh(t.Context(), http.DefaultClient)
	if err != nil || !update.Changed || update.Added != 1 || update.Gone != 1 || update.Edition.Version != "9.0.0" {
		t.Fatalf("got %+v, %v", update, err)
	}
	stored, err := os.ReadFile(path)
	check(t, err)
	for _, word := range []string{"127.0.0.1", "$KEY", "Routing", "2J", "pays-you", "painter"} {
		if bytes.Contains(stored, []byte(word)) {
			t.Errorf("%s was stored", word)
		}
	}
	c := Open(path)
	listing := c.Listing("deepseek")
	if !listing.IsGone("deepseek-v4-pro") || !listing.IsGone("deepseek-v4-flash") || len(c.Listing("anthropic").Models) == 0 {
		t.Errorf("got %+v", listing)
	}
	old, _ := builtin().listing("deepseek").Find("deepseek-flash")
	flash, _ := listing.Find("deepseek-flash")
	if flash.Cost.Input != old.Cost.Input || flash.Cost.Output != 9 || flash.Cost.At(11) != old.Cost.Rates.Filled() {
		t.Errorf("a price fell, or did not rise: %+v", flash.Cost)
	}
	if update, err := c.Refresh(t.Context(), http.DefaultClient); err != nil || update.Changed {
		t.Errorf("again: %+v, %v", update, err)
	}
}

func TestFailedRefreshChangesNothing(t *testing.T) {
	good, path := pack(t, time.Hour, newModels), filepath.Join(t.TempDir(), "models.json")
	publish(t, good, good)
	_, err := Open(path).Refresh(t.Context(), http.DefaultClient)
	check(t, err)
	before, _ := os.ReadFile(path)
	for want, archive := range map[string][]byte{
		"checksum":        pack(t, 2*time.Hour, newModels),
		"is damaged":      pack(t, 2*time.Hour, newModels[:90]),
		"lists no models": pack(t, 2*time.Hour, "{}"),
		"in the future":   pack(t, 100*365*24*time.Hour, newModels),
		"unexpected EOF":  good[:len(good)/2],
		"HTTP 404":        good,
		"<nil>":           pack(t, -time.Hour, newModels),
	} {
		address := publish(t, archive, archive)
		switch want {
		case "checksum":
			publish(t, good, archive)
		case "HTTP 404":
			t.Setenv("npm_config_registry", address)
		}
		update, err := Open(path).Refresh(t.Context(), http.DefaultClient)
		after, _ := os.ReadFile(path)
		if !strings.Contains(fmt.Sprint(err), want) || update.Changed || !bytes.Equal(before, after) {
			t.Errorf("%s: got %+v, %v", want, update, err)
		}
	}
}

func TestUnfitFileLeavesTheBuiltInList(t *testing.T) {
	dated := func(after time.Duration, models string) string {
		date := builtin().edition.Date.Add(after).Format(time.RFC3339)
		return fmt.Sprintf(`{"format":1,"version":"9.0.0","date":%q,"providers":{"deepseek":{"models":%s}}}`, date, models)
	}
	archive := pack(t, time.Minute, newModels)
	publish(t, archive, archive)
	sound := dated(time.Hour, `[{"id":"x"}]`)
	for text, reported := range map[string]bool{
		"": true, "null": true, sound[:len(sound)-2]: true, strings.Replace(sound, ":1,", ":2,", 1): true, strings.Replace(sound, "9.0.0", `\u001b`, 1): true,
		dated(-time.Hour, `[{"id":"x"}]`): false, dated(time.Hour, `[]`): true, dated(time.Hour, `[{"id":7}]`): true,
	} {
		path := filepath.Join(t.TempDir(), "models.json")
		check(t, os.WriteFile(path, []byte(text), 0o600))
		c := Open(path)
		if _, err := c.Edition(); (err != nil) != reported || !reflect.DeepEqual(c.Listing("deepseek"), builtin().listing("deepseek")) {
			t.Errorf("%s: %v, with %v", text, err, c.Listing("deepseek").IDs())
		}
		if update, err := c.Refresh(t.Context(), http.DefaultClient); err != nil || !update.Changed {
			t.Errorf("%s was not replaced: %v", text, err)
		}
	}
}

func TestRegistryFollowsNpm(t *testing.T) {
	bin := t.TempDir()
	check(t, os.WriteFile(filepath.Join(bin, "npm"), []byte("#!/bin/sh\necho \"$* in $(pwd)\"\n"), 0o700))
	t.Setenv("npm_config_registry", "")
	for _, test := range []struct{ path, variable, want string }{
		{bin, "", "config get registry in /"},
		{bin, "b", "b"},
		{t.TempDir(), "", ""},
	} {
		t.Setenv("PATH", test.path)
		t.Setenv("NPM_CONFIG_REGISTRY", test.variable)
		if got := npmRegistry(t.Context()); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}

func FuzzChatModels(f *testing.F) {
	f.Add([]byte(newModels))
	f.Fuzz(func(t *testing.T, data []byte) {
		written := Listing{Models: chatModels(data)}
		path := filepath.Join(t.TempDir(), "models.json")
		check(t, Release{Providers: map[string]Listing{"p": written}}.Write(path))
		text, err := os.ReadFile(path)
		check(t, err)
		if read := index(string(text)).listing("p"); !reflect.DeepEqual(read.IDs(), written.IDs()) {
			t.Errorf("wrote %v, read %v", written.IDs(), read.IDs())
		}
	})
}
