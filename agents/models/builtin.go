package models

import (
	"cmp"
	"os"
	"slices"
	"strings"

	"gitbaton/agents/models/catalogue"
)

// builtin is a provider that needs no models.json. Its variable and addresses
// are here and not in the catalogue, which therefore cannot say where a key goes.
type builtin struct {
	// name and variable are Pi's where Pi has the provider.
	name, variable string
	// usual is its default model. Only the providers that the catalogue lists have one.
	usual string
	// api is empty where only Pi speaks the protocol.
	api API
	// urlVariable is set where the maker's own tools pair the key with an address from the environment.
	baseURL, urlVariable string
	// otherURLs holds the addresses at which it serves some models in their makers' protocols.
	otherURLs map[API]string
	// onlyByName marks a provider that is never chosen by default, since people
	// set its variable for other purposes.
	onlyByName bool
	// served, if set, asks a server of the user's own for its models, which cost nothing.
	served func() (servedListing, error)
}

// The variables that stand in for a provider's usual one.
const (
	// anthropicTokenVariable holds a gateway's token, which is sent as a bearer token.
	anthropicTokenVariable = "ANTHROPIC_AUTH_TOKEN"
	// googleKeyVariable is also set for Google's other services.
	googleKeyVariable = "GOOGLE_API_KEY"
	geminiKeyVariable = "GEMINI_API_KEY"
)

// builtins is in order of preference for the default model.
func builtins() []builtin {
	const chat = OpenAICompletions
	all := []builtin{
		{name: "anthropic", usual: "claude-sonnet-5-6", variable: anthropicVariable(), api: AnthropicMessages, baseURL: "https://api.anthropic.com", urlVariable: "ANTHROPIC_BASE_URL"},
		{name: "openai", usual: "gpt-6.2-sol", variable: "OPENAI_API_KEY", api: OpenAIResponses, baseURL: "https://api.openai.com/v1", urlVariable: "OPENAI_BASE_URL"},
		{name: "google", usual: "gemini-4-argon", variable: geminiKeyVariable, api: GoogleGenerative, baseURL: "https://generativelanguage.googleapis.com/v1beta", urlVariable: "GOOGLE_GEMINI_BASE_URL"},
		{name: "deepseek", usual: "deepseek-v4-pro", variable: "DEEPSEEK_API_KEY", api: chat, baseURL: "https://api.deepseek.com/v1"},
		{name: "openrouter", usual: "anthropic/claude-sonnet-5.6", variable: "OPENROUTER_API_KEY", api: chat, baseURL: "https://openrouter.ai/api/v1"},
		{name: "xai", usual: "grok-4.7", variable: "XAI_API_KEY", api: OpenAIResponses, baseURL: "https://api.x.ai/v1"},
		{name: "zai", usual: "glm-5.3", variable: "ZAI_API_KEY", api: chat, baseURL: "https://api.z.ai/api/coding/paas/v4"},
		{name: "zai-coding-cn", usual: "glm-5.3", variable: "ZAI_CODING_CN_API_KEY", api: chat, baseURL: "https://open.bigmodel.cn/api/coding/paas/v4"},
		{name: "groq", usual: "openai/gpt-oss-120b", variable: "GROQ_API_KEY", api: chat, baseURL: "https://api.groq.com/openai/v1"},
		{name: "cerebras", usual: "gpt-oss-120b", variable: "CEREBRAS_API_KEY", api: chat, baseURL: "https://api.cerebras.ai/v1"},
		{name: "moonshotai", usual: "kimi-k3", variable: "MOONSHOT_API_KEY", api: chat, baseURL: "https://api.moonshot.ai/v1"},
		{name: "kimi-coding", usual: "kimi-for-coding", variable: "KIMI_API_KEY", api: chat, baseURL: "https://api.kimi.com/coding/v1"},
		{name: "minimax", usual: "MiniMax-M3", variable: "MINIMAX_API_KEY", api: AnthropicMessages, baseURL: "https://api.minimax.io/anthropic"},
		{name: "minimax-cn", usual: "MiniMax-M3", variable: "MINIMAX_CN_API_KEY", api: AnthropicMessages, baseURL: "https://api.minimaxi.com/anthropic"},
		{name: "fireworks", usual: "accounts/fireworks/models/kimi-k3", variable: "FIREWORKS_API_KEY", api: chat, baseURL: "https://api.fireworks.ai/inference/v1"},
		{name: "baseten", usual: "zai-org/GLM-5.3", variable: "BASETEN_API_KEY", api: chat, baseURL: "https://inference.baseten.co/v1"},
		{name: "vercel-ai-gateway", usual: "anthropic/claude-sonnet-5.6", variable: "AI_GATEWAY_API_KEY", api: chat, baseURL: "https://ai-gateway.vercel.sh/v1"},
		openCode("opencode", "https://opencode.ai/inference"),
		openCode("opencode-go", "https://opencode.ai/inference/go"),
		{name: "aihubmix", usual: "gpt-5", variable: "AIHUBMIX_API_KEY", api: chat, baseURL: "https://aihubmix.com/v1"},
		{name: "chutes", usual: "moonshotai/Kimi-K2.6-TEE", variable: "CHUTES_API_KEY", api: chat, baseURL: "https://llm.chutes.ai/v1"},
		{name: "nebius", usual: "moonshotai/Kimi-K2.5", variable: "NEBIUS_API_KEY", api: chat, baseURL: "https://api.tokenfactory.nebius.com/v1"},
		{name: "synthetic", usual: "syn:large:text", variable: "SYNTHETIC_API_KEY", api: chat, baseURL: "https://api.synthetic.new/openai/v1"},
		{name: "venice", usual: "claude-fable-5", variable: "VENICE_API_KEY", api: chat, baseURL: "https://api.venice.ai/api/v1"},
		{name: "zhipu", usual: "glm-5.3", variable: "ZHIPU_API_KEY", api: chat, baseURL: "https://open.bigmodel.cn/api/paas/v4"},
		{name: "huggingface", usual: "moonshotai/Kimi-K2.7-Code", variable: "HF_TOKEN", api: chat, baseURL: "https://router.huggingface.co/v1", onlyByName: true},
		{name: "github-copilot", usual: "gpt-6.1-sol", variable: "COPILOT_GITHUB_TOKEN"},
		{name: "azure", usual: "gpt-6.2-sol", variable: "AZURE_OPENAI_API_KEY"},
		{name: "amazon-bedrock", usual: "us.anthropic.claude-sonnet-5-5", variable: "AWS_BEARER_TOKEN_BEDROCK"},
		{name: "google-vertex", usual: "gemini-4-argon", variable: "GOOGLE_CLOUD_API_KEY"},
		{name: "openai-codex", usual: "gpt-6.2-sol"},
		{name: "mistral", usual: "mistral-medium-latest", variable: "MISTRAL_API_KEY", api: chat, baseURL: "https://api.mistral.ai/v1"},
		{name: "together", usual: "moonshotai/Kimi-K3", variable: "TOGETHER_API_KEY", api: chat, baseURL: "https://api.together.ai/v1"},
		{name: "nvidia", usual: "nvidia/nemotron-3.5-super-vl-120b-a12b", variable: "NVIDIA_API_KEY", api: chat, baseURL: "https://integrate.api.nvidia.com/v1"},
		{name: "xiaomi", usual: "mimo-v2.6-pro", variable: "XIAOMI_API_KEY", api: chat, baseURL: "https://api.xiaomimimo.com/v1"},
	}
	if isSet(geminiKeyVariable) || !isSet(googleKeyVariable) {
		return all
	}
	// That key may not be meant for models, so any other comes first.
	at := slices.IndexFunc(all, func(b builtin) bool { return b.variable == geminiKeyVariable })
	google := all[at]
	google.variable = googleKeyVariable
	return append(slices.Delete(all, at, at+1), google)
}

func openCode(name, root string) builtin {
	return builtin{name: name, usual: "kimi-k3.1-pro", variable: "OPENCODE_API_KEY", api: OpenAICompletions, baseURL: root + "/openai/v1",
		otherURLs: map[API]string{OpenAIResponses: root + "/openai/v1", AnthropicMessages: root + "/anthropic", GoogleGenerative: root + "/google/v1beta"}}
}

func isSet(variable string) bool { return strings.TrimSpace(os.Getenv(variable)) != "" }

// anthropicVariable prefers the token, as Pi does, unless it is a subscription's: those are never used.
func anthropicVariable() string {
	if isSet(anthropicTokenVariable) && !strings.Contains(os.Getenv(anthropicTokenVariable), "sk-ant-oat") {
		return anthropicTokenVariable
	}
	return "ANTHROPIC_API_KEY"
}

// otherKeyVariables names the variables of keys that no builtin may be reading, so that they are masked too.
func otherKeyVariables() []string {
	return strings.Fields(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN OPENAI_ADMIN_KEY GEMINI_API_KEY GOOGLE_API_KEY
		AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN CLOUDFLARE_API_KEY ANT_LING_API_KEY META_API_KEY RADIUS_API_KEY TYPESAFE_API_KEY
		QWEN_TOKEN_PLAN_API_KEY QWEN_TOKEN_PLAN_CN_API_KEY
		QWEN_TOKEN_PLAN_TEAM_API_KEY QWEN_TOKEN_PLAN_TEAM_CN_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_API_KEY QWEN_TOKEN_PLAN_INDIVIDUAL_CN_API_KEY
		XIAOMI_TOKEN_PLAN_CN_API_KEY XIAOMI_TOKEN_PLAN_AMS_API_KEY XIAOMI_TOKEN_PLAN_SGP_API_KEY BRAVE_API_KEY BRAVE_SEARCH_API_KEY`)
}

// protocol returns the one that a model speaks: that of the catalogue, if the provider has an address for it.
func (b builtin) protocol(m catalogue.Model) API {
	if b.otherURLs[API(m.API)] != "" {
		return API(m.API)
	}
	return b.api
}

func (b builtin) address(api API) string { return cmp.Or(b.otherURLs[api], b.baseURL) }
