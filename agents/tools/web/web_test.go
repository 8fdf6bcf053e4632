package web

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func TestPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true:  "93.184.216.34 2606:4700::1 64:ff9b::5db8:d822",
		false: "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 ::1 fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if public(netip.MustParseAddr(address)) != want {
				t.Errorf("public(%s) is not %v", address, want)
			}
		}
	}
}

func TestFetch(t *testing.T) {
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the private server was reached") }))
	defer private.Close()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, private.URL, http.StatusFound)
		}
		fmt.Fprint(w, "<html><title>Guide</title><script>hidden()</script><article><p>Café <b>text</b>.</p></article>")
	}))
	defer site.Close()
	onlySite := func(to netip.AddrPort) bool { return "http://"+to.String() == site.URL }
	if text, err := fetch(t.Context(), site.URL, onlySite); text != "# Guide\n\nCafé **text**." {
		t.Errorf("%q, %v", text, err)
	}
	_, redirected := fetch(t.Context(), site.URL+"/away", onlySite)
	_, direct := Fetch(t.Context(), private.URL)
	_, named := Fetch(t.Context(), strings.Replace(private.URL, "127.0.0.1", "localhost", 1))
	for _, err := range []error{redirected, direct, named} {
		if err == nil || !strings.Contains(err.Error(), "private or local") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSearch(t *testing.T) {
	engine := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply := `{"results":[{"title":%q,"url":"u","content":"s"}]}`
		if r.Header.Get("X-Subscription-Token") == "key" {
			reply = `{"web":{"results":[{"title":%q,"url":"u","description":"s"}]}}`
		}
		fmt.Fprintf(w, reply, r.FormValue("q"))
	}))
	defer engine.Close()
	want := []Hit{{"a & b", "u", "s"}}
	if hits, err := (Provider{SearXNG: engine.URL}).Search(t.Context(), "a & b"); !slices.Equal(hits, want) {
		t.Error(hits, err)
	}
	if hits, err := brave(t.Context(), engine.URL, "key", "a & b"); !slices.Equal(hits, want) {
		t.Error(hits, err)
	}
	t.Setenv(KeyVariable, "")
	if _, err := (Provider{}).Search(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), "BRAVE_API_KEY") {
		t.Error(err)
	}
}
