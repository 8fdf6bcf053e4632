package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"

	"github.com/tidwall/gjson"
)

type googleRequest struct {
	Contents []googleContent `json:"contents"`
	Config   struct {
		MaxTokens int `json:"maxOutputTokens,omitempty"`
		Thinking  struct {
			Budget *int   `json:"thinkingBudget,omitempty"`
			Level  string `json:"thinkingLevel,omitempty"`
		} `json:"thinkingConfig,omitzero"`
	} `json:"generationConfig"`
	System *googleContent `json:"systemInstruction,omitempty"`
	Tools  []googleTools  `json:"tools,omitempty"`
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
	Inline    *googleBlob     `json:"inlineData,omitempty"`
}

type googleBlob struct {
	MediaType string `json:"mimeType"`
	Data      []byte `json:"data"`
}

type googleFunction struct {
	ID       string            `json:"id,omitempty"`
	Name     string            `json:"name"`
	Args     json.RawMessage   `json:"args,omitempty"`
	Response map[string]string `json:"response,omitempty"`
	Parts    []googlePart      `json:"parts,omitempty"`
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

	reply := googleReply{builder: a.newBuilder()}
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
			out = a.appendGoogleResult(out, i)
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

// appendGoogleResult adds the tool result at i. Those of one turn go in one
// message, and before Gemini 3 their images go in another that follows it.
func (a *attempt) appendGoogleResult(out []googleContent, i int) []googleContent {
	m, field := a.request.Messages[i], "output"
	if m.IsError {
		field = "error"
	}
	if i == 0 || a.request.Messages[i-1].Role != ToolResult {
		out = append(out, googleContent{Role: "user"})
	}
	response := &googleFunction{ID: m.CallID, Name: m.ToolName, Response: map[string]string{field: m.Text()}}
	last := &out[len(out)-1]
	last.Parts = append(last.Parts, googlePart{Response: response})
	if !containsAny(a.endpoint.model.ID, "gemini-1", "gemini-2") {
		response.Parts = googleImages(m.Images())
	} else if images := imagesAfter(a.request.Messages, i); images != nil {
		out = append(out, googleContent{Role: "user", Parts: append([]googlePart{{Text: new(imagesCaption)}}, googleImages(images)...)})
	}
	return out
}

func googleImages(images []Image) (parts []googlePart) {
	for _, image := range images {
		parts = append(parts, googlePart{Inline: &googleBlob{image.MediaType, image.Data}})
	}
	return parts
}

type googleEvent struct {
	Candidates []struct {
		Content                     googleContent
		FinishReason, FinishMessage string
	}
	PromptFeedback struct{ BlockReason, BlockReasonMessage string }
	UsageMetadata  *struct {
		PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int
	}
}

// googleReply assembles a streamed reply.
type googleReply struct {
	builder         partBuilder
	reason, blocked string
	explanation     string
	usage           Usage
}

func (r *googleReply) add(data string) (last bool) {
	event := decodeEvent[googleEvent](data)
	if u := event.UsageMetadata; u != nil {
		r.usage = Usage{
			Input:     max(0, u.PromptTokenCount-u.CachedContentTokenCount),
			CacheRead: u.CachedContentTokenCount,
			Output:    u.CandidatesTokenCount + u.ThoughtsTokenCount,
		}
	}
	if len(event.Candidates) > 0 {
		r.reason = cmp.Or(event.Candidates[0].FinishReason, r.reason)
		r.explanation = cmp.Or(event.Candidates[0].FinishMessage, r.explanation)
		for _, part := range event.Candidates[0].Content.Parts {
			r.addPart(part)
		}
	}
	r.blocked = event.PromptFeedback.BlockReason
	r.explanation = cmp.Or(event.PromptFeedback.BlockReasonMessage, r.explanation)
	return r.blocked != ""
}

func (r *googleReply) addPart(part googlePart) {
	if call := part.Call; call != nil {
		args := cmp.Or(gjson.GetBytes(call.Args, "@ugly").String(), "{}")
		r.builder.begin(Part{Kind: ToolCall, Signature: part.Signature, Call: &Call{ID: call.ID, Name: call.Name, Args: args}})
		return
	}
	kind := Text
	if part.Thought {
		kind = Reasoning
	}
	var last *partialPart
	if n := len(r.builder.all); n > 0 {
		last = r.builder.all[n-1]
	}
	// Every signature must go back, so a second one begins a new part.
	if last == nil || last.Kind != kind || part.Signature != "" && last.Signature != "" {
		last = r.builder.begin(Part{Kind: kind})
	}
	if part.Text != nil {
		r.builder.write(last, *part.Text)
	}
	last.Signature = cmp.Or(part.Signature, last.Signature)
}

// message returns the reply. A connection that fails after the finish reason loses nothing.
func (r *googleReply) message(streamErr error) (Message, error) {
	m := Message{Parts: r.builder.parts(), Usage: r.usage, Stop: StopEnd}
	if r.blocked != "" {
		return m, declined(r.blocked, r.explanation)
	}
	if r.reason == "" || streamErr != nil && !errors.Is(streamErr, errConnection) {
		return m, cmp.Or(streamErr, errCut)
	}
	switch r.reason {
	case "STOP":
	case "MAX_TOKENS", "CONTINUATION":
		m.Stop = StopLength
	case "MALFORMED_FUNCTION_CALL", "MALFORMED_RESPONSE", "UNEXPECTED_TOOL_CALL", "OTHER":
		return m, brokenOff(r.reason)
	default:
		return m, declined(r.reason, r.explanation)
	}
	return m, nil
}
