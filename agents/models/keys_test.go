package models

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var apis = []API{OpenAICompletions, OpenAIResponses, AnthropicMessages, GoogleGenerative}

func TestAmbientSettingsReachNoOtherProvider(t *testing.T) {
	decoy, _ := scripted(t)
	for name := range strings.FieldsSeq(`OPENAI_API_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN GOOGLE_API_KEY`) {
		t.Setenv(name, "ambient")
	}
	for name := range strings.FieldsSeq(`OPENAI_BASE_URL ANTHROPIC_BASE_URL GOOGLE_GEMINI_BASE_URL`) {
		t.Setenv(name, decoy.URL)
	}
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	for _, api := range apis {
		server, r := scripted(t, "models.json", `{"providers":{"p":{"api":"`+string(api)+`","baseUrl":"%[1]s","models":[{"id":"m"}]}}}`)
		server.On("hello", reply{Text: "ok"})
		must(ask(t, r, "m", hello()))
		if sent := fmt.Sprint(lastRequest(server).Header); containsAny(sent, "ambient", "Authorization", "Api-Key") {
			t.Errorf("%s: %s", api, sent)
		}
	}
	if len(decoy.Requests()) > 0 {
		t.Error("a request went to the environment's address")
	}
	// The key from the environment does go to the address set beside it.
	decoy.On("hello", reply{Text: "ok"})
	must(ask(t, must(Open(Config{Dir: t.TempDir()})), "claude-opus-5", hello()))
	if key := lastRequest(decoy).Header.Get("Authorization"); key != "Bearer ambient" {
		t.Errorf("key %q", key)
	}
}

func TestRedirectTakesNoKeyElsewhere(t *testing.T) {
	elsewhere, _ := scripted(t)
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, elsewhere.URL+r.URL.Path, http.StatusTemporaryRedirect)
	}))
	defer moved.Close()
	for _, api := range apis {
		r := must(Open(Config{Dir: home(t, "models.json", fmt.Sprintf(`{"providers":{"p":{"api":%q,"baseUrl":%q,"apiKey":"k"}}}`, api, moved.URL))}))
		if _, err := ask(t, r, "p/m", hello()); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "redirected") || len(elsewhere.Requests()) > 0 {
			t.Errorf("%s: %v", api, err)
		}
	}
}

func TestKeys(t *testing.T) {
	ran := filepath.Join(t.TempDir(), "ran")
	t.Setenv("MINE", "variable-key-1\n")
	t.Setenv("GATE", "gateway-key-2")
	t.Setenv("GROQ_API_KEY", "groq-key-3")
	const rest = `"api":"openai-completions","baseUrl":"%[1]s","models":[{"id":"m"}]`
	server, r := scripted(t, "models.json", `{"providers":{
		"variable":{"apiKey":"$MINE","headers":{"X-Token":"${GATE}"},`+rest+`},
		"literal":{"apiKey":"literal$$key-4",`+rest+`},
		"stored":{"apiKey":"ollama",`+rest+`},
		"broken":{"apiKey":"!echo half-a-key; exit 3",`+rest+`},
		"login":{"apiKey":"k",`+rest+`}}}`,
		"auth.json", `{"stored":{"type":"api_key","key":"!echo >>'`+ran+`'; echo command-key-5"},"login":{"type":"oauth","access":"token"}}`)
	server.On("hello", reply{Text: "ok"})

	r.Usable()
	must(r.Resolve("stored/m", ""))
	if _, err := os.Stat(ran); err == nil {
		t.Error("the command ran before a request needed it")
	}
	for range 2 {
		for name, key := range map[string]string{"variable": "variable-key-1", "literal": "literal$key-4", "stored": "command-key-5"} {
			must(ask(t, r, name+"/m", hello()))
			if h := lastRequest(server).Header; h.Get("Authorization") != "Bearer "+key || (h.Get("X-Token") == "gateway-key-2") != (name == "variable") {
				t.Errorf("%s: %v", name, h)
			}
		}
	}
	if runs := len(must(os.ReadFile(ran))); runs != 1 {
		t.Errorf("the command ran %d times", runs)
	}
	for _, name := range []string{"broken/m", "login/m"} {
		if _, err := ask(t, r, name, hello()); !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), "half-a-key") || len(server.Requests()) != 6 {
			t.Errorf("%s: %v", name, err)
		}
	}

	if got := r.Mask("variable-key-1 gateway-key-2 groq-key-3 literal$key-4 command-key-5 ollama"); got != strings.Repeat("[masked] ", 5)+"ollama" {
		t.Errorf("masked: %s", got)
	}
	for _, name := range []string{"MINE", "GATE", "OPENAI_API_KEY"} {
		if !slices.Contains(r.KeyVariables(), name) {
			t.Errorf("%s is not hidden", name)
		}
	}
	if got := r.KeyEnv(Model{Provider: "variable"}); !slices.Equal(got, []string{"MINE=variable-key-1\n", "GATE=gateway-key-2"}) {
		t.Errorf("for Pi: %q", got)
	}
}

func TestAPasswordHeaderIsMasked(t *testing.T) {
	const password = "made-up-words-42"
	r := must(Open(Config{Dir: home(t, "models.json", `{"providers":{"p":{"headers":{"X-Proxy-Password":"`+password+`"}}}}`)}))
	if got := r.Mask(password); got != "[masked]" {
		t.Errorf("got %q", got)
	}
}
