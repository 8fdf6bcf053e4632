package models

import (
	"slices"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// builtin is a provider that needs no models.json. Its name and variable are
// here, not read from the catalogue, so that finding keys decodes nothing.
type builtin struct {
	// name and variable are Pi's where Pi has the provider; listed is its name
	// in the catalogue, if it is there.
	name, listed, variable string
	// api is empty where only Pi speaks the protocol.
	api API
	// baseURL is set where the catalogue has none, and urlVariable where the
	// maker's own tools pair the key with an address from the environment.
	baseURL, urlVariable string
	// onlyByName marks a provider that is never chosen by default, since people
	// set its variable for other purposes.
	onlyByName bool
	// served, if set, asks a server of the user's own for its models, which cost nothing.
	served func() (catwalk.Provider, error)
}

// builtins is in order of preference for the default model.
func builtins() []builtin {
	const chat = OpenAICompletions
	return []builtin{
		{name: "anthropic", listed: "anthropic", variable: "ANTHROPIC_API_KEY", api: AnthropicMessages, baseURL: "https://api.anthropic.com", urlVariable: "ANTHROPIC_BASE_URL"},
		{name: "openai", listed: "openai", variable: "OPENAI_API_KEY", api: OpenAIResponses, baseURL: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL"},
		{name: "google", listed: "gemini", variable: "GEMINI_API_KEY", api: GoogleGenerative, baseURL: "https://generativelanguage.googleapis.com/v1beta", urlVariable: "GOOGLE_GEMINI_BASE_URL"},
		{name: "deepseek", listed: "deepseek", variable: "DEEPSEEK_API_KEY", api: chat},
		{name: "openrouter", listed: "openrouter", variable: "OPENROUTER_API_KEY", api: chat},
		{name: "xai", listed: "xai", variable: "XAI_API_KEY", api: chat},
		{name: "zai", listed: "zai", variable: "ZAI_API_KEY", api: chat},
		{name: "zai-coding-cn", listed: "zhipu-coding", variable: "ZAI_CODING_CN_API_KEY", api: chat},
		{name: "groq", listed: "groq", variable: "GROQ_API_KEY", api: chat},
		{name: "cerebras", listed: "cerebras", variable: "CEREBRAS_API_KEY", api: chat},
		{name: "moonshotai", listed: "moonshot", variable: "MOONSHOT_API_KEY", api: chat},
		{name: "kimi-coding", listed: "kimi-coding", variable: "KIMI_API_KEY", api: AnthropicMessages},
		{name: "minimax", listed: "minimax", variable: "MINIMAX_API_KEY", api: AnthropicMessages},
		{name: "minimax-cn", listed: "minimax-china", variable: "MINIMAX_CN_API_KEY", api: AnthropicMessages},
		{name: "fireworks", listed: "fireworks", variable: "FIREWORKS_API_KEY", api: chat},
		{name: "baseten", listed: "baseten", variable: "BASETEN_API_KEY", api: chat},
		{name: "vercel-ai-gateway", listed: "vercel", variable: "AI_GATEWAY_API_KEY", api: chat},
		{name: "opencode", listed: "opencode-zen", variable: "OPENCODE_API_KEY", api: chat},
		{name: "opencode-go", listed: "opencode-go", variable: "OPENCODE_API_KEY", api: chat},
		{name: "aihubmix", listed: "aihubmix", variable: "AIHUBMIX_API_KEY", api: chat},
		{name: "chutes", listed: "chutes", variable: "CHUTES_API_KEY", api: chat},
		{name: "nebius", listed: "nebius", variable: "NEBIUS_API_KEY", api: chat},
		{name: "synthetic", listed: "synthetic", variable: "SYNTHETIC_API_KEY", api: chat},
		{name: "venice", listed: "venice", variable: "VENICE_API_KEY", api: chat},
		{name: "zhipu", listed: "zhipu", variable: "ZHIPU_API_KEY", api: chat},
		{name: "huggingface", listed: "huggingface", variable: "HF_TOKEN", api: chat, onlyByName: true},
		{name: "mistral", variable: "MISTRAL_API_KEY", api: chat, baseURL: "https://api.mistral.ai/v1"},
		{name: "together", variable: "TOGETHER_API_KEY", api: chat, baseURL: "https://api.together.ai/v1"},
		{name: "nvidia", variable: "NVIDIA_API_KEY", api: chat, baseURL: "https://integrate.api.nvidia.com/v1"},
		{name: "xiaomi", variable: "XIAOMI_API_KEY", api: chat, baseURL: "https://api.xiaomimimo.com/v1"},
		{name: "github-copilot", listed: "copilot", variable: "COPILOT_GITHUB_TOKEN"},
		{name: "azure", listed: "azure", variable: "AZURE_OPENAI_API_KEY"},
		{name: "amazon-bedrock", listed: "bedrock", variable: "AWS_BEARER_TOKEN_BEDROCK"},
		{name: "google-vertex", listed: "vertexai", variable: "GOOGLE_CLOUD_API_KEY"},
		{name: "openai-codex", listed: "openai"},
	}
}

// otherKeyVariables names the variables of keys that no builtin reads, so that they are masked too.
func otherKeyVariables() []string {
	return strings.Fields(`ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_ADMIN_KEY GOOGLE_API_KEY
		AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN CLOUDFLARE_API_KEY ANT_LING_API_KEY META_API_KEY RADIUS_API_KEY TYPESAFE_API_KEY
		QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY
		QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY
		XIAOMI_TOKEN_PLAN_CN_API_KEY XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_SGP_API_KEY BRAVE_API_KEY BRAVE_SEARCH_API_KEY`)
}

// catalogue is decoded on first use: that takes milliseconds, and a run on models.json does not need it.
var catalogue = sync.OnceValue(embedded.GetAll)

func (b builtin) listing() catwalk.Provider {
	if b.served != nil {
		listing, _ := b.served() // provider.notReady reports its error
		return listing
	}
	if b.listed != "" {
		for _, p := range catalogue() {
			if string(p.ID) == b.listed {
				return p
			}
		}
	}
	return catwalk.Provider{}
}

// find looks id up in the catalogue. Makers also serve a dated model, such as
// claude-haiku-4-5-20251001, under its name without the date.
func (b builtin) find(id string) (found catwalk.Model, ok bool) {
	for _, m := range b.listing().Models {
		if m.ID == id {
			return m, true
		}
		if date, cut := strings.CutPrefix(m.ID, id+"-20"); cut && len(date) == 6 && strings.Trim(date, "0123456789") == "" {
			found, ok = m, true
		}
	}
	return found, ok
}

// protocol returns the one that a model speaks. OpenCode passes the largest
// makers' models through under their own.
func (b builtin) protocol(id string) API {
	family, _, _ := strings.Cut(id, "-")
	if api := map[string]API{"claude": AnthropicMessages, "gpt": OpenAIResponses, "gemini": GoogleGenerative}[family]; api != "" && strings.HasPrefix(b.name, "opencode") {
		return api
	}
	return b.api
}

// entry describes a model as models.json would. One that is newer than the
// catalogue is assumed to have the thinking levels and the input of the provider's default, at an unknown price.
func (b builtin) entry(id string) entry {
	m, listed := b.find(id)
	if !listed {
		like, _ := b.find(b.listing().DefaultLargeModelID)
		m = catwalk.Model{CanReason: like.CanReason, ReasoningLevels: like.ReasoningLevels, SupportsImages: like.SupportsImages, ContextWindow: min(like.ContextWindow, 200_000)}
	}
	// Some servers count the reply's limit against the context, and gateways
	// reserve credit for all of it.
	limit := min(m.DefaultMaxTokens, 64_000, m.ContextWindow/4)
	e := entry{Reasoning: m.CanReason, ContextWindow: int(m.ContextWindow), MaxTokens: int(limit)}
	if m.SupportsImages {
		e.Input = []string{"text", "image"}
	}
	if b.served != nil || listed && (m.CostPer1MIn > 0 || m.CostPer1MOut > 0 || strings.HasSuffix(id, "free")) {
		e.Cost = &tieredPrice{Price: listedPrice(m)}
	}
	if len(m.ReasoningLevels) == 0 {
		return e
	}
	// Opus 4.5 has levels of effort, but still thinks by budget.
	e.Compat.ForceAdaptiveThinking = strings.HasPrefix(id, "claude-") && !strings.Contains(id, "-4-5")
	e.ThinkingLevelMap = map[Thinking]*string{}
	for _, level := range ThinkingLevels()[1:] {
		e.ThinkingLevelMap[level] = nil
		if slices.Contains(m.ReasoningLevels, string(level)) {
			e.ThinkingLevelMap[level] = new(string(level))
		}
	}
	switch {
	case slices.Contains(m.ReasoningLevels, "none"):
		e.ThinkingLevelMap[Off] = new("none")
	case !slices.Contains([]string{"anthropic", "deepseek", "zai", "openrouter"}, b.name):
		// Only those have a switch for thinking apart from its levels.
		e.ThinkingLevelMap[Off] = nil
	}
	return e
}

// listedPrice tells the catalogue's two cache prices apart by size, since their
// order differs between providers: a read is cheaper than plain input, and a
// write up to twice its price.
func listedPrice(m catwalk.Model) Price {
	p := Price{Input: m.CostPer1MIn, Output: m.CostPer1MOut, CacheRead: m.CostPer1MIn, CacheWrite: m.CostPer1MIn}
	for _, cached := range []float64{m.CostPer1MInCached, m.CostPer1MOutCached} {
		if cached > 0 && cached <= 2*p.Input {
			p.CacheRead, p.CacheWrite = min(p.CacheRead, cached), max(p.CacheWrite, cached)
		}
	}
	return p
}
