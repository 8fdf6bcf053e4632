package models

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
)

func TestProxySetting(t *testing.T) {
	t.Setenv("HTTP_PROXY", "http://from-env.test:1")
	r := must(Open(Config{Dir: home(t, "settings.json", `{"httpProxy": "http://from-file.test:1"}`)}))
	for address, want := range map[string]string{"https://model.test": "from-file.test:1", "http://model.test": "from-env.test:1"} {
		if proxy := must(r.client.Transport.(*http.Transport).Proxy(httptest.NewRequest(http.MethodPost, address, nil))); proxy == nil || proxy.Host != want {
			t.Errorf("%s goes through %v, want %s", address, proxy, want)
		}
	}
	_, err := Open(Config{Dir: home(t, "settings.json", `{"httpProxy": "http://[::"}`)})
	if err == nil || !strings.Contains(err.Error(), "httpProxy must be a URL") {
		t.Errorf("a bad address gave %v", err)
	}
}

func TestRedirectsStayAtTheProvider(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request left its provider") }))
	defer elsewhere.Close()
	for api, wire := range wires {
		r := served(t, api, "/moved", "", func(w http.ResponseWriter, req *http.Request) {
			body := must(io.ReadAll(req.Body))
			switch path, moved := strings.CutPrefix(req.URL.Path, "/moved"); {
			case bytes.Contains(body, []byte("leave")):
				http.Redirect(w, req, elsewhere.URL+"/private", http.StatusTemporaryRedirect)
			case bytes.Contains(body, []byte("circle")):
				http.Redirect(w, req, req.URL.Path, http.StatusTemporaryRedirect)
			case moved:
				http.Redirect(w, req, path, http.StatusPermanentRedirect)
			case len(body) > 0 && strings.HasSuffix(req.Header.Get(wire.keyHeader), modeltest.Key):
				fmt.Fprint(w, events(wire.text, wire.end))
			}
		})
		if got, err := ask(t, r, "m", hello()); err != nil || got.Text() != "Yes." {
			t.Errorf("%s, within the provider: %q, %v", api, got.Text(), err)
		}
		for task, want := range map[string]string{"leave": "redirected to " + elsewhere.URL + ", where", "circle": "10 redirects"} {
			_, err := ask(t, r, "m", Request{Messages: []Message{say(task)}})
			if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s, %s: %v", api, task, err)
			}
		}
	}
}
