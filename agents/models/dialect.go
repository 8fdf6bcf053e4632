package models

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// compat is how a server departs from its protocol, under Pi's names. What
// models.json leaves unset is detected from the provider's name and address.
type compat struct {
	SupportsDeveloperRole, SupportsReasoningEffort                *bool
	SupportsUsageInStreaming, SupportsFinishReason                *bool
	SupportsMaxOutputTokens                                       *bool
	RequiresReasoningContentOnAssistantMessages                   *bool
	RequiresToolResultName, RequiresAssistantAfterToolResult      bool
	RequiresNonNullAssistantContent, RequiresToolsWithToolHistory bool
	RequiresThinkingAsText, ZaiToolStream                         bool
	ForceAdaptiveThinking, AllowEmptySignature                    bool
	MaxTokensField, ThinkingFormat, ThinkingTokenBudgetField      string
	CacheControlFormat, PromptCacheKeyMode, ThinkingConfig        string
	OpenRouterRouting, VercelGatewayRouting                       json.RawMessage
	ChatTemplateKwargs, ChatTemplateArgs                          map[string]json.RawMessage

	// signsCalls marks Gemini behind Google's OpenAI-style endpoint.
	signsCalls bool
	// routesBySession marks OpenRouter, which keeps a session with the host that has its cache.
	routesBySession bool
}

func (c *compat) detect(provider, host, id string) {
	is := func(name string, domains ...string) bool {
		return strings.HasPrefix(provider, name) ||
			slices.ContainsFunc(domains, func(d string) bool { return host == d || strings.HasSuffix(host, "."+d) })
	}
	openAI, deepSeek := host == "api.openai.com", is("deepseek", "deepseek.com")
	openRouter, together := is("openrouter", "openrouter.ai"), is("together", "together.ai", "together.xyz")
	zai := is("zai", "z.ai", "bigmodel.cn")
	moonshot := is("moonshot", "moonshot.ai", "moonshot.cn")
	noEffort := zai || together || is("xai", "x.ai") || moonshot || is("nvidia", "nvidia.com")

	format, tokens, cacheKey := "openai", "max_tokens", "disabled"
	switch {
	case openAI:
		tokens, cacheKey = "max_completion_tokens", "enabled"
	case deepSeek, moonshot:
		format = "deepseek"
	case zai:
		format = "zai"
	case together:
		format = "together"
	case openRouter:
		format = "openrouter"
	}
	c.ThinkingFormat, c.MaxTokensField = cmp.Or(c.ThinkingFormat, format), cmp.Or(c.MaxTokensField, tokens)
	if c.PromptCacheKeyMode == "" || c.PromptCacheKeyMode == "auto" {
		c.PromptCacheKeyMode = cacheKey
	}
	if (openRouter || is("vercel", "vercel.sh")) && strings.HasPrefix(strings.TrimPrefix(id, "~"), "anthropic/") {
		c.CacheControlFormat = cmp.Or(c.CacheControlFormat, "anthropic")
	}
	if strings.Contains(id, "gemini-2") {
		c.ThinkingConfig = cmp.Or(c.ThinkingConfig, "budget")
	}
	c.SupportsDeveloperRole = cmp.Or(c.SupportsDeveloperRole, &openAI)
	c.SupportsReasoningEffort = cmp.Or(c.SupportsReasoningEffort, new(!noEffort))
	c.SupportsUsageInStreaming = cmp.Or(c.SupportsUsageInStreaming, new(true))
	c.SupportsFinishReason = cmp.Or(c.SupportsFinishReason, new(true))
	c.SupportsMaxOutputTokens = cmp.Or(c.SupportsMaxOutputTokens, new(true))
	// These makers refuse a past call without the field, through gateways too.
	relayed := (openRouter || is("opencode", "opencode.ai")) && containsAny(id, "deepseek-v4", "kimi-k")
	c.RequiresReasoningContentOnAssistantMessages = cmp.Or(c.RequiresReasoningContentOnAssistantMessages, new(deepSeek || moonshot || relayed))
	c.routesBySession = openRouter
	c.signsCalls = is("google", "generativelanguage.googleapis.com") && c.ThinkingConfig != "budget"
}

func (a *attempt) systemRole() string {
	if a.endpoint.entry.Reasoning && *a.endpoint.entry.Compat.SupportsDeveloperRole {
		return "developer"
	}
	return "system"
}

func (a *attempt) cacheKey() string {
	if a.endpoint.entry.Compat.PromptCacheKeyMode != "enabled" {
		return ""
	}
	return a.shortCacheKey()
}

// shortCacheKey fits OpenAI's limit of 64 characters, keeping the end, which differs
// between the steps of a run.
func (a *attempt) shortCacheKey() string {
	return strings.ToValidUTF8(a.request.CacheKey[max(0, len(a.request.CacheKey)-64):], "")
}

// dialectFields returns the request's fields whose name or presence depends on the server.
func (a *attempt) dialectFields() []field {
	var fields []field
	set := func(path string, value any) { fields = append(fields, field{path, value}) }
	c := a.endpoint.entry.Compat
	if *c.SupportsUsageInStreaming {
		set("stream_options.include_usage", true)
	}
	if a.endpoint.entry.MaxTokens > 0 {
		set(c.MaxTokensField, a.endpoint.entry.MaxTokens)
	}
	if c.OpenRouterRouting != nil {
		set("provider", c.OpenRouterRouting)
	}
	if c.VercelGatewayRouting != nil {
		set("providerOptions.gateway", c.VercelGatewayRouting)
	}
	if c.ZaiToolStream && len(a.request.Tools) > 0 {
		set("tool_stream", true)
	}
	if c.RequiresToolsWithToolHistory && len(a.request.Tools) == 0 {
		set("tools", json.RawMessage("[]"))
	}
	if a.level == "" {
		return fields
	}

	on, effort := a.level != Off, a.endpoint.effort(a.level)
	sendEffort := *c.SupportsReasoningEffort && effort != ""
	switch c.ThinkingFormat {
	case "deepseek", "ant-ling", "zai":
		set("thinking.type", map[bool]string{true: "enabled", false: "disabled"}[on])
		sendEffort = sendEffort && on
	case "together":
		set("reasoning.enabled", on)
	case "qwen":
		set("enable_thinking", on)
	case "baseten":
		set("chat_template_args", a.templateValues(c.ChatTemplateArgs))
	case "openrouter":
		set("reasoning.effort", cmp.Or(effort, "none"))
		sendEffort = false
	case "qwen-chat-template":
		set("chat_template_kwargs.enable_thinking", on)
		set("chat_template_kwargs.preserve_thinking", true)
		sendEffort = false
	case "chat-template":
		set("chat_template_kwargs", a.templateValues(c.ChatTemplateKwargs))
		sendEffort = false
	case "string-thinking":
		set("thinking", cmp.Or(effort, "none"))
		sendEffort = false
	}
	if sendEffort {
		set("reasoning_effort", effort)
	}
	if c.ThinkingTokenBudgetField != "" && on {
		set(c.ThinkingTokenBudgetField, a.level.budget())
	}
	return fields
}

// templateValues fills in the {"$var": ...} values of a chat template's arguments.
func (a *attempt) templateValues(template map[string]json.RawMessage) map[string]any {
	values := map[string]any{}
	for name, raw := range template {
		switch variable := gjson.GetBytes(raw, "$var").Str; {
		case variable == "":
			values[name] = raw
		case a.level == Off && gjson.GetBytes(raw, "omitWhenOff").Bool():
		case variable == "thinking.enabled":
			values[name] = a.level != Off
		case variable == "thinking.budget" && a.level != Off:
			values[name] = a.level.budget()
		case variable == "thinking.effort" && a.endpoint.effort(a.level) != "":
			values[name] = a.endpoint.effort(a.level)
		}
	}
	return values
}

// openAIFields returns the fields that follow a dialect's in both of OpenAI's
// protocols. The user's samplingParams may replace any field but the last two.
// The conversation is last, since setting a field copies the whole body.
func (a *attempt) openAIFields(conversation field) (fields []field) {
	for _, name := range slices.Sorted(maps.Keys(a.endpoint.entry.SamplingParams)) {
		fields = append(fields, field{name, a.endpoint.entry.SamplingParams[name]})
	}
	return append(fields, field{"stream", true}, conversation)
}
