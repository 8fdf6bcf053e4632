package models

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
)

// wires holds, for each protocol, where its key goes and the shortest whole reply:
// the events that say "Yes.", and the one that ends it.
var wires = map[API]struct{ keyHeader, text, end string }{
	OpenAICompletions: {"Authorization", `{"choices":[{"delta":{"content":"Yes."}}]}`, `{"choices":[{"finish_reason":"stop"}]}`},
	OpenAIResponses: {"Authorization", `{"type":"response.output_item.done","item":{"type":"message","content":[{"text":"Yes."}]}}`,
		`{"type":"response.completed","response":{"error":null}}`},
	AnthropicMessages: {"X-Api-Key", `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Yes."}}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`},
	GoogleGenerative: {"X-Goog-Api-Key", `{"candidates":[{"content":{"parts":[{"text":"Yes."}]}}]}`, `{"candidates":[{"finishReason":"STOP"}]}`},
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func TestFraming(t *testing.T) {
	long := strings.Repeat("y", 1<<20)
	for api, wire := range wires {
		whole := events(wire.text, wire.end)
		for name, stream := range map[string]string{
			"plain":             whole,
			"CRLF":              strings.ReplaceAll(whole, "\n", "\r\n"),
			"no space":          strings.ReplaceAll(whole, "data: ", "data:"),
			"byte order mark":   "\ufeff" + whole,
			"comments":          ": hello\n\n\n" + strings.ReplaceAll(whole, "data:", ": wait\nid: 1\nretry: 5\ndata:"),
			"pings":             "event: ping\ndata: 12:00\n\ndata:\n\n" + whole,
			"data on two lines": strings.ReplaceAll(whole, "data: {", "data: {\ndata: "),
			"unended":           strings.TrimSpace(whole),
			"unknown events":    events(`{"type":"news","delta":[1],"message":"hi","error":null}`) + whole,
			"after the end":     whole + events("[DONE]", "not JSON"),
			"a large event":     events(`{"padding":"`+long+`"}`) + whole,
		} {
			r := served(t, api, "", "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, stream) })
			if got, err := ask(t, r, "m", hello()); err != nil || got.Text() != "Yes." {
				t.Errorf("%s, %s: %q, %v", api, name, got.Text(), err)
			}
		}
	}
}

func TestErrorsUnderAGoodStatus(t *testing.T) {
	for api, wire := range wires {
		begun := events(wire.text)
		for _, test := range []struct {
			stream, says string
			remedy       remedy
		}{
			{begun + events(`{"error":{"message":"Slow down","code":"rate_limit_exceeded"}}`, wire.end), "Slow down", backOff},
			{begun + events(`{"model":"m","text":"not found","error":"Oops"}`, wire.end), "Oops", tryAgain},
			{begun + events(`{"type":"error","code":"context_length_exceeded","message":"Cut it"}`), "Cut it", compact},
			{begun + "event: error\n" + events(`{"type":"error","error":{"type":"overloaded_error","message":"Later"}}`), "Later", backOff},
			{begun + "event: error\n" + events("upstream died", wire.end), "upstream died", tryAgain},
			{begun + "{\n  \"error\": {\n    \"message\": \"The model is overloaded.\"\n  }\n}\n", "is overloaded.", backOff},
			{`{"error":{"message":"Bad API key ` + modeltest.Key + `"}}`, "Bad API key [masked]", fallBack},
			{`{"id":"a whole reply, not streamed"}`, "ended before", tryAgain},
			{begun + events(`{"half":`, wire.end), "not JSON", tryAgain},
			{begun + "data: " + wire.end[:20], "ended before", tryAgain},
			{begun + events("[DONE]"), "ended before", tryAgain},
			{"", "ended before", tryAgain},
			{"<html>Sign in</html>", "web page", fallBack},
		} {
			r := served(t, api, "", "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, test.stream) })
			got, err := ask(t, r, "m", hello())
			f, ok := errors.AsType[*failure](err)
			if !ok || f.remedy != test.remedy || !strings.Contains(f.message, test.says) || got.Text() != "" {
				t.Errorf("%s, %q: got %q and %#v", api, test.stream, got.Text(), f)
			}
		}
	}
}

func TestLostConnection(t *testing.T) {
	for api, wire := range wires {
		for stream, whole := range map[string]bool{events(wire.text): false, events(wire.text, wire.end): true} {
			r := served(t, api, "", "", func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Length", "9999")
				fmt.Fprint(w, stream)
			})
			if _, err := ask(t, r, "m", hello()); whole != (err == nil) || !whole && !strings.Contains(err.Error(), "the connection failed") {
				t.Errorf("%s, %q: %v", api, stream, err)
			}
		}
	}
}

func TestAddressesAndHeaders(t *testing.T) {
	const gemini = ":streamGenerateContent?alt=sse"
	for _, test := range []struct {
		api            API
		base, id, want string
	}{
		{OpenAICompletions, "", "m", "/chat/completions"},
		{OpenAICompletions, "/api/v4/", "m", "/api/v4/chat/completions"},
		{OpenAIResponses, "/v1", "m", "/v1/responses"},
		{AnthropicMessages, "/coding", "m", "/coding/v1/messages"},
		{AnthropicMessages, "/v1/", "m", "/v1/messages"},
		{GoogleGenerative, "", "m", "/v1beta/models/m" + gemini},
		{GoogleGenerative, "/zen/v1/", "models/m", "/zen/v1/models/m" + gemini},
		{GoogleGenerative, "/v1alpha", "tunedModels/m", "/v1alpha/tunedModels/m" + gemini},
		{GoogleGenerative, "", "../files", ""},
	} {
		sent := make(chan *http.Request, 1)
		wire := wires[test.api]
		r := served(t, test.api, test.base, `,"headers":{"user-agent":"mine"}`, func(w http.ResponseWriter, req *http.Request) {
			sent <- req
			fmt.Fprint(w, events(wire.text, wire.end))
		})
		_, err := ask(t, r, "p/"+test.id, hello())
		if err != nil || test.want == "" {
			if test.want != "" || len(sent) > 0 {
				t.Errorf("%+v: %v after %d requests", test, err, len(sent))
			}
			continue
		}
		req := <-sent
		if req.RequestURI != test.want || req.UserAgent() != "mine" || req.Header.Get("Content-Type") != "application/json" ||
			(req.Header.Get("Anthropic-Version") == "2023-06-01") != (test.api == AnthropicMessages) {
			t.Errorf("%+v: sent %s with %v", test, req.RequestURI, req.Header)
		}
		for _, name := range []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key"} {
			if strings.HasSuffix(req.Header.Get(name), modeltest.Key) != (name == wire.keyHeader) {
				t.Errorf("%s: %s is %q", test.api, name, req.Header.Get(name))
			}
		}
	}
}

func TestCodeIsSentWithoutEscapes(t *testing.T) {
	const code = "a < b && c > d"
	server, r := scripted(t)
	server.On(code, reply{Text: "ok"})
	for _, name := range scriptedModels {
		must(ask(t, r, name, Request{Messages: []Message{say(code)}}))
		if body := string(lastRequest(server).Body); !strings.Contains(body, code) {
			t.Errorf("%s was sent %s", name, body)
		}
	}
}
