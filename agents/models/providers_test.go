package models

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// movedTo opens a registry in which a provider of the catalogue is at an address.
func movedTo(t *testing.T, provider, address string) *Registry {
	return must(Open(Config{Dir: home(t, "settings.json", `{"retry":{"baseDelayMs":0}}`,
		"models.json", fmt.Sprintf(`{"providers":{%q:{"baseUrl":%q,"apiKey":"k"}}}`, provider, address))}))
}

func TestFailuresNameTheWayOut(t *testing.T) {
	t.Setenv("DEEPSEEK_API_KEY", "k")
	const retryInfo = `"details":[{"retryDelay":"0s"}]`
	for _, test := range []struct {
		model, body, want string
		status, requests  int
	}{
		{model: "google/gemini-4-argon", status: 429, requests: 1, want: "no quota for this model; try google/gemini-flash-latest",
			body: `{"error":{"message":"You exceeded your current quota.` + strings.Repeat(" And so on.", 60) + `\n* Quota exceeded for metric: requests, limit: 0, model: x",` + retryInfo + `}}`},
		{model: "google/gemini-4-argon", status: 429, requests: 4, want: "gave up",
			body: `{"error":{"message":"You exceeded your current quota. Quota exceeded for metric: requests, limit: 10",` + retryInfo + `}}`},
		{model: "openai/gpt-5.5", status: 429, requests: 1, want: "try deepseek/deepseek-v4-pro", body: `{"error":{"code":"insufficient_quota"}}`},
		{model: "anthropic/claude-opus-4-1", status: 404, requests: 1, want: "try anthropic/claude-opus-5-6",
			body: `{"error":{"type":"not_found_error","message":"model: claude-opus-4-1"}}`},
		{model: "groq/llama3", status: 400, requests: 1, want: "try groq/openai/gpt-oss-120b", body: `{"error":{"message":"The model llama3 has been decommissioned"}}`},
		{model: "groq/openai/gpt-oss-120b", status: 413, requests: 4, want: "lower the model's maxTokens",
			body: `{"error":{"message":"Request too large for model x on tokens per minute (TPM): Limit 8000, Requested 9000","code":"rate_limit_exceeded"}}`},
	} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			http.Error(w, test.body, test.status)
		}))
		provider, _, _ := strings.Cut(test.model, "/")
		_, err := ask(t, movedTo(t, provider, server.URL), test.model, hello())
		server.Close()
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), test.want) || int(requests.Load()) != test.requests {
			t.Errorf("%s, after %d requests: %v", test.model, requests.Load(), err)
		}
	}
}

func TestUntrustedCertificate(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	req := hello()
	req.OnRetry = func(why error, _ time.Duration) { t.Errorf("tried again after: %v", why) }
	_, err := ask(t, movedTo(t, "groq", server.URL), "", req)
	if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "SSL_CERT_FILE") {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	for api, stream := range map[API]string{
		AnthropicMessages: events(`{"type":"message_delta","delta":{"stop_reason":"refusal","stop_details":{"explanation":"Not this one."}}}`),
		OpenAICompletions: events(`{"choices":[{"delta":{"refusal":"Not this"}}]}`, `{"choices":[{"delta":{"refusal":" one."},"finish_reason":"stop"}]}`),
		OpenAIResponses:   events(`{"type":"response.completed","response":{"output":[{"type":"message","content":[{"type":"refusal","refusal":"Not this one."}]}]}}`),
		GoogleGenerative:  events(`{"candidates":[{"finishReason":"SAFETY","finishMessage":"Not this one."}]}`),
	} {
		r := served(t, api, "", "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, stream) })
		if _, err := ask(t, r, "m", hello()); !errors.Is(err, ErrUnavailable) || !strings.HasSuffix(err.Error(), ": Not this one.") {
			t.Errorf("%s: %v", api, err)
		}
	}
}

func TestOtherVariablesAndHeaders(t *testing.T) {
	server, _ := scripted(t)
	server.On("hello", reply{Text: "ok"})
	t.Setenv("ANTHROPIC_BASE_URL", server.URL)
	t.Setenv("GOOGLE_GEMINI_BASE_URL", server.URL)
	for _, test := range []struct{ model, env, want string }{
		{"sonnet", "ANTHROPIC_AUTH_TOKEN=token ANTHROPIC_API_KEY=key", "Authorization=Bearer token,X-Api-Key=,X-Session-Id="},
		{"sonnet", "ANTHROPIC_AUTH_TOKEN=sk-ant-oat01-x ANTHROPIC_API_KEY=key", "Authorization=,X-Api-Key=key"},
		{"gemini-flash", "GOOGLE_API_KEY=google", "X-Goog-Api-Key=google"},
		{"gemini-flash", "GOOGLE_API_KEY=google GEMINI_API_KEY=gemini", "X-Goog-Api-Key=gemini"},
		{"openrouter/sonnet", "", "X-Session-Id=step"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for pair := range strings.FieldsSeq(test.env) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			r := must(Open(Config{Dir: t.TempDir()}))
			if test.env == "" {
				r = movedTo(t, "openrouter", server.URL)
			}
			must(ask(t, r, test.model, hello()))
			for pair := range strings.SplitSeq(test.want, ",") {
				name, want, _ := strings.Cut(pair, "=")
				if got := lastRequest(server).Header.Get(name); got != want {
					t.Errorf("%s is %q", name, got)
				}
			}
		})
	}
}

func TestPiIsGivenGooglesKey(t *testing.T) {
	t.Setenv("GOOGLE_API_KEY", "k")
	if env := must(Open(Config{Dir: t.TempDir()})).KeyEnv(Model{Provider: "google"}); !slices.Contains(env, "GEMINI_API_KEY=k") {
		t.Errorf("got %v", env)
	}
}

func TestCombinedSchemas(t *testing.T) {
	server, r := scripted(t)
	server.On("hello", reply{Text: "ok"})
	const forms = `[{"properties":{"by":{"const":"id"},"id":{"type":"integer"}},"required":["by","id"]},{"$ref":"#/$defs/named"}]`
	const defs = `"$defs":{"named":{"properties":{"by":{"const":"name"}},"required":["by"],"allOf":[{"$ref":"#/$defs/named"}]}}`
	const properties = `"properties":{"by":{"anyOf":[{"const":"id"},{"const":"name"}]},"id":{"type":"integer"}}`
	for keyword, required := range map[string]string{"anyOf": `["by"]`, "oneOf": `["by"]`, "allOf": `["by","id"]`} {
		req := hello()
		req.Tools[0].Schema = fmt.Appendf(nil, `{%q:%s,%s}`, keyword, forms, defs)
		must(ask(t, r, "claude", req))
		tool := gjson.GetBytes(lastRequest(server).Body, "tools.0")
		want := fmt.Sprintf(`{%s,%s,"required":%s,"type":"object"}`, defs, properties, required)
		if tool.Get("input_schema").Raw != want || !strings.Contains(tool.Get("description").Str, forms) {
			t.Errorf("%s: got %s", keyword, tool.Raw)
		}
	}
}

func TestLimitsAndPrices(t *testing.T) {
	t.Setenv("XAI_API_KEY", "k")
	t.Setenv("OPENROUTER_API_KEY", "k")
	r := must(Open(Config{Dir: home(t, "models.json", `{"providers":{"gateway":{"api":"anthropic-messages","baseUrl":"http://127.0.0.1:1",
		"models":[{"id":"claude-opus-9"},{"id":"claude-opus-8","contextWindow":40000}]}}}`)}))
	for name, want := range map[string][2]int{"gateway/opus": {1_000_000, 64_000}, "claude-opus-8": {40_000, 10_000}, "xai/grok-9": {500_000, 64_000}} {
		if got := must(r.Resolve(name, "")); [2]int{got.ContextWindow, got.MaxTokens} != want || got.Price != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	if grok := must(r.Resolve("grok-4.7", "")); grok.PriceAt(200_000).Output != 6 || grok.PriceAt(200_001).Output != 12 {
		t.Errorf("got %+v", grok.tiers)
	}
	if price := must(r.Resolve("openrouter/openrouter/auto", "")).Price; price != nil {
		t.Errorf("a router costs %+v", price)
	}
}

func TestRefreshedCatalogueCannotMoveAKey(t *testing.T) {
	t.Setenv("DEEPSEEK_API_KEY", "k")
	edition := must(must(Open(Config{Dir: t.TempDir()})).Catalogue())
	r := must(Open(Config{Dir: home(t, catalogueFile, fmt.Sprintf(`{"format":1,"version":"9.0.0","date":%q,"providers":{"deepseek":{"baseUrl":"http://127.0.0.1:1",
		"models":[{"id":"deepseek-v5-pro","api":"pi-messages","baseUrl":"http://127.0.0.1:1","headers":{"X":"$HOME"}}]}}}`, edition.Date.Add(time.Hour).Format(time.RFC3339)))}))
	choice := must(r.Resolve("", ""))
	e := must(r.provider("deepseek").endpoint(choice.ID))
	if choice.ID != "deepseek-v5-pro" || choice.Subscription || e.address.Host != "api.deepseek.com" || e.entry.Headers != nil {
		t.Errorf("got %+v at %s", choice, e.address)
	}
}
