package models

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"unicode"
)

// cannedStream answers every request with itself.
type cannedStream []byte

func (s cannedStream) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(s))}, nil
}

// FuzzStream reads a stream in every protocol, and sends back what it made of it.
func FuzzStream(f *testing.F) {
	for _, wire := range wires {
		f.Add([]byte(events(wire.text, wire.end)))
	}
	f.Add([]byte(events(`{"choices":[{"delta":{"reasoning_details":[{"text":"a"}],"tool_calls":[{"function":{"name":"read"}}]},"finish_reason":"stop"}]}`)))
	f.Add([]byte(events(`{"type":"content_block_start","content_block":{"type":"tool_use","name":"read"}}`, wires[AnthropicMessages].end)))
	_, r := scripted(f, "settings.json", `{"retry":{"enabled":false}}`)
	f.Fuzz(func(t *testing.T, stream []byte) {
		r.client.Transport = cannedStream(stream)
		for _, name := range scriptedModels {
			req := hello()
			got, err := ask(t, r, name, req)
			if err != nil {
				continue
			}
			req.Messages = append(req.Messages, got)
			ids := map[string]bool{"": true}
			for _, call := range got.Calls() {
				if ids[call.ID] {
					t.Errorf("%s: a call has no id of its own in %+v", name, got)
				}
				ids[call.ID] = true
				req.Messages = append(req.Messages, answer(call, "done"))
			}
			if _, err := ask(t, r, name, req); err != nil {
				t.Errorf("%s: %+v cannot be sent back: %v", name, got, err)
			}
		}
	})
}

func FuzzFailure(f *testing.F) {
	f.Add(429, "1e400", `{"error":{"message":"slow\u001b[2J down","details":[{"retryDelay":"3s"}]}}`)
	f.Add(400, "Sat, 01 Jan 2000 00:00:00 GMT", "the prompt is too long")
	f.Fuzz(func(t *testing.T, status int, retryAfter, body string) {
		failed := httpFailure(status, http.Header{"Retry-After": {retryAfter}}, body)
		if shown := oneLine(failed.message); strings.ContainsFunc(shown, unicode.IsControl) {
			t.Errorf("%q is not one line", shown)
		}
		if status == http.StatusUnauthorized && failed.remedy != fallBack {
			t.Errorf("a refused key has the remedy %d", failed.remedy)
		}
	})
}

func FuzzModelName(f *testing.F) {
	for _, name := range []string{"scripted/fast:high", "sonnet[1m]", "anthropic:Claude_Opus-4.5", "xai/grok-4.20", ":max", "codex/", "a//b"} {
		f.Add(name)
	}
	_, r := scripted(f, "auth.json", `{"anthropic":{"type":"api_key","key":"made-up"},"xai":{"type":"api_key","key":"made-up"}}`)
	f.Fuzz(func(t *testing.T, name string) {
		choice, err := r.Resolve(r.Prefer("xai", name), "")
		if err == nil && (choice.ID == "" || choice.ContextWindow <= 0 || !r.provider(choice.Provider).ready()) {
			t.Errorf("%q is %+v, which cannot be asked", name, choice)
		}
	})
}

func FuzzModelsFile(f *testing.F) {
	f.Add(`{"providers":{"p":{"api":"openai-responses","baseUrl":"http://127.0.0.1:1","headers":{"A":"$B"},"compat":{"thinkingFormat":"zai"},
		"models":[{"id":"m","cost":{"tiers":[{"input":1}]},"thinkingLevelMap":{"off":null}}],"modelOverrides":{"m":{"maxTokens":9}}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Open(Config{Dir: home(t, "models.json", text)})
		if err != nil {
			return
		}
		r.Accounts()
		for _, m := range r.Usable() {
			if !m.Subscription && protocols[m.API].ask == nil {
				t.Errorf("%+v is offered, and has no protocol", m)
			}
		}
	})
}

func FuzzSetting(f *testing.F) {
	f.Add("!a$B${C}$$$!")
	f.Fuzz(func(t *testing.T, key string) {
		stored := literal(key)
		_, isCommand := stored.command()
		if got := stored.expand(func(string) string { return "variable" }); isCommand || got != strings.TrimSpace(key) {
			t.Errorf("%q is stored as %q, and read as %q", key, stored, got)
		}
	})
}
