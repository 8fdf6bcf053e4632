package models

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// chatReply assembles a streamed reply. It reads chunks by path and not into a
// struct, since servers give the same field as text, a list or an object.
type chatReply struct {
	builder         partBuilder
	text, reasoning *partialPart
	calls           map[int64]*partialPart
	details         []reasoningDetail
	finish          string
	usage           Usage
}

// reasoningDetail is OpenRouter's wrapping of the maker's signed reasoning.
type reasoningDetail struct {
	Type      string     `json:"type"`
	ID        string     `json:"id,omitempty"`
	Format    string     `json:"format,omitempty"`
	Index     int64      `json:"index"`
	Text      textBuffer `json:"text,omitempty"`
	Summary   textBuffer `json:"summary,omitempty"`
	Data      string     `json:"data,omitempty"`
	Signature string     `json:"signature,omitempty"`
}

// textBuffer is text that grows without being copied.
type textBuffer []byte

func (p textBuffer) MarshalText() ([]byte, error) { return p, nil }

func (r *chatReply) add(data string) (last bool) {
	chunk := gjson.Parse(data)
	choice := chunk.Get("choices.0")
	for _, usage := range []gjson.Result{chunk.Get("usage"), choice.Get("usage")} {
		if usage.IsObject() {
			r.usage = chatUsage(usage)
		}
	}
	r.finish = cmp.Or(choice.Get("finish_reason").Str, r.finish)
	delta := choice.Get("delta")
	r.addReasoning(delta)
	r.addContent(delta.Get("content"))
	for _, call := range delta.Get("tool_calls").Array() {
		r.addCall(call)
	}
	return false
}

// addContent takes text, or a list of typed chunks as Mistral sends it.
func (r *chatReply) addContent(content gjson.Result) {
	for _, chunk := range content.Array() {
		if chunk.Get("type").Str == thinkingChunk {
			for _, thought := range chunk.Get(thinkingChunk).Array() {
				r.writeReasoning(thinkingChunk, chunkText(thought))
			}
		} else if text := chunkText(chunk); text != "" {
			if r.text == nil {
				r.text = r.builder.begin(Part{Kind: Text})
			}
			r.builder.write(r.text, text)
		}
	}
}

func chunkText(chunk gjson.Result) string {
	if chunk.IsObject() {
		return chunk.Get("text").Str
	}
	return chunk.Str
}

func (r *chatReply) addCall(delta gjson.Result) {
	index, id, name := delta.Get("index").Int(), delta.Get("id").Str, delta.Get("function.name").Str
	if id == "null" { // Mistral's word for none.
		id = ""
	}
	call := r.calls[index]
	// Some servers number every call 0, and only a new id tells them apart.
	if call == nil || name != "" && id != "" && call.Call.ID != "" && id != call.Call.ID {
		call = r.builder.begin(Part{Kind: ToolCall, Call: &Call{Name: name}})
		r.calls[index] = call
	}
	call.Call.ID, call.Call.Name = cmp.Or(call.Call.ID, id), cmp.Or(call.Call.Name, name)
	r.builder.write(call, delta.Get("function.arguments").String()) // Some send the object itself.
	if extra := delta.Get("extra_content"); extra.IsObject() {
		call.Signature = extra.Raw
	}
}

// writeReasoning adds to the reasoning, and keeps the name of its field as its signature.
func (r *chatReply) writeReasoning(field, text string) {
	if r.reasoning == nil {
		r.reasoning = r.builder.begin(Part{Kind: Reasoning})
	}
	r.builder.write(r.reasoning, text)
	if text != "" {
		r.reasoning.Signature = cmp.Or(r.reasoning.Signature, field)
	}
}

func (r *chatReply) addReasoning(delta gjson.Result) {
	// A server that fills both fields says the same in each.
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if text := delta.Get(field).Str; text != "" {
			r.writeReasoning(field, text)
			break
		}
	}
	for _, piece := range delta.Get("reasoning_details").Array() {
		r.writeReasoning("reasoning", "")
		r.builder.received(piece.Get("text").Str + piece.Get("summary").Str + piece.Get("data").Str)
		kind, index := piece.Get("type").Str, piece.Get("index").Int()
		if n := len(r.details) - 1; n < 0 || kind == "reasoning.encrypted" || r.details[n].Type != kind || r.details[n].Index != index {
			r.details = append(r.details, reasoningDetail{Type: kind, Index: index, Data: piece.Get("data").Str})
		}
		d := &r.details[len(r.details)-1]
		d.Text, d.Summary = append(d.Text, piece.Get("text").Str...), append(d.Summary, piece.Get("summary").Str...)
		d.ID, d.Format = cmp.Or(d.ID, piece.Get("id").Str), cmp.Or(d.Format, piece.Get("format").Str)
		d.Signature = cmp.Or(piece.Get("signature").Str, d.Signature)
	}
}

func (r *chatReply) message() (Message, error) {
	if len(r.details) > 0 {
		details, _ := json.Marshal(r.details) // Text and numbers always encode.
		r.reasoning.Signature = string(details)
	}
	m := Message{Parts: r.builder.parts(), Usage: r.usage, Stop: StopEnd}
	// Gateways pass on the makers' own words too.
	switch strings.ToLower(strings.TrimPrefix(r.finish, "function_call_filter: ")) {
	case "tool_calls", "function_call", "tool_use":
		m.Stop = StopTools
	case "length", "model_length", "max_tokens", "continuation":
		m.Stop = StopLength
	case "content_filter", "sensitive", "refusal", "safety", "recitation":
		return m, declined(r.finish)
	case "error", "network_error", "insufficient_system_resource", "abort", "malformed_function_call", "malformed_response":
		return m, brokenOff(r.finish)
	case "model_context_window_exceeded":
		return m, &failure{remedy: compact, message: r.finish}
	}
	return m, nil
}

func chatUsage(usage gjson.Result) Usage {
	count := func(path string) int { return int(usage.Get(path).Int()) }
	u := Usage{
		CacheRead:  cmp.Or(count("prompt_tokens_details.cached_tokens"), count("prompt_cache_hit_tokens"), count("cached_tokens")),
		CacheWrite: count("prompt_tokens_details.cache_write_tokens"),
		// xAI counts reasoning in the total alone.
		Output: max(count("completion_tokens"), count("total_tokens")-count("prompt_tokens")),
	}
	u.Input = max(0, count("prompt_tokens")-u.CacheRead-u.CacheWrite)
	// OpenRouter's figure is the whole cost unless the user brings the maker's key.
	if byok := usage.Get("is_byok"); byok.Exists() && !byok.Bool() {
		u.Cost = usage.Get("cost").Float()
	}
	return u
}
