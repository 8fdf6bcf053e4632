package models

import (
	"cmp"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// chatReply assembles a streamed reply.
type chatReply struct {
	drafts          drafts
	text, reasoning *draft
	calls           map[int64]*draft
	details         []reasoningDetail
	finish          string
	usage           Usage
}

// reasoningDetail is OpenRouter's wrapping of the maker's signed reasoning.
type reasoningDetail struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Format    string `json:"format,omitempty"`
	Index     int64  `json:"index"`
	Text      prose  `json:"text,omitempty"`
	Summary   prose  `json:"summary,omitempty"`
	Data      string `json:"data,omitempty"`
	Signature string `json:"signature,omitempty"`
}

// prose is text that grows without being copied.
type prose []byte

func (p prose) MarshalText() ([]byte, error) { return p, nil }

func (r *chatReply) add(chunk gjson.Result) {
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
}

// addContent takes text, or a list of typed chunks as Mistral sends it.
func (r *chatReply) addContent(content gjson.Result) {
	for _, chunk := range content.Array() {
		if chunk.Get("type").Str == thinkingChunk {
			for _, thought := range chunk.Get(thinkingChunk).Array() {
				r.think(thinkingChunk, chunkText(thought))
			}
		} else if text := chunkText(chunk); text != "" {
			if r.text == nil {
				r.text = r.drafts.begin(Part{Kind: Text})
			}
			r.text.write(text)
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
		call = r.drafts.begin(Part{Kind: ToolCall, Call: &Call{Name: name}})
		r.calls[index] = call
	}
	call.Call.ID, call.Call.Name = cmp.Or(call.Call.ID, id), cmp.Or(call.Call.Name, name)
	call.write(delta.Get("function.arguments").String()) // Some send the object itself.
	if extra := delta.Get("extra_content"); extra.IsObject() {
		call.Signature = extra.Raw
	}
}

// think adds to the reasoning, which is signed with the field that it came in.
func (r *chatReply) think(field, text string) {
	if r.reasoning == nil {
		r.reasoning = r.drafts.begin(Part{Kind: Reasoning})
	}
	r.reasoning.write(text)
	if text != "" {
		r.reasoning.Signature = cmp.Or(r.reasoning.Signature, field)
	}
}

func (r *chatReply) addReasoning(delta gjson.Result) {
	// A server that fills both fields says the same in each.
	for _, field := range []string{"reasoning_content", "reasoning"} {
		if text := delta.Get(field).Str; text != "" {
			r.think(field, text)
			break
		}
	}
	for _, piece := range delta.Get("reasoning_details").Array() {
		r.think("reasoning", "")
		r.drafts.heard(piece.Get("text").Str + piece.Get("summary").Str + piece.Get("data").Str)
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

func (r *chatReply) parts() []Part {
	if len(r.details) > 0 {
		details, _ := json.Marshal(r.details) // Text and numbers always encode.
		r.reasoning.Signature = string(details)
	}
	return r.drafts.parts()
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
