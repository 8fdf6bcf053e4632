package models

import (
	"cmp"
	"context"
	"fmt"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"
)

// item is one piece of a conversation in the Responses protocol.
type item struct {
	Type      string `json:"type,omitempty"`
	Role      string `json:"role,omitempty"`
	Content   string `json:"content,omitempty"`
	Phase     string `json:"phase,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	chatFunction
	// Strict must be said: by default optional arguments are made required.
	Strict bool `json:"strict"`
}

func askResponses(ctx context.Context, x *exchange) (Message, error) {
	// Nothing is stored with the provider, so reasoning travels with us, encrypted.
	params := responses.ResponseNewParams{Model: x.model.ID, Store: openai.Bool(false)}
	if x.Reasoning {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
		params.Reasoning.Effort = shared.ReasoningEffort(x.effort(x.level))
	}
	if x.MaxTokens > 0 && *x.Compat.SupportsMaxOutputTokens {
		params.MaxOutputTokens = openai.Int(int64(x.MaxTokens))
	}
	if key := x.cacheKey(); key != "" {
		params.PromptCacheKey = openai.String(key)
	}
	var fields []option.RequestOption
	if len(x.Tools) > 0 {
		var tools []responsesTool
		for _, tool := range x.Tools {
			tools = append(tools, responsesTool{Type: "function", chatFunction: chatFunction{Name: tool.Name, Description: tool.Description, Parameters: tool.Schema}})
		}
		fields = append(fields, option.WithJSONSet("tools", tools))
	}
	service := responses.NewResponseService(x.openAIOptions(fields...)...)
	stream := service.NewStreaming(ctx, params, option.WithJSONSet("input", x.items()))
	defer stream.Close()

	m := Message{Stop: StopEnd}
	for stream.Next() {
		event := stream.Current()
		x.heard(gjson.Get(event.RawJSON(), "delta").Str)
		switch event.Type {
		case "response.output_item.done":
			x.progressed() // Reasoning that stays hidden has no deltas.
			m.Parts = append(m.Parts, itemParts(event.Item)...)
		case "error":
			return m, fmt.Errorf("%s: %s", event.Code, event.Message)
		case "response.completed", "response.incomplete", "response.failed":
			res := event.Response
			// Some gateways announce no items, and give them all here.
			if len(m.Parts) == 0 {
				for _, it := range res.Output {
					m.Parts = append(m.Parts, itemParts(it)...)
				}
			}
			usage := gjson.Parse(res.Usage.RawJSON())
			m.Usage = Usage{Output: int(res.Usage.OutputTokens), CacheRead: int(res.Usage.InputTokensDetails.CachedTokens),
				CacheWrite: int(usage.Get("input_tokens_details.cache_write_tokens").Int())}
			m.Usage.Input = max(0, int(res.Usage.InputTokens)-m.Usage.InputTotal())
			switch reason := res.IncompleteDetails.Reason; {
			case event.Type == "response.failed":
				return m, fmt.Errorf("%s: %s", res.Error.Code, res.Error.Message)
			case reason == "max_output_tokens":
				m.Stop = StopLength
			case event.Type == "response.incomplete":
				return m, declined(reason)
			}
			return m, nil
		}
	}
	return m, cmp.Or(stream.Err(), errCut)
}

func itemParts(it responses.ResponseOutputItemUnion) []Part {
	raw := gjson.Parse(it.RawJSON())
	joined := func(path, separator string) (text string) {
		for i, piece := range raw.Get(path).Array() {
			if i > 0 {
				text += separator
			}
			text += piece.Str
		}
		return text
	}
	switch it.Type {
	case "message":
		part := Part{Kind: Text, Text: joined("content.#.text", "")}
		// A model that is not given its phases back takes its remarks for answers.
		if phase := raw.Get("phase"); phase.Str != "" {
			part.Signature = `{"phase":` + phase.Raw + `}`
		}
		return []Part{part}
	case "function_call":
		return []Part{{Kind: ToolCall, Call: &Call{ID: it.CallID, Name: it.Name, Args: raw.Get("arguments").Str}}}
	case "reasoning":
		open := joined("content.#.text", "\n\n")
		part := Part{Kind: Reasoning, Text: cmp.Or(joined("summary.#.text", "\n\n"), open)}
		// With only an id, the item would refer to something that was not stored.
		if it.EncryptedContent != "" || open != "" {
			part.Signature = raw.Raw
		}
		return []Part{part}
	}
	return nil
}

// phase says whether a text is commentary or the final answer, if the model told.
func (p Part) phase() string { return gjson.Get(p.Signature, "phase").Str }

// items returns the conversation as items, and reasoning as the JSON that it came in.
func (x *exchange) items() []any {
	var out []any
	if x.System != "" {
		out = append(out, item{Role: x.systemRole(), Content: x.System})
	}
	for _, m := range x.Messages {
		if m.Role == ToolResult {
			out = append(out, item{Type: "function_call_output", CallID: m.CallID, Output: m.Text()})
			continue
		}
		for _, part := range m.Parts {
			switch part.Kind {
			case Text:
				out = append(out, item{Role: string(m.Role), Content: part.Text, Phase: part.phase()})
			case ToolCall:
				out = append(out, item{Type: "function_call", CallID: part.Call.ID, Name: part.Call.Name, Arguments: part.Call.Args})
			case Reasoning:
				if signed := signedJSON(part); signed != nil {
					out = append(out, signed)
				}
			}
		}
	}
	return out
}
