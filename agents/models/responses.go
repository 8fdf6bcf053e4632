package models

import (
	"context"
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
	Output    string `json:"output,omitempty"`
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
	for _, tool := range a.request.Tools {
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
			out = append(out, responsesItem{Type: "function_call_output", CallID: m.CallID, Output: m.Text()})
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
