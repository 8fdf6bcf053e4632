package models

import (
	"cmp"
	"encoding/json"
)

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
		PartialJSON               string `json:"partial_json"`
		StopReason                string `json:"stop_reason"`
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
	reason  string
	usage   Usage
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
		return m, declined(r.reason)
	case "model_context_window_exceeded":
		return m, &failure{remedy: compact, message: r.reason}
	}
	return m, nil
}
