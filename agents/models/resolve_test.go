package models

import (
	"fmt"
	"strings"
	"testing"
)

func TestResolve(t *testing.T) {
	const local = `{"providers":{"local":{"api":"openai-completions","baseUrl":"http://127.0.0.1:1","models":[
		{"id":"org/qwen:7b","reasoning":true},{"id":"odd:high"}]}}}`
	const login = `{"anthropic":{"type":"oauth","access":"token"}}`
	for _, test := range []struct{ name, keys, models, auth, provider, model, want string }{
		{want: "no model is set up: set a provider's key"},
		{keys: "HF_TOKEN", want: "no model is set up"},
		{keys: "DEEPSEEK_API_KEY", want: "<deepseek/deepseek-v4-pro >"},
		{keys: "DEEPSEEK_API_KEY", name: "inherit:max", want: "<deepseek/deepseek-v4-pro max>"},
		{keys: "DEEPSEEK_API_KEY", name: "deepseek-flash:medium", want: "<deepseek/deepseek-flash high>"},
		{keys: "DEEPSEEK_API_KEY", name: "deepseek/deepseek-v9", want: "<deepseek/deepseek-v9 > unpriced"},
		{keys: "DEEPSEEK_API_KEY", name: "deepseek-v4-por", want: `did you mean "deepseek-v4-pro"`},
		{keys: "DEEPSEEK_API_KEY", name: "deepsek/x", want: `did you mean "deepseek"`},
		{keys: "DEEPSEEK_API_KEY", provider: "openai", model: "gpt-5.5", want: "set OPENAI_API_KEY"},
		{keys: "DEEPSEEK_API_KEY OPENCODE_API_KEY", name: "deepseek-v4-pro", want: "several providers"},
		{keys: "DEEPSEEK_API_KEY OPENCODE_API_KEY", name: "deepseek-v4-pro", provider: "deepseek", want: "<deepseek/deepseek-v4-pro >"},
		{keys: "OPENROUTER_API_KEY", name: "anthropic/claude-sonnet-4.6", want: "<openrouter/anthropic/claude-sonnet-4.6 >"},
		{keys: "MISTRAL_API_KEY", want: "<mistral/mistral-medium-latest >"},
		{keys: "GOOGLE_API_KEY", want: "<google/"},
		{keys: "GOOGLE_API_KEY XIAOMI_API_KEY", want: "<xiaomi/"},
		{keys: "ANTHROPIC_AUTH_TOKEN", want: "<anthropic/"},
		{keys: "ANTHROPIC_API_KEY", name: "sonnet", want: "<anthropic/claude-sonnet-5-6 >"},
		{keys: "ANTHROPIC_API_KEY OPENROUTER_API_KEY", name: "Haiku:low", want: "<anthropic/claude-haiku-5-5 low>"},
		{keys: "ANTHROPIC_API_KEY OPENROUTER_API_KEY", name: "opus[1m]", provider: "openrouter", want: "<openrouter/anthropic/claude-opus-5.6 >"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic/opusplan", want: "<anthropic/claude-opus-5-6 >"},
		{keys: "ANTHROPIC_API_KEY", name: "claude-opus-5[1m]", want: "<anthropic/claude-opus-5 >"},
		{keys: "ANTHROPIC_API_KEY", name: "default", provider: "anthropic", model: "fable", want: "<anthropic/claude-fable-5-2 >"},
		{keys: "AWS_BEARER_TOKEN_BEDROCK", name: "sonnet", want: "<amazon-bedrock/us.anthropic.claude-sonnet-5-5 >"},
		{keys: "GEMINI_API_KEY", name: "gemini-flash", want: "<google/gemini-3.8-flash >"},
		{keys: "AI_GATEWAY_API_KEY", name: "vercel/anthropic/claude-sonnet-5", want: "<vercel-ai-gateway/anthropic/claude-sonnet-5 >"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic/Claude-Haiku-4.5", want: "<anthropic/claude-haiku-4-5 >"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic:claude-haiku-4-5-2025-10-01:low", want: "<anthropic/claude-haiku-4-5-20251001 low>"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic.claude-opus-5", want: "<anthropic/claude-opus-5 >"},
		{keys: "ANTHROPIC_API_KEY", name: "claude_opus_5.6", want: "<anthropic/claude-opus-5-6 >"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic/claude-opus-5-20990101", want: "<anthropic/claude-opus-5-20990101 > unpriced"},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic/claude-opus-5.6", models: `{"providers":{"anthropic":{"baseUrl":"http://127.0.0.1:1"}}}`, want: "<anthropic/claude-opus-5.6 >"},
		{keys: "ANTHROPIC_API_KEY", name: "claude-3-5-haiku-latest", want: "try anthropic/claude-haiku-5-5, the newest"},
		{keys: "OPENROUTER_API_KEY", name: "claude-3-5-sonnet-20241022", want: "try openrouter/anthropic/claude-sonnet-5.6, the newest"},
		{keys: "DEEPSEEK_API_KEY", name: "sonnet", want: "that family; set ANTHROPIC_API_KEY, or name deepseek/deepseek-v4-pro"},
		{keys: "DEEPSEEK_API_KEY", name: "deepseek/sonnet", want: "no model of the family sonnet; try deepseek/deepseek-v4-pro"},
		{keys: "DEEPSEEK_API_KEY", name: "deepseek-v4-flash", want: "is gone; try deepseek/deepseek-flash."},
		{keys: "ANTHROPIC_API_KEY", name: "anthropic/claude-opus-4-1", want: "is gone; try anthropic/claude-opus-5-6."},
		{keys: "OPENROUTER_API_KEY", name: "anthropic/claude-sonnet-4", want: "is gone; try openrouter/anthropic/claude-sonnet-5.6."},
		{keys: "OPENAI_API_KEY", provider: "openai", model: "o3", want: "is gone; try openai/gpt-6.2-sol."},
		{keys: "OPENAI_API_KEY", name: "o3", models: `{"providers":{"openai":{"models":[{"id":"o3"}]}}}`, want: "<openai/o3 >"},
		{keys: "OPENAI_API_KEY", name: "openai/o3", models: `{"providers":{"openai":{"baseUrl":"http://127.0.0.1:1"}}}`, want: "<openai/o3 >"},
		{name: "claude-sonnet-4-5", want: "set ANTHROPIC_API_KEY"},
		{name: "deepseek-v4-pro", want: "set DEEPSEEK_API_KEY"},
		{name: "openai-codex/gpt-5.5", want: "/login"},
		{models: local, want: "<local/org/qwen:7b >"},
		{models: local, name: "org/qwen:7b:max", want: "<local/org/qwen:7b high>"},
		{models: local, name: "local/odd:high", want: "<local/odd:high >"},
		{models: "\ufeff// mine\r\n" + local, provider: "local", model: "odd:high", want: "<local/odd:high >"},
		{models: strings.Replace(local, "openai-completions", "openai", 1), want: `models.json:1: provider local: api is "openai"`},
		{models: strings.Replace(local, "http://", "", 1), want: "baseUrl must"},
		{models: strings.Replace(local, `"api"`, `"apiKey":"${MINE}","api"`, 1), want: "set MINE"},
		{models: strings.Replace(local, "true", `"yes"`, 1), want: "models.json:2:"},
		{auth: `{"groq":{"key":gsk123}}`, want: "auth.json:1: not valid JSON: text must be in double quotes"},
		{auth: login, name: "claude-opus-5:minimal", want: "<anthropic/claude-opus-5 minimal> subscription"},
		{auth: login, keys: "GEMINI_API_KEY", want: "<google/"},
		{auth: `{"new":{"type":"oauth"}}`, name: "new/m", want: "subscription"},
		{auth: `{"groq":{"type":"api_key","key":"k"}}`, want: "<groq/"},
	} {
		t.Run(test.want, func(t *testing.T) {
			for name := range strings.FieldsSeq(test.keys) {
				t.Setenv(name, "k")
			}
			var choice Choice
			r, err := Open(Config{Dir: home(t, "models.json", test.models, "auth.json", test.auth), DefaultProvider: test.provider, DefaultModel: test.model})
			if err == nil {
				choice, err = r.Resolve(test.name, "")
			}
			got := fmt.Sprintf("<%s %s>", choice.Model, choice.Thinking)
			switch {
			case err != nil:
				got = err.Error()
			case choice.Subscription:
				got += " subscription"
			case choice.Price == nil:
				got += " unpriced"
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestRespeltTakesThePlainIDOrTheLatest(t *testing.T) {
	ids := []string{"a-1-20250101", "a-1-20260101", "b-2-20250101", "b-2"}
	for written, want := range map[string]string{"A.1": "a-1-20260101", "b_2": "b-2", "a-1-2025-01-01": "a-1-20250101", "a-1-20270101": "", "a": ""} {
		if got, _ := respelt(written, ids); got != want {
			t.Errorf("%s is %q, want %q", written, got, want)
		}
	}
}

func TestPrefer(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "k")
	t.Setenv("OPENROUTER_API_KEY", "k")
	r := must(Open(Config{Dir: t.TempDir(), Programs: map[string]string{ClaudeCode: "/bin/claude"}}))
	for _, c := range []struct{ provider, name, want string }{
		{"openrouter", "sonnet:high", "openrouter/sonnet:high"},
		{"openrouter", "anthropic/claude-opus-5", "anthropic/claude-opus-5"},
		{"openrouter", "inherit", "inherit"},
		{"anthropic", "gpt-5.5", "gpt-5.5"},
		{"openai", "gpt-5.5", "gpt-5.5"},
		{"claude-code", "opus", "claude-code/opus"},
		{"codex", "gpt-5.5", "gpt-5.5"},
	} {
		if got := r.Prefer(c.provider, c.name); got != c.want {
			t.Errorf("%s at %s is %s, want %s", c.name, c.provider, got, c.want)
		}
	}
}

func TestAMissingKeyOffersTheMakersProgram(t *testing.T) {
	r := must(Open(Config{Dir: t.TempDir(), Programs: map[string]string{ClaudeCode: "/bin/claude"}}))
	for name, offered := range map[string]bool{"anthropic/claude-opus-5": true, "openai/gpt-5.5": false} {
		_, err := r.Resolve(name, "")
		if err == nil || strings.Contains(err.Error(), "name claude-code/claude-opus-5") != offered {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEveryBuiltinResolves(t *testing.T) {
	for _, b := range builtins() {
		if b.variable == "" {
			continue
		}
		t.Run(b.name, func(t *testing.T) {
			t.Setenv(b.variable, "k")
			r := must(Open(Config{Dir: t.TempDir(), DefaultProvider: b.name}))
			choice, err := r.Resolve("", High)
			if err != nil || choice.String() != b.name+"/"+b.usual || choice.Subscription != (b.api == "") || len(r.Usable()) == 0 {
				t.Errorf("got %+v, %v", choice, err)
			}
		})
	}
}

func TestPricesAndOverrides(t *testing.T) {
	r := must(Open(Config{Dir: home(t, "models.json", `{"providers":{"google":{"apiKey":"k"},
		"anthropic":{"apiKey":"k","modelOverrides":{"claude-opus-5":{"cost":{"output":9},"contextWindow":7}}}}}`)}))
	if got := must(r.Resolve("claude-opus-5", "")); *got.Price != (Price{5, 9, 0.5, 6.25}) || got.ContextWindow != 7 {
		t.Errorf("got %+v at %+v", got, got.Price)
	}
	if got := must(r.Resolve("gemini-3.7-flash", "")).Price; *got != (Price{1.5, 7.5, 0.15, 1.5}) {
		t.Errorf("got %+v", got)
	}
}

func TestModelsFileSparesTheCatalogue(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "k")
	server, r := scripted(t)
	server.On("hello", reply{Text: "ok"})
	for _, p := range r.providers {
		p.catalogue = nil // Any use panics.
	}
	for _, name := range []string{"", "fast", "claude:high", "scripted/smart"} {
		if got := must(ask(t, r, name, hello())); !strings.HasPrefix(got.Provider, "scripted") {
			t.Errorf("%q went to %s", name, got.Provider)
		}
	}
}
