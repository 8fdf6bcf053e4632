package models

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func localServer(t *testing.T, status int, list string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "":
			http.Error(w, "no key was set", http.StatusBadRequest)
		case r.URL.Path == "/v1/models":
			w.WriteHeader(status)
			fmt.Fprint(w, list)
		case r.URL.Path == "/v1/chat/completions":
			fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"hi"},"finish_reason":"stop"}],"usage":{"prompt_tokens":9,"completion_tokens":1}}`+"\n\n")
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

func TestLocalServerNeedsOnlyItsAddress(t *testing.T) {
	server := localServer(t, http.StatusOK, `{"data":[{"id":"one.gguf","meta":{"n_ctx":8192,"n_ctx_train":32768}}]}`)
	for _, address := range []string{server.URL, server.URL + "/v1/", strings.TrimPrefix(server.URL, "http://")} {
		t.Setenv(localURLVariable, address)
		r := must(Open(Config{Dir: t.TempDir()}))
		for _, name := range []string{"", "one.gguf", "llama.cpp/one.gguf"} {
			choice := must(r.Resolve(name, High))
			reply, err := r.Complete(t.Context(), choice, hello())
			if err != nil || reply.Text() != "hi" || reply.Usage.Unpriced || choice.String() != "llama.cpp/one.gguf" || choice.ContextWindow != 8192 {
				t.Errorf("%q at %s: %+v, %+v, %v", name, address, choice, reply, err)
			}
		}
	}
}

func TestLocalRouterFromPisLogin(t *testing.T) {
	server := localServer(t, http.StatusOK, `{"data":[
		{"id":"cold","context_length":131072,"status":{"value":"unloaded","args":["llama","--ctx-size","16384"]}},
		{"id":"warm","meta":{"n_ctx":4096},"status":{"value":"loaded"}}]}`)
	r := must(Open(Config{Dir: home(t, "auth.json", `{"llama.cpp":{"type":"api_key","env":{"LLAMA_BASE_URL":"`+server.URL+`"}}}`)}))
	if choice := must(r.Resolve("", "")); choice.ID != "warm" {
		t.Errorf("the default is %s", choice)
	}
	if choice := must(r.Resolve("cold", "")); choice.ContextWindow != 16384 {
		t.Errorf("cold has a context of %d", choice.ContextWindow)
	}
}

func TestLocalServerIsAskedOnlyForItsOwnModels(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the server was asked") }))
	t.Cleanup(server.Close)
	t.Setenv(localURLVariable, server.URL)
	t.Setenv("ANTHROPIC_API_KEY", "k")
	r := must(Open(Config{Dir: t.TempDir(), Programs: map[string]string{Codex: "/bin/codex"}}))
	for _, name := range []string{"", "sonnet", "claude-opus-5", "anthropic/claude-next", "codex/default"} {
		must(r.Resolve(r.Prefer("anthropic", name), ""))
		must(r.Resolve(name, ""))
	}
}

func TestLocalServerThatCannotServe(t *testing.T) {
	gone := localServer(t, http.StatusOK, "")
	gone.Close()
	for _, c := range []struct{ address, name, want string }{
		{"", "llama.cpp/any", "set LLAMA_BASE_URL"},
		{gone.URL, "", "start it, or correct LLAMA_BASE_URL"},
		{localServer(t, http.StatusServiceUnavailable, `{"error":{"message":"Loading model"}}`).URL, "", "HTTP 503: Loading model"},
		{localServer(t, http.StatusOK, "<html>").URL, "llama.cpp/any", "lists none"},
	} {
		t.Setenv(localURLVariable, c.address)
		if _, err := must(Open(Config{Dir: t.TempDir()})).Resolve(c.name, ""); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q at %q: got %v, want %q", c.name, c.address, err, c.want)
		}
	}
}
