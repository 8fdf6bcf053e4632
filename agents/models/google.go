package models

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"strings"
)

type googleRequest struct {
	Contents []googleContent `json:"contents"`
	Config   struct {
		MaxTokens int            `json:"maxOutputTokens,omitempty"`
		Thinking  googleThinking `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
	System *googleContent `json:"systemInstruction,omitempty"`
	Tools  []googleTools  `json:"tools,omitempty"`
}

type googleThinking struct {
	Budget *int   `json:"thinkingBudget,omitempty"`
	Level  string `json:"thinkingLevel,omitempty"`
}

type googleTools struct {
	Functions []googleTool `json:"functionDeclarations"`
}

type googleTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"parametersJsonSchema"`
}

type googleContent struct {
	Role  string       `json:"role"`
	Parts []googlePart `json:"parts"`
}

type googlePart struct {
	Text      *string         `json:"text,omitempty"`
	Thought   bool            `json:"thought,omitempty"`
	Signature string          `json:"thoughtSignature,omitempty"`
	Call      *googleFunction `json:"functionCall,omitempty"`
	Response  *googleFunction `json:"functionResponse,omitempty"`
}

type googleFunction struct {
	ID       string            `json:"id,omitempty"`
	Name     string            `json:"name"`
	Args     json.RawMessage   `json:"args,omitempty"`
	Response map[string]string `json:"response,omitempty"`
}

// unsignedCall is what Google documents for a call that Gemini did not make: it
// rejects a turn whose first call has no signature.
const unsignedCall = "skip_thought_signature_validator"

func askGoogle(ctx context.Context, a *attempt) (Message, error) {
	// The id becomes part of the path, which it must not leave.
	model := a.endpoint.model.ID
	if containsAny(model, "..", "?", "&", "%") {
		return Message{}, &failure{remedy: fallBack, message: "the model's id cannot be part of an address"}
	}
	if !strings.HasPrefix(model, "models/") && !strings.HasPrefix(model, "tunedModels/") {
		model = "models/" + model
	}
	// Pi's baseUrl ends in the version, and GOOGLE_GEMINI_BASE_URL does not.
	version := "v1beta"
	if strings.HasPrefix(path.Base(a.endpoint.address.Path), "v1") {
		version = ""
	}
	address := a.endpoint.url(version, model+":streamGenerateContent")
	address.RawQuery = "alt=sse"

	reply := googleReply{builder: partBuilder{received: a.received}}
	return reply.message(a.stream(ctx, address, a.googleRequest(), nil, reply.add))
}

func (a *attempt) googleRequest() googleRequest {
	req := googleRequest{Contents: a.googleContents()}
	req.Config.MaxTokens = a.endpoint.entry.MaxTokens
	if a.request.System != "" {
		req.System = &googleContent{Role: "user", Parts: []googlePart{{Text: &a.request.System}}}
	}
	var functions []googleTool
	for _, tool := range a.request.Tools {
		functions = append(functions, googleTool(tool))
	}
	if functions != nil {
		req.Tools = []googleTools{{functions}}
	}
	switch {
	case a.level == "":
	case a.level == Off || a.endpoint.entry.Compat.ThinkingConfig == "budget":
		req.Config.Thinking.Budget = new(a.level.budget())
	default:
		req.Config.Thinking.Level = strings.ToUpper(a.endpoint.effort(a.level))
	}
	return req
}

func (a *attempt) googleContents() []googleContent {
	var out []googleContent
	for i, m := range a.request.Messages {
		if m.Role == ToolResult {
			field := "output"
			if m.IsError {
				field = "error"
			}
			// The results of one turn's calls go in one message.
			if i == 0 || a.request.Messages[i-1].Role != ToolResult {
				out = append(out, googleContent{Role: "user"})
			}
			last := &out[len(out)-1]
			last.Parts = append(last.Parts, googlePart{Response: &googleFunction{ID: m.CallID, Name: m.ToolName, Response: map[string]string{field: m.Text()}}})
			continue
		}
		c, first := googleContent{Role: "user"}, true
		if m.Role == Assistant {
			c.Role = "model"
		}
		for _, part := range m.Parts {
			p := googlePart{Text: &part.Text, Thought: part.Kind == Reasoning, Signature: part.Signature}
			if part.Kind == ToolCall {
				p.Text = nil
				p.Call = &googleFunction{ID: part.Call.ID, Name: part.Call.Name, Args: json.RawMessage(part.Call.Args)}
				if first && a.endpoint.entry.Compat.ThinkingConfig != "budget" {
					p.Signature = cmp.Or(p.Signature, unsignedCall)
				}
				first = false
			}
			if !p.Thought || p.Signature != "" {
				c.Parts = append(c.Parts, p)
			}
		}
		out = append(out, c)
	}
	return out
}
