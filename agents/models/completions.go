package models

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"
)

// chatMessage is a message with every dialect's fields. Here and in the other
// adapters the conversation is plain structs: the SDKs' unions encode it anew at
// each level of nesting, and it is sent whole on every turn.
type chatMessage struct {
	Role string `json:"role"`
	// Content is text, blocks where they carry a cache mark, or chunks with reasoning.
	Content          any             `json:"content"`
	Name             string          `json:"name,omitempty"`
	ToolCallID       string          `json:"tool_call_id,omitempty"`
	ToolCalls        []chatCall      `json:"tool_calls,omitempty"`
	ReasoningContent *string         `json:"reasoning_content,omitempty"`
	Reasoning        string          `json:"reasoning,omitempty"`
	ReasoningDetails json.RawMessage `json:"reasoning_details,omitempty"`
}

// chatChunk is a piece of content in Mistral's dialect.
type chatChunk struct {
	Type     string      `json:"type"`
	Text     string      `json:"text,omitempty"`
	Thinking []chatChunk `json:"thinking,omitempty"`
}

// thinkingChunk is the type of a chunk of reasoning.
const thinkingChunk = "thinking"

type chatCall struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
	// ExtraContent carries Gemini's signature through its OpenAI-style endpoint.
	ExtraContent json.RawMessage `json:"extra_content,omitempty"`
}

// chatFunction is a tool, or a call of one.
type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func askCompletions(ctx context.Context, x *exchange) (Message, error) {
	params := openai.ChatCompletionNewParams{Model: x.model.ID}
	if *x.Compat.SupportsUsageInStreaming {
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	if key := x.cacheKey(); key != "" {
		params.PromptCacheKey = openai.String(key)
	}
	fields := x.dialectFields()
	if len(x.Tools) > 0 {
		var tools []chatCall
		for _, tool := range x.Tools {
			tools = append(tools, chatCall{Type: "function", Function: chatFunction{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}})
		}
		fields = append(fields, option.WithJSONSet("tools", tools))
	}
	service := openai.NewChatCompletionService(x.openAIOptions(fields...)...)
	stream := service.NewStreaming(ctx, params, option.WithJSONSet("messages", x.chatMessages()))
	defer stream.Close()

	reply := chatReply{drafts: drafts{heard: x.heard}, calls: map[int64]*draft{}}
	for stream.Next() {
		reply.add(gjson.Parse(stream.Current().RawJSON()))
	}
	m := Message{Parts: reply.parts(), Usage: reply.usage, Stop: StopEnd}
	// Gateways pass on the makers' own words too.
	switch strings.ToLower(strings.TrimPrefix(reply.finish, "function_call_filter: ")) {
	case "":
		if err := cmp.Or(stream.Err(), x.broken); err != nil || *x.Compat.SupportsFinishReason {
			return m, cmp.Or(err, errCut)
		}
	case "tool_calls", "function_call", "tool_use":
		m.Stop = StopTools
	case "length", "model_length", "max_tokens", "continuation":
		m.Stop = StopLength
	case "content_filter", "sensitive", "refusal", "safety", "recitation":
		return m, declined(reply.finish)
	case "error", "network_error", "insufficient_system_resource", "abort", "malformed_function_call", "malformed_response":
		return m, &failure{message: "the provider broke off the reply: " + reply.finish}
	case "model_context_window_exceeded":
		return m, &failure{remedy: compact, message: reply.finish}
	}
	return m, nil
}

func (x *exchange) chatMessages() []chatMessage {
	out := make([]chatMessage, 0, len(x.Messages)+1)
	if x.System != "" {
		out = append(out, chatMessage{Role: x.systemRole(), Content: x.System})
	}
	for i, m := range x.Messages {
		switch m.Role {
		case Assistant:
			out = append(out, x.chatAssistant(m))
		case ToolResult:
			result := chatMessage{Role: "tool", ToolCallID: m.CallID, Content: m.Text()}
			if x.Compat.RequiresToolResultName {
				result.Name = m.ToolName
			}
			out = append(out, result)
		default:
			if x.Compat.RequiresAssistantAfterToolResult && i > 0 && x.Messages[i-1].Role == ToolResult {
				out = append(out, chatMessage{Role: "assistant", Content: "Noted."})
			}
			out = append(out, chatMessage{Role: "user", Content: m.Text()})
		}
	}
	if x.Compat.CacheControlFormat == "anthropic" && len(out) > 0 {
		for _, m := range []*chatMessage{&out[0], &out[len(out)-1]} {
			if text, ok := m.Content.(string); ok {
				m.Content = []block{{Type: "text", Text: text, CacheControl: cacheMark()}}
			}
		}
	}
	return out
}

// chatAssistant returns reasoning in the field that it came in, which its
// signature names, as in Pi's sessions; OpenRouter's is the details themselves.
func (x *exchange) chatAssistant(m Message) chatMessage {
	out, text := chatMessage{Role: "assistant"}, m.Text()
	if x.Reasoning && *x.Compat.RequiresReasoningContentOnAssistantMessages {
		out.ReasoningContent = new("")
	}
	var chunks []chatChunk
	for _, part := range m.Parts {
		switch {
		case part.Kind == ToolCall:
			out.ToolCalls = append(out.ToolCalls, chatCall{ID: part.Call.ID, Type: "function",
				Function: chatFunction{Name: part.Call.Name, Arguments: part.Call.Args}, ExtraContent: signedJSON(part)})
		case part.Kind != Reasoning:
		case x.Compat.RequiresThinkingAsText:
			text = "<thinking>\n" + part.Text + "\n</thinking>\n" + text
		case part.Signature == thinkingChunk:
			chunks = append(chunks, chatChunk{Type: thinkingChunk, Thinking: []chatChunk{{Type: "text", Text: part.Text}}})
		case part.Signature == "reasoning_content":
			out.ReasoningContent = &part.Text
		default:
			out.Reasoning, out.ReasoningDetails = part.Text, signedJSON(part)
		}
	}
	if x.Compat.signsCalls && len(out.ToolCalls) > 0 && out.ToolCalls[0].ExtraContent == nil {
		out.ToolCalls[0].ExtraContent = json.RawMessage(`{"google":{"thought_signature":"` + unsignedCall + `"}}`)
	}
	switch {
	case chunks != nil && text != "":
		out.Content = append(chunks, chatChunk{Type: "text", Text: text})
	case chunks != nil:
		out.Content = chunks
	case text != "" || x.Compat.RequiresNonNullAssistantContent:
		out.Content = text
	}
	return out
}

// signedJSON returns a signature that is JSON to send back, or nil.
func signedJSON(part Part) json.RawMessage {
	if !gjson.Valid(part.Signature) {
		return nil
	}
	return json.RawMessage(part.Signature)
}
