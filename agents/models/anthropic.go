package models

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

type anthropicRequest struct {
	Model        string            `json:"model"`
	MaxTokens    int               `json:"max_tokens"`
	System       []anthropicBlock  `json:"system,omitempty"`
	Thinking     anthropicThinking `json:"thinking,omitzero"`
	OutputConfig effortConfig      `json:"output_config,omitzero"`
	Tools        []anthropicTool   `json:"tools,omitempty"`
	Messages     []anthropicTurn   `json:"messages"`
	Stream       bool              `json:"stream"`
}

type anthropicThinking struct {
	Type   string `json:"type"`
	Budget int    `json:"budget_tokens,omitempty"`
}

type effortConfig struct {
	Effort string `json:"effort"`
}

// anthropicBlock is a piece of a message in Anthropic's protocol.
type anthropicBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	Data      string          `json:"data,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Source    anthropicImage  `json:"source,omitzero"`
	// Content is a result's text, or its blocks if it has images.
	Content      any             `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	CacheControl json.RawMessage `json:"cache_control,omitempty"`
}

type anthropicImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type anthropicTurn struct {
	Role    Role             `json:"role"`
	Content []anthropicBlock `json:"content"`
}

type anthropicTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

// cacheMark asks for everything up to its block to be cached.
func cacheMark() json.RawMessage { return json.RawMessage(`{"type":"ephemeral"}`) }

func askAnthropic(ctx context.Context, a *attempt) (Message, error) {
	// Pi's baseUrl has no version, but people often write one.
	path := "v1/messages"
	if strings.HasSuffix(strings.TrimSuffix(a.endpoint.address.Path, "/"), "/v1") {
		path = "messages"
	}
	reply := anthropicReply{builder: a.newBuilder(), blocks: map[int]*partialPart{}}
	return reply.message(a.stream(ctx, a.endpoint.url(path), a.anthropicRequest(), nil, reply.add))
}

func (a *attempt) anthropicRequest() anthropicRequest {
	req := anthropicRequest{Model: a.endpoint.model.ID, MaxTokens: a.endpoint.model.MaxTokens, Messages: a.anthropicTurns(), Stream: true}
	if a.request.System != "" {
		req.System = []anthropicBlock{{Type: "text", Text: a.request.System, CacheControl: cacheMark()}}
	}
	for _, tool := range a.tools() {
		req.Tools = append(req.Tools, anthropicTool(tool))
	}
	// A budget is at least 1,024 tokens, and must leave room for the answer.
	switch budget := min(a.level.budget(), a.endpoint.model.MaxTokens/2); {
	case a.level == "":
	case a.level == Off:
		req.Thinking.Type = "disabled"
	case a.endpoint.entry.Compat.ForceAdaptiveThinking:
		req.Thinking.Type = "adaptive"
		req.OutputConfig.Effort = strings.Replace(a.endpoint.effort(a.level), "minimal", "low", 1)
	case budget >= 1024 && !a.takesOverTurn():
		req.Thinking = anthropicThinking{Type: "enabled", Budget: budget}
	}
	return req
}

// takesOverTurn reports whether the model continues another's tool calls. Anthropic
// refuses a thinking budget then, since the turn did not begin with thinking.
func (a *attempt) takesOverTurn() bool {
	for i, m := range slices.Backward(a.request.Messages) {
		// What is said along with tool results starts no new turn.
		if m.Role == User && i > 0 && a.request.Messages[i-1].Role == Assistant {
			break
		}
		if m.Role == Assistant && (m.Provider != a.endpoint.model.Provider || m.Model != a.endpoint.model.ID) {
			return true
		}
	}
	return false
}

func (a *attempt) anthropicTurns() []anthropicTurn {
	var turns []anthropicTurn
	for _, m := range a.request.Messages {
		role := User
		if m.Role == Assistant {
			role = Assistant
		}
		if n := len(turns); n > 0 && turns[n-1].Role == role {
			turns[n-1].Content = append(turns[n-1].Content, a.anthropicBlocks(m)...)
		} else {
			turns = append(turns, anthropicTurn{role, a.anthropicBlocks(m)})
		}
	}
	if len(turns) > 0 {
		turns[0].Content = a.markSharedPrefix(turns[0].Content)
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

// markSharedPrefix splits the first message's blocks after the shared prefix,
// since a cache entry can end only where a block does.
func (a *attempt) markSharedPrefix(blocks []anthropicBlock) []anthropicBlock {
	prefix := a.request.SharedPrefix
	rest, found := strings.CutPrefix(blocks[0].Text, prefix)
	if !found || strings.TrimSpace(prefix) == "" {
		return blocks
	}
	if strings.TrimSpace(rest) == "" { // a blank block is refused
		blocks[0].CacheControl = cacheMark()
		return blocks
	}
	blocks[0].Text = rest
	return slices.Insert(blocks, 0, anthropicBlock{Type: "text", Text: prefix, CacheControl: cacheMark()})
}

func (a *attempt) anthropicBlocks(m Message) []anthropicBlock {
	if m.Role == ToolResult {
		return []anthropicBlock{{Type: "tool_result", ToolUseID: m.CallID, Content: anthropicResult(m), IsError: m.IsError}}
	}
	var blocks []anthropicBlock
	for _, part := range m.Parts {
		switch {
		case part.Kind == Text:
			blocks = append(blocks, anthropicBlock{Type: "text", Text: part.Text})
		case part.Kind == ToolCall:
			blocks = append(blocks, anthropicBlock{Type: "tool_use", ID: part.Call.ID, Name: part.Call.Name, Input: json.RawMessage(part.Call.Args)})
		case part.Redacted:
			blocks = append(blocks, anthropicBlock{Type: "redacted_thinking", Data: part.Signature})
		case part.Signature != "" || a.endpoint.entry.Compat.AllowEmptySignature:
			blocks = append(blocks, anthropicBlock{Type: "thinking", Thinking: &part.Text, Signature: &part.Signature})
		}
	}
	return blocks
}

func anthropicResult(m Message) any {
	if !hasImages(m) {
		return m.Text()
	}
	blocks := []anthropicBlock{{Type: "text", Text: m.Text()}}
	for _, image := range m.Images() {
		blocks = append(blocks, anthropicBlock{Type: "image", Source: anthropicImage{"base64", image.MediaType, image.Data}})
	}
	return blocks
}

type anthropicEvent struct {
	Type    string
	Index   int
	Message struct{ Usage anthropicUsage }
	Usage   anthropicUsage
	Block   struct {
		Type, Text, Thinking, Signature, Data, ID, Name string
		Input                                           json.RawMessage
	} `json:"content_block"`
	Delta struct {
		Text, Thinking, Signature string
		PartialJSON               string                       `json:"partial_json"`
		StopReason                string                       `json:"stop_reason"`
		StopDetails               struct{ Explanation string } `json:"stop_details"`
	}
}

type anthropicUsage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

// anthropicReply assembles a streamed reply.
type anthropicReply struct {
	builder partBuilder
	blocks  map[int]*partialPart
	// explanation says why the model refused, if it did.
	reason, explanation string
	usage               Usage
}

func (r *anthropicReply) add(data string) (last bool) {
	switch event := decodeEvent[anthropicEvent](data); event.Type {
	case "message_start":
		r.count(event.Message.Usage)
	case "content_block_start":
		if part := event.part(); part.Kind != "" {
			r.blocks[event.Index] = r.builder.begin(part)
		}
	case "content_block_delta":
		if part := r.blocks[event.Index]; part != nil {
			r.builder.write(part, event.Delta.Text+event.Delta.Thinking+event.Delta.PartialJSON)
			part.Signature += event.Delta.Signature
		}
	case "message_delta":
		r.count(event.Usage)
		r.reason = cmp.Or(event.Delta.StopReason, r.reason)
		r.explanation = cmp.Or(event.Delta.StopDetails.Explanation, r.explanation)
	}
	return false
}

// count takes the totals so far. An event leaves out those that it does not update.
func (r *anthropicReply) count(u anthropicUsage) {
	r.usage.Input = cmp.Or(u.Input, r.usage.Input)
	r.usage.Output = cmp.Or(u.Output, r.usage.Output)
	r.usage.CacheRead = cmp.Or(u.CacheRead, r.usage.CacheRead)
	r.usage.CacheWrite = cmp.Or(u.CacheWrite, r.usage.CacheWrite)
}

func (e anthropicEvent) part() Part {
	switch b := e.Block; b.Type {
	case "text":
		return Part{Kind: Text, Text: b.Text}
	case "thinking":
		return Part{Kind: Reasoning, Text: b.Thinking, Signature: b.Signature}
	case "redacted_thinking":
		return Part{Kind: Reasoning, Signature: b.Data, Redacted: true}
	case "tool_use":
		return Part{Kind: ToolCall, Call: &Call{ID: b.ID, Name: b.Name, Args: string(b.Input)}}
	}
	return Part{}
}

// message returns the reply. The stream's error counts only if no stop reason came.
func (r *anthropicReply) message(streamErr error) (Message, error) {
	m := Message{Parts: r.builder.parts(), Usage: r.usage, Stop: StopEnd}
	switch r.reason {
	case "":
		return m, cmp.Or(streamErr, errCut)
	case "tool_use":
		m.Stop = StopTools
	case "max_tokens":
		m.Stop = StopLength
	case "refusal", "pause_turn":
		return m, declined(r.reason, r.explanation)
	case "model_context_window_exceeded":
		return m, &failure{remedy: compact, message: r.reason}
	}
	return m, nil
}
