package models

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go"
	"github.com/anthropics/anthropic-sdk-go/option"
)

// block is a piece of a message in Anthropic's protocol.
type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Thinking     *string         `json:"thinking,omitempty"`
	Signature    *string         `json:"signature,omitempty"`
	Data         string          `json:"data,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      string          `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type turn struct {
	Role    Role    `json:"role"`
	Content []block `json:"content"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

// cacheMark asks for everything up to its block to be cached.
func cacheMark() json.RawMessage { return json.RawMessage(`{"type":"ephemeral"}`) }

func askAnthropic(ctx context.Context, x *exchange) (Message, error) {
	// Unlike the SDK's client, a service built from options takes nothing from the
	// environment. It adds /v1 itself, which people often write too.
	base := strings.TrimSuffix(strings.TrimSuffix(x.BaseURL, "/"), "/v1")
	service := anthropic.NewMessageService(option.WithBaseURL(base), option.WithHTTPClient(newClient()), option.WithMaxRetries(0))
	params := anthropic.MessageNewParams{Model: x.model.ID, MaxTokens: int64(x.model.MaxTokens)}
	if x.System != "" {
		params.System = []anthropic.TextBlockParam{{Text: x.System, CacheControl: anthropic.NewCacheControlEphemeralParam()}}
	}
	stream := service.NewStreaming(ctx, params, x.anthropicFields()...)
	defer stream.Close()

	var (
		m      Message
		reply  = drafts{heard: x.heard}
		open   = map[int64]*draft{}
		reason anthropic.StopReason
	)
	// Counts are totals so far, and a frame leaves out those that it does not update.
	count := func(input, output, read, write int64) {
		u := m.Usage
		m.Usage = Usage{Input: cmp.Or(int(input), u.Input), Output: cmp.Or(int(output), u.Output),
			CacheRead: cmp.Or(int(read), u.CacheRead), CacheWrite: cmp.Or(int(write), u.CacheWrite)}
	}
	for stream.Next() {
		switch event := stream.Current(); event.Type {
		case "message_start":
			u := event.Message.Usage
			count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
		case "content_block_start":
			if part := blockPart(event.ContentBlock); part.Kind != "" {
				open[event.Index] = reply.begin(part)
			}
		case "content_block_delta":
			if d := open[event.Index]; d != nil {
				d.write(event.Delta.Text + event.Delta.Thinking + event.Delta.PartialJSON)
				d.Signature += event.Delta.Signature
			}
		case "message_delta":
			u := event.Usage
			count(u.InputTokens, u.OutputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens)
			reason = cmp.Or(event.Delta.StopReason, reason)
		}
	}
	m.Parts, m.Stop = reply.parts(), StopEnd
	switch reason {
	case "":
		return m, cmp.Or(stream.Err(), errCut)
	case anthropic.StopReasonToolUse:
		m.Stop = StopTools
	case anthropic.StopReasonMaxTokens:
		m.Stop = StopLength
	case anthropic.StopReasonRefusal, anthropic.StopReasonPauseTurn:
		return m, declined(string(reason))
	case "model_context_window_exceeded":
		return m, &failure{remedy: compact, message: string(reason)}
	}
	return m, nil
}

func blockPart(b anthropic.ContentBlockStartEventContentBlockUnion) Part {
	switch b.Type {
	case "text":
		return Part{Kind: Text, Text: b.Text}
	case "thinking":
		return Part{Kind: Reasoning, Text: b.Thinking, Signature: b.Signature}
	case "redacted_thinking":
		return Part{Kind: Reasoning, Signature: b.Data, Redacted: true}
	case "tool_use":
		return Part{Kind: ToolCall, Call: &Call{ID: b.ID, Name: b.Name, Args: b.JSON.Input.Raw()}}
	}
	return Part{}
}

// anthropicFields sets thinking by path: given the typed field, the SDK prints
// advice about some models to stderr.
func (x *exchange) anthropicFields() []option.RequestOption {
	var fields []option.RequestOption
	set := func(path string, value any) { fields = append(fields, option.WithJSONSet(path, value)) }
	// A budget is at least 1,024 tokens, and must leave room for the answer.
	switch budget := min(x.level.budget(), x.model.MaxTokens/2); {
	case x.level == "":
	case x.level == Off:
		set("thinking.type", "disabled")
	case x.Compat.ForceAdaptiveThinking:
		set("thinking.type", "adaptive")
		set("output_config.effort", strings.Replace(x.effort(x.level), "minimal", "low", 1))
	case budget >= 1024 && !x.takesOverTurn():
		set("thinking", anthropic.ThinkingConfigParamOfEnabled(int64(budget)))
	}
	if len(x.Tools) > 0 {
		var tools []anthropicTool
		for _, tool := range x.Tools {
			tools = append(tools, anthropicTool(tool))
		}
		set("tools", tools)
	}
	set("messages", x.turns())
	return fields
}

// takesOverTurn reports whether the model continues another's tool calls. With a
// budget, a turn must have begun with thinking, and that one did not.
func (x *exchange) takesOverTurn() bool {
	for i, m := range slices.Backward(x.Messages) {
		// What is said along with tool results starts no new turn.
		if m.Role == User && i > 0 && x.Messages[i-1].Role == Assistant {
			break
		}
		if m.Role == Assistant && (m.Provider != x.model.Provider || m.Model != x.model.ID) {
			return true
		}
	}
	return false
}

func (x *exchange) turns() []turn {
	var turns []turn
	for _, m := range x.Messages {
		role := User
		if m.Role == Assistant {
			role = Assistant
		}
		if n := len(turns); n > 0 && turns[n-1].Role == role {
			turns[n-1].Content = append(turns[n-1].Content, x.blocks(m)...)
		} else {
			turns = append(turns, turn{role, x.blocks(m)})
		}
	}
	// The newest mark writes the cache. The one before finds the last request's
	// entry even when more blocks lie between them than the provider searches.
	for _, at := range []int{len(turns) - 1, len(turns) - 3} {
		if at >= 0 && turns[at].Role == User {
			turns[at].Content[len(turns[at].Content)-1].CacheControl = cacheMark()
		}
	}
	return turns
}

func (x *exchange) blocks(m Message) []block {
	if m.Role == ToolResult {
		return []block{{Type: "tool_result", ToolUseID: m.CallID, Content: m.Text(), IsError: m.IsError}}
	}
	var blocks []block
	for _, part := range m.Parts {
		switch {
		case part.Kind == Text:
			blocks = append(blocks, block{Type: "text", Text: part.Text})
		case part.Kind == ToolCall:
			blocks = append(blocks, block{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: json.RawMessage(part.Call.Args)})
		case part.Redacted:
			blocks = append(blocks, block{Type: "redacted_thinking", Data: part.Signature})
		case part.Signature != "" || x.Compat.AllowEmptySignature:
			blocks = append(blocks, block{Type: "thinking", Thinking: &part.Text, Signature: &part.Signature})
		}
	}
	return blocks
}
