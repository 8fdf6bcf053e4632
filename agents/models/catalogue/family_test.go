package catalogue

import (
	"strings"
	"testing"
)

func TestFamilies(t *testing.T) {
	var listing Listing
	for id := range strings.FieldsSeq(`claude-3-7-sonnet claude-sonnet-4-5-20250929 claude-sonnet-4-10 claude-sonnet-4-9 claude-sonnet-5-batch claude-sonnet-6:free
		claude-haiku-4-5-20251001 claude-haiku-4-5 x-ai/grok-4.20 x-ai/grok-4.7 gemini-2.5-pro gemini-3.1-pro-preview
		models/kimi-k3p1 models/kimi-k3 gpt-oss-20b gpt-oss-120b deepseek-v4-pro`) {
		listing.Models = append(listing.Models, Model{ID: id})
	}
	for family, want := range map[string]string{
		"sonnet": "claude-sonnet-4-10", "Claude-Haiku": "claude-haiku-4-5", "grok": "x-ai/grok-4.7", "gemini-pro": "gemini-3.1-pro-preview",
		"kimi": "models/kimi-k3p1", "deepseek-pro": "deepseek-v4-pro", "opus": "", "pro": "", "": "", "claude-sonnet-4": "",
	} {
		if got, _ := Newest(listing.IDs(), family); got != want {
			t.Errorf("the newest %q is %q, want %q", family, got, want)
		}
	}
	for id, want := range map[string]string{
		"claude-sonnet-7": "claude-sonnet-4-10", "claude-sonnet-4.6": "claude-sonnet-4-5-20250929", "claude-haiku-6-fast": "claude-haiku-4-5",
		"gemini-3-pro": "gemini-3.1-pro-preview", "openai/gpt-oss-20b:groq": "gpt-oss-20b", "llama-5": "",
	} {
		if got, _ := listing.Like(id); got.ID != want {
			t.Errorf("%s is like %q, want %q", id, got.ID, want)
		}
	}
}

func TestEveryProviderHasModels(t *testing.T) {
	c := Open("")
	for _, name := range c.Providers() {
		if len(c.Listing(name).Models) == 0 {
			t.Errorf("%s has no models", name)
		}
	}
}

func FuzzLike(f *testing.F) {
	for _, id := range []string{"claude-opus-9", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "kimi-k2p5:free", "claude-99999999999999999999"} {
		f.Add(id)
	}
	listing := builtin().listing("anthropic")
	f.Fuzz(func(t *testing.T, id string) {
		if like, ok := listing.Like(id); ok != IsClaude(Family(id)) || ok && like.MaxTokens == 0 {
			t.Errorf("%q is taken for %+v", id, like)
		}
	})
}
