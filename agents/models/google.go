package models

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"path"
	"strings"
	"sync"

	"google.golang.org/genai"
)

// googleClient is made once, since making one can print a warning about the
// environment. Each request brings its own address, and the transport its key.
var googleClient = sync.OnceValues(func() (*genai.Client, error) {
	return genai.NewClient(context.Background(), &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: "unused", HTTPClient: newClient()})
})

func askGoogle(ctx context.Context, x *exchange) (Message, error) {
	client, err := googleClient()
	if err != nil {
		return Message{}, err
	}
	var (
		m      Message
		reply  = drafts{heard: x.heard}
		reason genai.FinishReason
	)
	for chunk, err := range client.Models.GenerateContentStream(ctx, x.model.ID, nil, x.googleConfig()) {
		if err != nil {
			return m, err
		}
		if u := chunk.UsageMetadata; u != nil {
			m.Usage = Usage{Input: int(u.PromptTokenCount - u.CachedContentTokenCount), CacheRead: int(u.CachedContentTokenCount),
				Output: int(u.CandidatesTokenCount + u.ThoughtsTokenCount)}
		}
		if feedback := chunk.PromptFeedback; feedback != nil && feedback.BlockReason != "" {
			return m, declined(string(feedback.BlockReason))
		}
		if len(chunk.Candidates) == 0 || chunk.Candidates[0] == nil {
			continue
		}
		candidate := chunk.Candidates[0]
		reason = cmp.Or(candidate.FinishReason, reason)
		if candidate.Content != nil {
			for _, part := range candidate.Content.Parts {
				reply.addGoogle(part)
			}
		}
	}
	m.Parts, m.Stop = reply.parts(), StopEnd
	switch reason {
	case "":
		return m, errCut
	case genai.FinishReasonStop:
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		m.Stop = StopLength
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall, genai.FinishReasonOther:
		return m, &failure{message: "the provider broke off the reply: " + string(reason)}
	default:
		return m, declined(string(reason))
	}
	return m, nil
}

func (d *drafts) addGoogle(part *genai.Part) {
	if part == nil {
		return
	}
	signature := base64.StdEncoding.EncodeToString(part.ThoughtSignature)
	if call := part.FunctionCall; call != nil {
		args := []byte("{}")
		if call.Args != nil {
			args, _ = json.Marshal(call.Args) // They were decoded from JSON.
		}
		d.begin(Part{Kind: ToolCall, Signature: signature, Call: &Call{ID: call.ID, Name: call.Name, Args: string(args)}})
		return
	}
	kind := Text
	if part.Thought {
		kind = Reasoning
	}
	// Every signature must go back, so a part takes in no second one.
	if n := len(d.all) - 1; n < 0 || d.all[n].Kind != kind || signature != "" && d.all[n].Signature != "" {
		d.begin(Part{Kind: kind})
	}
	last := d.all[len(d.all)-1]
	last.write(part.Text)
	last.Signature = cmp.Or(signature, last.Signature)
}

func (x *exchange) googleConfig() *genai.GenerateContentConfig {
	// Pi's baseUrl ends in the version, which the SDK wants apart.
	base, version := strings.TrimSuffix(x.BaseURL, "/"), "v1beta"
	if root, last := path.Split(base); strings.HasPrefix(last, "v1") && !strings.HasSuffix(root, "//") {
		base, version = root, last
	}
	config := &genai.GenerateContentConfig{
		MaxOutputTokens: int32(x.MaxTokens),
		// As an extra, the conversation is encoded once; as the argument, several times.
		HTTPOptions: &genai.HTTPOptions{BaseURL: base, APIVersion: version, ExtraBody: map[string]any{"contents": x.contents()}},
	}
	if x.System != "" {
		config.SystemInstruction = genai.NewContentFromText(x.System, genai.RoleUser)
	}
	if len(x.Tools) > 0 {
		tools := &genai.Tool{}
		for _, tool := range x.Tools {
			tools.FunctionDeclarations = append(tools.FunctionDeclarations,
				&genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
		}
		config.Tools = []*genai.Tool{tools}
	}
	switch {
	case x.level == "":
	case x.level == Off || x.Compat.ThinkingConfig == "budget":
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingBudget: new(int32(x.level.budget()))}
	default:
		config.ThinkingConfig = &genai.ThinkingConfig{ThinkingLevel: genai.ThinkingLevel(strings.ToUpper(x.effort(x.level)))}
	}
	return config
}

// content mirrors the SDK's, with arguments and signatures left as text.
type content struct {
	Role  string        `json:"role"`
	Parts []contentPart `json:"parts"`
}

type contentPart struct {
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

func (x *exchange) contents() []content {
	var out []content
	for i, m := range x.Messages {
		if m.Role == ToolResult {
			field := "output"
			if m.IsError {
				field = "error"
			}
			// The results of one turn's calls go in one message.
			if i == 0 || x.Messages[i-1].Role != ToolResult {
				out = append(out, content{Role: genai.RoleUser})
			}
			last := &out[len(out)-1]
			last.Parts = append(last.Parts, contentPart{Response: &googleFunction{ID: m.CallID, Name: m.ToolName, Response: map[string]string{field: m.Text()}}})
			continue
		}
		c, first := content{Role: genai.RoleUser}, true
		if m.Role == Assistant {
			c.Role = genai.RoleModel
		}
		for _, part := range m.Parts {
			p := contentPart{Text: &part.Text, Thought: part.Kind == Reasoning, Signature: part.Signature}
			if part.Kind == ToolCall {
				p.Text = nil
				p.Call = &googleFunction{ID: part.Call.ID, Name: part.Call.Name, Args: json.RawMessage(part.Call.Args)}
				if first && x.Compat.ThinkingConfig != "budget" {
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
