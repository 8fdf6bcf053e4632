package models

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// chatRequest holds the fields that all dialects share, but for the messages.
type chatRequest struct {
	Model    string     `json:"model"`
	CacheKey string     `json:"prompt_cache_key,omitempty"`
	Tools    []chatCall `json:"tools,omitempty"`
}

// chatMessage is a message with every dialect's fields.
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

// chatCall is a call, or with no id the offer of a tool.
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

func askCompletions(ctx context.Context, a *attempt) (Message, error) {
	req := chatRequest{Model: a.endpoint.model.ID, CacheKey: a.cacheKey()}
	for _, tool := range a.request.Tools {
		req.Tools = append(req.Tools, chatCall{Type: "function", Function: tool.function()})
	}
	fields := append(a.dialectFields(), a.openAIFields(field{"messages", a.chatMessages()})...)
	reply := chatReply{builder: partBuilder{received: a.received}, calls: map[int64]*partialPart{}}
	err := a.stream(ctx, a.endpoint.url("chat/completions"), req, fields, reply.add)
	if reply.finish == "" && (err != nil || *a.endpoint.entry.Compat.SupportsFinishReason) {
		return Message{Usage: reply.usage}, cmp.Or(err, errCut)
	}
	return reply.message()
}

func (t ToolSpec) function() chatFunction {
	return chatFunction{Name: t.Name, Description: t.Description, Parameters: t.Schema}
}

func (a *attempt) chatMessages() []chatMessage {
	out := make([]chatMessage, 0, len(a.request.Messages)+1)
	if a.request.System != "" {
		out = append(out, chatMessage{Role: a.systemRole(), Content: a.request.System})
	}
	for i, m := range a.request.Messages {
		switch m.Role {
		case Assistant:
			out = append(out, a.chatAssistant(m))
		case ToolResult:
			result := chatMessage{Role: "tool", ToolCallID: m.CallID, Content: m.Text()}
			if a.endpoint.entry.Compat.RequiresToolResultName {
				result.Name = m.ToolName
			}
			out = append(out, result)
		default:
			if a.endpoint.entry.Compat.RequiresAssistantAfterToolResult && i > 0 && a.request.Messages[i-1].Role == ToolResult {
				out = append(out, chatMessage{Role: "assistant", Content: "Noted."})
			}
			out = append(out, chatMessage{Role: "user", Content: m.Text()})
		}
	}
	if a.endpoint.entry.Compat.CacheControlFormat == "anthropic" && len(out) > 0 {
		for _, m := range []*chatMessage{&out[0], &out[len(out)-1]} {
			if text, ok := m.Content.(string); ok {
				m.Content = []anthropicBlock{{Type: "text", Text: text, CacheControl: cacheMark()}}
			}
		}
	}
	return out
}

// chatAssistant sends reasoning back in the field that it came in. As in Pi's
// sessions, its signature holds that field's name, or else OpenRouter's details.
func (a *attempt) chatAssistant(m Message) chatMessage {
	out, text := chatMessage{Role: "assistant"}, m.Text()
	if a.endpoint.entry.Reasoning && *a.endpoint.entry.Compat.RequiresReasoningContentOnAssistantMessages {
		out.ReasoningContent = new("")
	}
	var chunks []chatChunk
	for _, part := range m.Parts {
		switch {
		case part.Kind == ToolCall:
			out.ToolCalls = append(out.ToolCalls, chatCall{ID: part.Call.ID, Type: "function",
				Function: chatFunction{Name: part.Call.Name, Arguments: part.Call.Args}, ExtraContent: signedJSON(part)})
		case part.Kind != Reasoning:
		case a.endpoint.entry.Compat.RequiresThinkingAsText:
			text = "<thinking>\n" + part.Text + "\n</thinking>\n" + text
		case part.Signature == thinkingChunk:
			chunks = append(chunks, chatChunk{Type: thinkingChunk, Thinking: []chatChunk{{Type: "text", Text: part.Text}}})
		case part.Signature == "reasoning_content":
			out.ReasoningContent = &part.Text
		default:
			out.Reasoning, out.ReasoningDetails = part.Text, signedJSON(part)
		}
	}
	if a.endpoint.entry.Compat.signsCalls && len(out.ToolCalls) > 0 && out.ToolCalls[0].ExtraContent == nil {
		out.ToolCalls[0].ExtraContent = json.RawMessage(`{"google":{"thought_signature":"` + unsignedCall + `"}}`)
	}
	switch {
	case chunks != nil && text != "":
		out.Content = append(chunks, chatChunk{Type: "text", Text: text})
	case chunks != nil:
		out.Content = chunks
	case text != "" || a.endpoint.entry.Compat.RequiresNonNullAssistantContent:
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
