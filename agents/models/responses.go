package models

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// responsesRequest holds all of a request but for its input.
type responsesRequest struct {
	Model           string          `json:"model"`
	MaxOutputTokens int             `json:"max_output_tokens,omitempty"`
	CacheKey        string          `json:"prompt_cache_key,omitempty"`
	Reasoning       effortConfig    `json:"reasoning,omitzero"`
	Tools           []responsesTool `json:"tools,omitempty"`
	// Store is always false, so Include asks for the reasoning, encrypted, to send back.
	Store   bool     `json:"store"`
	Include []string `json:"include,omitempty"`
}

// responsesItem is one piece of a conversation in the Responses protocol.
type responsesItem struct {
	Type      string `json:"type,omitempty"`
	Role      string `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	Phase     string `json:"phase,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	// Output is a result's text, or its pieces if it has images.
	Output any `json:"output,omitempty"`
}

type responsesPiece struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
	Detail   string `json:"detail,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	chatFunction
	// Strict must be said: by default optional arguments are made required.
	Strict bool `json:"strict"`
}

func askResponses(ctx context.Context, a *attempt) (Message, error) {
	req := responsesRequest{Model: a.endpoint.model.ID, CacheKey: a.cacheKey()}
	if a.endpoint.entry.Reasoning {
		req.Include = []string{"reasoning.encrypted_content"}
		req.Reasoning.Effort = a.endpoint.effort(a.level)
	}
	if *a.endpoint.entry.Compat.SupportsMaxOutputTokens {
		req.MaxOutputTokens = max(0, a.endpoint.entry.MaxTokens)
	}
	for _, tool := range a.tools() {
		req.Tools = append(req.Tools, responsesTool{Type: "function", chatFunction: tool.function()})
	}
	fields := a.openAIFields(field{"input", a.responsesInput()})
	reply := responsesReply{attempt: a}
	return reply.message(a.stream(ctx, a.endpoint.url("responses"), req, fields, reply.add))
}

// responsesInput returns the conversation as items, and reasoning as the JSON that it came in.
func (a *attempt) responsesInput() []any {
	var out []any
	if a.request.System != "" {
		out = append(out, responsesItem{Role: a.systemRole(), Content: a.request.System})
	}
	for _, m := range a.request.Messages {
		if m.Role == ToolResult {
			out = append(out, responsesItem{Type: "function_call_output", CallID: m.CallID, Output: responsesOutput(m)})
			continue
		}
		for _, part := range m.Parts {
			switch part.Kind {
			case Text:
				out = append(out, responsesItem{Role: string(m.Role), Content: part.Text, Phase: part.phase()})
			case ToolCall:
				out = append(out, responsesItem{Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name, Arguments: part.Call.Args})
			case Reasoning:
				if signed := signedJSON(part); signed != nil {
					out = append(out, signed)
				}
			}
		}
	}
	return out
}

func responsesOutput(m Message) any {
	if !hasImages(m) {
		return m.Text()
	}
	pieces := []responsesPiece{{Type: "input_text", Text: m.Text()}}
	for _, image := range m.Images() {
		pieces = append(pieces, responsesPiece{Type: "input_image", ImageURL: image.DataURL(), Detail: "auto"})
	}
	return pieces
}

type responsesEvent struct {
	Type, Delta string
	Item        json.RawMessage
	Response    struct {
		Output     []json.RawMessage
		Error      json.RawMessage
		Incomplete struct{ Reason string } `json:"incomplete_details"`
		Usage      struct {
			Input  int `json:"input_tokens"`
			Output int `json:"output_tokens"`
			Cache  struct {
				Read  int `json:"cached_tokens"`
				Write int `json:"cache_write_tokens"`
			} `json:"input_tokens_details"`
		}
	}
}

// responsesReply assembles a streamed reply from its finished items.
type responsesReply struct {
	attempt *attempt
	items   []json.RawMessage
	// end is the event that ended the reply, once it has come.
	end *responsesEvent
}

func (r *responsesReply) add(data string) (last bool) {
	event := decodeEvent[responsesEvent](data)
	r.attempt.received(event.Delta)
	switch event.Type {
	case "response.output_text.delta", "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		r.attempt.said(event.Delta)
	case "response.output_item.done":
		r.attempt.grew() // Reasoning that stays hidden has no deltas.
		r.items = append(r.items, event.Item)
	case "response.completed", "response.incomplete", "response.failed":
		r.end = &event
	}
	return r.end != nil
}

func (r *responsesReply) message(streamErr error) (Message, error) {
	if r.end == nil {
		return Message{}, cmp.Or(streamErr, errCut)
	}
	res := r.end.Response
	m := Message{Parts: itemParts(r.items), Stop: StopEnd}
	if len(m.Parts) == 0 { // Some gateways announce no items, and give them all at the end.
		m.Parts = itemParts(res.Output)
	}
	m.Usage = Usage{Output: res.Usage.Output, CacheRead: res.Usage.Cache.Read, CacheWrite: res.Usage.Cache.Write}
	m.Usage.Input = max(0, res.Usage.Input-m.Usage.InputTotal())
	switch refusal := refusalIn(slices.Concat(r.items, res.Output)); {
	case refusal != "":
		return m, declined("refusal", refusal)
	case r.end.Type == "response.failed":
		return m, streamFailure(cmp.Or(string(res.Error), r.end.Type))
	case res.Incomplete.Reason == "max_output_tokens":
		m.Stop = StopLength
	case r.end.Type == "response.incomplete":
		return m, declined(res.Incomplete.Reason, "")
	}
	return m, nil
}

// refusalIn returns the model's words, if it refused.
func refusalIn(items []json.RawMessage) string {
	for _, item := range items {
		if words := gjson.GetBytes(item, `content.#(type=="refusal").refusal`).Str; words != "" {
			return words
		}
	}
	return ""
}

func itemParts(items []json.RawMessage) (parts []Part) {
	for _, item := range items {
		if part, ok := ResponsesPart(gjson.ParseBytes(item)); ok {
			parts = append(parts, part)
		}
	}
	return parts
}

// ResponsesPart reads an output item of the Responses protocol, and reports
// whether it is text, a call or reasoning.
func ResponsesPart(item gjson.Result) (part Part, ok bool) {
	joined := func(list, separator string) string {
		var texts []string
		for _, text := range item.Get(list + ".#.text").Array() {
			texts = append(texts, text.Str)
		}
		return strings.Join(texts, separator)
	}
	switch item.Get("type").Str {
	case "message":
		part = Part{Kind: Text, Text: joined("content", "")}
		// The phase must go back, or the model takes its own commentary for answers.
		if phase := item.Get("phase"); phase.Str != "" {
			part.Signature = `{"phase":` + phase.Raw + `}`
		}
	case "function_call", "custom_tool_call":
		args := cmp.Or(item.Get("arguments").Str, item.Get("input").Str)
		part = Part{Kind: ToolCall, Call: &Call{ID: item.Get("call_id").Str, Name: item.Get("name").Str, Args: args}}
	case "reasoning":
		plain := joined("content", "\n\n")
		part = Part{Kind: Reasoning, Text: cmp.Or(joined("summary", "\n\n"), plain)}
		// With only an id, the item would refer to something that was not stored.
		if item.Get("encrypted_content").Str != "" || plain != "" {
			part.Signature = item.Raw
		}
	}
	return part, part.Kind != ""
}

// phase says whether a text is commentary or the final answer, if the model told.
func (p Part) phase() string { return gjson.Get(p.Signature, "phase").Str }
