package models

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// TestConversations streams a turn with calls as each kind of server does, and
// checks how the turn goes back to it.
func TestConversations(t *testing.T) {
	delta := func(d string) string { return `{"choices":[{"delta":` + d + `}]}` }
	calls := func(list string) string { return delta(`{"tool_calls":[` + list + `]}`) }
	start := func(i int, block string) string {
		return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, i, block)
	}
	grow := func(i int, d string) string {
		return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":%s}`, i, d)
	}
	done := func(item string) string { return `{"type":"response.output_item.done","item":` + item + `}` }
	const (
		stop = `{"choices":[{"finish_reason":"stop"}]}`
		read = `{"index":0,"id":"a","function":{"name":"read","arguments":"{}"}}`
	)
	for name, test := range map[string]struct {
		api        API
		compat     string
		stream     []string
		usage      Usage
		path, want string
	}{
		"interleaved calls": {api: OpenAICompletions, stream: []string{
			calls(`{"index":0,"id":"a","function":{"name":"read","arguments":"{\"n\""}},{"index":1,"id":"b","function":{"name":"ls"}}`),
			calls(`{"index":0,"id":"null","function":{"arguments":":1}"}}`), stop, `{"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":2}}`},
			usage: Usage{Input: 9, Output: 2},
			path:  `messages.2.tool_calls.#.[id,function.name,function.arguments]`, want: `[["a","read","{\"n\":1}"],["b","ls","{}"]]`},
		"every call numbered 0, arguments as an object": {api: OpenAICompletions, stream: []string{
			calls(read), calls(`{"index":0,"id":"b","function":{"name":"ls","arguments":{"n":1}}}`), stop},
			path: `messages.2.tool_calls.#.[id,function.arguments]`, want: `[["a","{}"],["b","{\"n\":1}"]]`},
		"usage inside the choice": {api: OpenAICompletions, stream: []string{
			calls(read), `{"choices":[{"finish_reason":"tool_calls","usage":{"prompt_tokens":9,"cached_tokens":4,"completion_tokens":2}}]}`},
			usage: Usage{Input: 5, CacheRead: 4, Output: 2}, path: `messages.3.tool_call_id`, want: `"a"`},
		"no finish reason": {api: OpenAICompletions, compat: `"supportsFinishReason":false`, stream: []string{calls(read), "[DONE]"},
			path: `messages.#.role`, want: `["system","user","assistant","tool","user"]`},
		"reasoning in both fields": {api: OpenAICompletions, stream: []string{
			delta(`{"reasoning_content":"h","reasoning":"h"}`), delta(`{"reasoning_content":"m"}`), calls(read), stop},
			path: `messages.2.[reasoning_content,reasoning]`, want: `["hm"]`},
		"reasoning": {api: OpenAICompletions, stream: []string{delta(`{"reasoning":"hm"}`), calls(read), stop},
			path: `messages.2.{reasoning_content,reasoning}`, want: `{"reasoning":"hm"}`},
		"OpenRouter's details": {api: OpenAICompletions, stream: []string{
			delta(`{"reasoning":"h","reasoning_details":[{"type":"reasoning.text","text":"h","format":"f"}]}`),
			delta(`{"reasoning_details":[{"type":"reasoning.text","text":"m","signature":"s"},{"type":"reasoning.encrypted","id":"a","data":"x"}]}`), calls(read), stop},
			path: `messages.2.reasoning_details`,
			want: `[{"type":"reasoning.text","format":"f","index":0,"text":"hm","signature":"s"},{"type":"reasoning.encrypted","id":"a","index":0,"data":"x"}]`},
		"Gemini's signature on a call": {api: OpenAICompletions, stream: []string{
			calls(`{"id":"a","function":{"name":"read"},"extra_content":{"google":{"thought_signature":"s"}}}`), stop},
			path: `messages.2.tool_calls.0.extra_content`, want: `{"google":{"thought_signature":"s"}}`},
		"reasoning as text": {api: OpenAICompletions, compat: `"requiresThinkingAsText":true`, stream: []string{delta(`{"reasoning":"hm"}`), calls(read), stop},
			path: `messages.2.[content,reasoning]`, want: `["<thinking>\nhm\n</thinking>\n"]`},
		"a strict template": {api: OpenAICompletions, stream: []string{calls(read), stop},
			compat: `"requiresToolResultName":true,"requiresAssistantAfterToolResult":true,"requiresNonNullAssistantContent":true,"requiresReasoningContentOnAssistantMessages":true`,
			path:   `[messages.2.content,messages.2.reasoning_content,messages.3.name,messages.4.role]`, want: `["","","read","assistant"]`},
		"Responses": {api: OpenAIResponses, stream: []string{
			done(`{"type":"reasoning","id":"r1","summary":[]}`), done(`{"type":"reasoning","id":"r2","encrypted_content":"x"}`), done(`{"type":"web_search_call"}`),
			done(`{"type":"message","phase":"commentary","content":[{"text":"Look"},{"text":"ing."}]}`),
			done(`{"type":"function_call","id":"fc","call_id":"a","name":"read","arguments":"{}"}`),
			`{"type":"response.completed","response":{"usage":{"input_tokens":9,"output_tokens":2,"input_tokens_details":{"cached_tokens":4,"cache_write_tokens":3}}}}`},
			usage: Usage{Input: 2, Output: 2, CacheRead: 4, CacheWrite: 3}, path: `[input.2,input.3,input.4,input.5]`,
			want: `[{"type":"reasoning","id":"r2","encrypted_content":"x"},{"role":"assistant","content":"Looking.","phase":"commentary"},` +
				`{"type":"function_call","call_id":"a","name":"read","arguments":"{}"},{"type":"function_call_output","call_id":"a","output":"done"}]`},
		"Anthropic": {api: AnthropicMessages, stream: []string{
			`{"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1,"cache_read_input_tokens":4,"cache_creation_input_tokens":3}}}`,
			start(0, `{"type":"thinking"}`), grow(0, `{"thinking":"hm"}`), grow(0, `{"signature":"s"}`), start(1, `{"type":"redacted_thinking","data":"x"}`),
			start(2, `{"type":"server_tool_use"}`), grow(2, `{"partial_json":"{}"}`),
			start(3, `{"type":"tool_use","id":"a","name":"read","input":{}}`), grow(3, `{"partial_json":"{\"n\":"}`), grow(3, `{"partial_json":"1}"}`),
			start(4, `{"type":"tool_use","id":"b","name":"ls","input":{"n":2}}`),
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"input_tokens":null,"output_tokens":2}}`},
			usage: Usage{Input: 9, Output: 2, CacheRead: 4, CacheWrite: 3}, path: `[messages.1.content,messages.2.content.#.type]`,
			want: `[[{"type":"thinking","thinking":"hm","signature":"s"},{"type":"redacted_thinking","data":"x"},` +
				`{"type":"tool_use","id":"a","name":"read","input":{"n":1}},{"type":"tool_use","id":"b","name":"ls","input":{"n":2}}],["tool_result","tool_result","text"]]`},
		"unsigned thinking": {api: AnthropicMessages, compat: `"allowEmptySignature":true`, stream: []string{
			start(0, `{"type":"thinking","thinking":"hm"}`), start(1, `{"type":"tool_use","id":"a","name":"ls"}`), wires[AnthropicMessages].end},
			path: `messages.1.content.0`, want: `{"type":"thinking","thinking":"hm","signature":""}`},
		"Gemini": {api: GoogleGenerative, stream: []string{
			`{"candidates":[null]}`, `{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},` +
				`{"functionCall":{"name":"read","args":{"n": 9007199254740993}},"thoughtSignature":"YQ=="},{"functionCall":{"name":"ls","args":null}}]},"finishReason":"STOP"}],` +
				`"usageMetadata":{"promptTokenCount":9,"cachedContentTokenCount":4,"candidatesTokenCount":2,"thoughtsTokenCount":1}}`},
			usage: Usage{Input: 5, CacheRead: 4, Output: 3}, path: `[contents.1.parts.#.[thoughtSignature,functionCall.args],contents.2.parts.#.functionResponse.name]`,
			want: `[[["YQ==",{"n":9007199254740993}],[{}]],["read","ls"]]`},
	} {
		sent := make(chan []byte, 2)
		r := served(t, test.api, "", `,"compat":{`+test.compat+`}`, func(w http.ResponseWriter, req *http.Request) {
			sent <- must(io.ReadAll(req.Body))
			fmt.Fprint(w, events(test.stream...))
		})
		req := hello()
		got, err := ask(t, r, "m", req)
		test.usage.Unpriced = true
		if err != nil || got.Stop != StopTools || got.Usage != test.usage {
			t.Errorf("%s: %+v, %v", name, got, err)
			continue
		}
		req.Messages = append(req.Messages, got)
		for _, call := range got.Calls() {
			req.Messages = append(req.Messages, answer(call, "done"))
		}
		req.Messages = append(req.Messages, say("go on"))
		must(ask(t, r, "m", req))
		<-sent
		if back := gjson.GetBytes(<-sent, test.path).Raw; back != test.want {
			t.Errorf("%s: %s is\n%s, want\n%s", name, test.path, back, test.want)
		}
	}
}

func TestRepliesThatTheProviderEnds(t *testing.T) {
	for _, test := range []struct {
		api       API
		end, says string
		remedy    remedy
	}{
		{OpenAICompletions, `{"choices":[{"finish_reason":"content_filter"}]}`, "content_filter", fallBack},
		{OpenAICompletions, `{"choices":[{"finish_reason":"model_context_window_exceeded"}]}`, "context", compact},
		{OpenAIResponses, `{"type":"response.incomplete","response":{"incomplete_details":{"reason":"content_filter"}}}`, "content_filter", fallBack},
		{OpenAIResponses, `{"type":"response.failed","response":{"error":{"code":"rate_limit_exceeded","message":"Later"}}}`, "Later", backOff},
		{OpenAIResponses, `{"type":"response.failed"}`, "response.failed", tryAgain},
		{AnthropicMessages, `{"type":"message_delta","delta":{"stop_reason":"refusal"}}`, "refusal", fallBack},
		{AnthropicMessages, `{"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}`, "context", compact},
		{GoogleGenerative, `{"promptFeedback":{"blockReason":"BLOCKLIST"}}`, "BLOCKLIST", fallBack},
	} {
		r := served(t, test.api, "", "", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, events(wires[test.api].text, test.end)) })
		_, err := ask(t, r, "m", hello())
		if f, ok := errors.AsType[*failure](err); !ok || f.remedy != test.remedy || !strings.Contains(f.message, test.says) {
			t.Errorf("%s: %#v", test.end, f)
		}
	}
}
