package models

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"gitbaton/agents/models/catalogue"
	"gitbaton/agents/source/sourcetest"
)

// TestRecordings replays providers' real streams, and compares what goes back in
// the second request with what the recorded client sent.
func TestRecordings(t *testing.T) {
	firsts := sourcetest.Glob(t, "streams/*/*/1.request.json")
	compared := map[API][]string{
		OpenAICompletions: {"messages.#.role", "messages.#.tool_calls", "messages.#.tool_call_id", "messages.2.content", "messages.#.reasoning_content",
			"messages.#.reasoning", "messages.#.reasoning_details"},
		OpenAIResponses: {"store", `input.#(type=="function_call")#`, `input.#(type=="function_call_output")#`},
		AnthropicMessages: {"messages.#.role", "messages.1.content.#.[type,text,thinking,signature,id,name,input]",
			"messages.2.content.#.[type,tool_use_id]"},
		GoogleGenerative: {"contents.#.role", "contents.1", "contents.2.parts.#.functionResponse.[id,name]"},
	}
	for _, first := range firsts {
		dir := filepath.Dir(first)
		api := API(filepath.Base(filepath.Dir(dir)))
		t.Run(string(api)+"/"+filepath.Base(dir), func(t *testing.T) {
			file := func(name string) string { return string(must(os.ReadFile(filepath.Join(dir, name)))) }
			sent := make(chan string, 2)
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sent <- string(must(io.ReadAll(r.Body)))
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprint(w, file(fmt.Sprintf("%d.response.sse", len(sent))))
			}))
			defer server.Close()
			r := must(Open(Config{Dir: home(t, "settings.json", `{"retry":{"enabled":false}}`, "models.json", fmt.Sprintf(
				`{"providers":{"p":{"api":%q,"baseUrl":%q,"models":[{"id":"m","reasoning":true,"cost":{"input":1,"output":1}}]}}}`, api, server.URL))}))

			req := hello()
			reply, err := ask(t, r, "m:high", req)
			if err != nil || reply.Stop != StopTools {
				t.Fatalf("first reply: %+v, %v", reply, err)
			}
			req.Messages = append(req.Messages, reply)
			for _, call := range reply.Calls() {
				req.Messages = append(req.Messages, answer(call, map[string]string{"add": "5", "multiply": "6", "weather": "40 C"}[call.Name]))
			}
			final, err := ask(t, r, "m:high", req)
			if err != nil || final.Stop != StopEnd || !containsAny(final.Text(), "40", "6") {
				t.Fatalf("second reply: %+v, %v", final, err)
			}
			for _, u := range []Usage{reply.Usage, final.Usage} {
				if u.InputTotal() == 0 || u.Output == 0 || u.Cost == 0 || u.Unpriced {
					t.Errorf("usage: %+v", u)
				}
			}

			<-sent
			got, want := <-sent, file("2.request.json")
			for _, path := range compared[api] {
				if diff := cmp.Diff(gjson.Get(want, path).Value(), gjson.Get(got, path).Value()); diff != "" {
					t.Errorf("%s (-recorded +ours):\n%s", path, diff)
				}
			}
			// The recorded client dropped this; the API's documentation asks for it.
			for line := range strings.Lines(file("1.response.sse")) {
				event := gjson.Parse(strings.TrimPrefix(line, "data: "))
				if secret := event.Get("item.encrypted_content").Str; event.Get("type").Str == "response.output_item.done" && secret != "" {
					if gjson.Get(got, `input.2.encrypted_content`).Str != secret {
						t.Error("encrypted reasoning did not go back before its calls")
					}
				}
			}
		})
	}
}

func TestChatUsage(t *testing.T) {
	for raw, want := range map[string]Usage{
		`{"prompt_tokens":432,"completion_tokens":68,"total_tokens":636,"prompt_tokens_details":{"cached_tokens":153}}`: {Input: 279, CacheRead: 153, Output: 204},
		`{"prompt_tokens":100,"completion_tokens":5,"prompt_cache_hit_tokens":64}`:                                      {Input: 36, CacheRead: 64, Output: 5},
		`{"prompt_tokens":10,"completion_tokens":5,"cost":0.5,"is_byok":false}`:                                         {Input: 10, Output: 5, Cost: 0.5},
		`{"prompt_tokens":10,"completion_tokens":5,"cost":0.5,"is_byok":true}`:                                          {Input: 10, Output: 5},
	} {
		if got := chatUsage(gjson.Parse(raw)); got != want {
			t.Errorf("%s: got %+v, want %+v", raw, got, want)
		}
	}
}

func TestTieredPrice(t *testing.T) {
	var price catalogue.Cost
	if err := json.Unmarshal([]byte(`{"input":1,"output":2,"cacheRead":0.5,"tiers":[{"inputTokensAbove":2000000,"input":10}]}`), &price); err != nil {
		t.Fatal(err)
	}
	if low, high := costOf(Usage{Input: 1e6, CacheRead: 1e6, Output: 1e6}, &price), costOf(Usage{Input: 3e6}, &price); low != 3.5 || high != 30 {
		t.Errorf("got %v and %v, want 3.5 and 30", low, high)
	}
}
