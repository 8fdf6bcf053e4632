package models

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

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

// chatChunk is a piece of content: text, an image, or reasoning in Mistral's dialect.
type chatChunk struct {
	Type     string      `json:"type"`
	Text     string      `json:"text,omitempty"`
	Thinking []chatChunk `json:"thinking,omitempty"`
	Image    chatImage   `json:"image_url,omitzero"`
}

type chatImage struct {
	URL string `json:"url"`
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
	for _, tool := range a.tools() {
		req.Tools = append(req.Tools, chatCall{Type: "function", Function: tool.function()})
	}
	fields := append(a.dialectFields(), a.openAIFields(field{"messages", a.chatMessages()})...)
	reply := chatReply{builder: a.newBuilder(), calls: map[int64]*partialPart{}}
	err := a.stream(ctx, a.endpoint.url("chat/completions"), req, fields, reply.add)
	if reply.finish == "" && (err != nil || *a.endpoint.entry.Compat.SupportsFinishReason) {
		return Message{Usage: reply.usage}, cmp.Or(err, errCut)
	}
	if reply.fromOllama {
		if err := checkReadWhole(a.request, reply.usage); err != nil {
			return Message{Usage: reply.usage}, err
		}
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
			// A tool message holds only text, and nothing may come between those of one turn.
			if images := imagesAfter(a.request.Messages, i); images != nil {
				out = a.appendUser(out, chatImages(images))
			}
		default:
			out = a.appendUser(out, m.Text())
		}
	}
	if a.endpoint.entry.Compat.CacheControlFormat == "anthropic" && len(out) > 0 {
		a.markForCaching(out)
	}
	return out
}

func (a *attempt) appendUser(out []chatMessage, content any) []chatMessage {
	if a.endpoint.entry.Compat.RequiresAssistantAfterToolResult && len(out) > 0 && out[len(out)-1].Role == "tool" {
		out = append(out, chatMessage{Role: "assistant", Content: "Noted."})
	}
	return append(out, chatMessage{Role: "user", Content: content})
}

func chatImages(images []Image) []chatChunk {
	chunks := []chatChunk{{Type: "text", Text: imagesCaption}}
	for _, image := range images {
		chunks = append(chunks, chatChunk{Type: "image_url", Image: chatImage{image.DataURL()}})
	}
	return chunks
}

// markForCaching sets Anthropic's marks, for a gateway that passes them on.
func (a *attempt) markForCaching(messages []chatMessage) {
	firstUser := slices.IndexFunc(messages, func(m chatMessage) bool { return m.Role == "user" })
	for i, m := range messages {
		text, isText := m.Content.(string)
		atEnd, shared := i == 0 || i == len(messages)-1, i == firstUser && a.request.SharedPrefix != ""
		if !isText || !atEnd && !shared {
			continue
		}
		blocks := []anthropicBlock{{Type: "text", Text: text}}
		if shared {
			blocks = a.markSharedPrefix(blocks)
		}
		if atEnd {
			blocks[len(blocks)-1].CacheControl = cacheMark()
		}
		messages[i].Content = blocks
	}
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

// chatReply assembles a streamed reply. It reads chunks by path and not into a
// struct, since servers give the same field as text, a list or an object.
type chatReply struct {
	builder         partBuilder
	text, reasoning *partialPart
	calls           map[int64]*partialPart
	details         []reasoningDetail
	finish          string
	refusal         textBuffer
	usage           Usage
	fromOllama      bool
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
	r.fromOllama = r.fromOllama || r.finish != "" && chunk.Get("system_fingerprint").Str == ollamaFingerprint
	delta := choice.Get("delta")
	r.refusal = append(r.refusal, delta.Get("refusal").Str...)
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
	if len(r.refusal) > 0 {
		return m, declined("refusal", string(r.refusal))
	}
	// Gateways pass on the makers' own words too.
	switch strings.ToLower(strings.TrimPrefix(r.finish, "function_call_filter: ")) {
	case "tool_calls", "function_call", "tool_use":
		m.Stop = StopTools
	case "length", "model_length", "max_tokens", "continuation":
		m.Stop = StopLength
	case "content_filter", "sensitive", "refusal", "safety", "recitation":
		return m, declined(r.finish, "")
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
