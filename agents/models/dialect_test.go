package models

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// TestRequestFields points catalogue providers at the scripted server.
func TestRequestFields(t *testing.T) {
	server, r := scripted(t, "models.json", `{"providers":{
		"anthropic":{"baseUrl":"%[1]s","apiKey":"k"}, "openai":{"baseUrl":"%[1]s","apiKey":"k"}, "google":{"baseUrl":"%[1]s/v1beta","apiKey":"k"},
		"deepseek":{"baseUrl":"%[1]s","apiKey":"k"}, "zai":{"baseUrl":"%[1]s","apiKey":"k"}, "xai":{"baseUrl":"%[1]s","apiKey":"k"},
		"opencode":{"baseUrl":"%[1]s/v1","apiKey":"k"}, "moonshotai":{"baseUrl":"%[1]s","apiKey":"k"},
		"kimi-coding":{"baseUrl":"%[1]s/v1","apiKey":"k"}, "mistral":{"baseUrl":"%[1]s","apiKey":"k"},
		"openrouter":{"baseUrl":"%[1]s","apiKey":"k","compat":{"openRouterRouting":{"zdr":true}}},
		"local":{"baseUrl":"%[1]s","api":"openai-completions","compat":{"supportsUsageInStreaming":false},"models":[
			{"id":"plain","samplingParams":{"top_k":20}},
			{"id":"qwen","reasoning":true,"compat":{"thinkingFormat":"qwen-chat-template"}},
			{"id":"kwargs","reasoning":true,"compat":{"thinkingFormat":"chat-template","chatTemplateKwargs":{"on":{"$var":"thinking.enabled"},"n":1}}},
			{"id":"switch","reasoning":true,"compat":{"thinkingFormat":"qwen","thinkingTokenBudgetField":"budget"}},
			{"id":"both","reasoning":true,"compat":{"thinkingFormat":"together","vercelGatewayRouting":{"only":["a"]},"zaiToolStream":true}},
			{"id":"args","reasoning":true,"compat":{"thinkingFormat":"baseten","chatTemplateArgs":{"e":{"$var":"thinking.effort"},"b":{"$var":"thinking.budget"},"on":{"$var":"thinking.enabled","omitWhenOff":true}}}},
			{"id":"word","reasoning":true,"compat":{"thinkingFormat":"string-thinking"}},
			{"id":"keyed","reasoning":true,"maxTokens":99,"compat":{"promptCacheKeyMode":"enabled","supportsDeveloperRole":true,"maxTokensField":"max_completion_tokens"}},
			{"id":"sampled","api":"openai-responses","maxTokens":99,"compat":{"supportsMaxOutputTokens":false},"samplingParams":{"text.verbosity":"low","stream":false}},
			{"id":"mapped","reasoning":true,"thinkingLevelMap":{"low":null,"medium":"mid"}}]}}}`)
	server.On("hello", reply{Text: "ok"})
	for name, fields := range map[string]string{
		"anthropic/claude-sonnet-4-6:xhigh":          `thinking.type=adaptive output_config.effort=max system.0.cache_control.type=ephemeral messages.0.content.0.cache_control.type=ephemeral tools.0.input_schema.type=object`,
		"anthropic/claude-next:low":                  `thinking.type=adaptive model=claude-next`,
		"anthropic/claude-haiku-4-5:medium":          `thinking.type=enabled thinking.budget_tokens=8192 model=claude-haiku-4-5`,
		"anthropic/claude-opus-4-5:high":             `thinking.type=enabled output_config=`,
		"opencode/claude-opus-4-6:high":              `thinking.type=adaptive`,
		"opencode/gpt-5.5":                           `input.1.content=hello`,
		"moonshotai/kimi-k2.6:off":                   `thinking.type=disabled`,
		"anthropic/claude-haiku-4-5:off":             `thinking.type=disabled`,
		"anthropic/claude-haiku-4-5":                 `thinking=`,
		"openai/gpt-5.5:off":                         `reasoning.effort=none store=false include.0=reasoning.encrypted_content tools.0.strict=false tools.0.name=read`,
		"openai/gpt-5.6-sol:off":                     `reasoning.effort=none`,
		"openai/gpt-5.5":                             `reasoning=`,
		"google/gemini-3-pro-preview:medium":         `generationConfig.thinkingConfig.thinkingLevel=MEDIUM tools.0.functionDeclarations.0.parametersJsonSchema.type=object`,
		"google/gemini-2.5-flash:low":                `generationConfig.thinkingConfig.thinkingBudget=2048`,
		"google/gemini-2.5-flash:off":                `generationConfig.thinkingConfig.thinkingBudget=0`,
		"deepseek/deepseek-v4-pro:medium":            `thinking.type=enabled reasoning_effort=high max_tokens=64000 messages.0.role=system stream_options.include_usage=true`,
		"deepseek/deepseek-v4-pro:off":               `thinking.type=disabled reasoning_effort=`,
		"zai/glm-5.3:low":                            `thinking.type=enabled reasoning_effort=low tool_stream=true`,
		"zai/glm-6:medium":                           `thinking.type=enabled reasoning_effort=high`,
		"moonshotai/kimi-k3:max":                     `reasoning_effort=max thinking=`,
		"moonshotai/kimi-k2.6:high":                  `thinking.type=enabled reasoning_effort=`,
		"kimi-coding/kimi-for-coding:low":            `reasoning_effort=low`,
		"mistral/mistral-medium-latest:low":          `reasoning_effort=high`,
		"anthropic/claude-opus-9":                    `max_tokens=64000`,
		"anthropic/claude-saga-1":                    `max_tokens=64000`,
		"openrouter/~anthropic/claude-opus-latest":   `messages.0.content.0.cache_control.type=ephemeral`,
		"xai/grok-4.5:high":                          `reasoning.effort=high`,
		"openrouter/anthropic/claude-sonnet-4.6:low": `reasoning.effort=low provider.zdr=true messages.1.content.0.cache_control.type=ephemeral`,
		"plain:high":                                 `reasoning_effort= stream_options= max_tokens= top_k=20 prompt_cache_key=`,
		"qwen:off":                                   `chat_template_kwargs.enable_thinking=false stream_options=`,
		"kwargs:low":                                 `chat_template_kwargs.on=true chat_template_kwargs.n=1`,
		"switch:low":                                 `enable_thinking=true budget=2048`,
		"both:off":                                   `reasoning.enabled=false providerOptions.gateway.only.0=a tool_stream=true`,
		"args:low":                                   `chat_template_args.e=low chat_template_args.b=2048 chat_template_args.on=true`,
		"args:off":                                   `chat_template_args={}`,
		"word:off":                                   `thinking=none reasoning_effort=`,
		"keyed":                                      `prompt_cache_key=step messages.0.role=developer max_completion_tokens=99 max_tokens=`,
		"sampled":                                    `text.verbosity=low stream=true max_output_tokens= include=`,
		"mapped:low":                                 `reasoning_effort=mid`,
	} {
		must(ask(t, r, name, hello()))
		body := lastRequest(server).Body
		for field := range strings.FieldsSeq(fields) {
			path, want, _ := strings.Cut(field, "=")
			if got := gjson.GetBytes(body, path).String(); got != want {
				t.Errorf("%s: %s is %q, want %q", name, path, got, want)
			}
		}
	}
}
