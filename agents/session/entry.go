package session

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gitbaton/agents/models"
)

// The types here are Pi's session format, version 3. Fields marked "ours" are
// additions, which Pi ignores.

type header struct {
	Type      string `json:"type"`
	Version   int    `json:"version"`
	ID        string `json:"id"`
	Timestamp string `json:"timestamp"`
	Cwd       string `json:"cwd"`
}

// entry is one line of a session, of any type.
type entry struct {
	Type      string  `json:"type"`
	ID        string  `json:"id"`
	ParentID  *string `json:"parentId"`
	Timestamp string  `json:"timestamp"`

	Message    *Message        `json:"message,omitempty"`
	CustomType string          `json:"customType,omitempty"`
	Data       json.RawMessage `json:"data,omitempty"`
	Content    content         `json:"content,omitempty"`

	Summary   string `json:"summary,omitempty"`
	FirstKept string `json:"firstKeptEntryId,omitempty"`
	// TokensBefore is what the conversation took when it was summarised.
	TokensBefore int `json:"tokensBefore,omitempty"`

	TargetID    string `json:"targetId,omitempty"`
	Replacement *struct {
		Content content `json:"content"`
	} `json:"replacement,omitempty"`

	Kind     string `json:"kind,omitempty"`
	Provider string `json:"provider,omitempty"`
	Model    string `json:"model,omitempty"`
	Usage    *Usage `json:"usage,omitempty"`
}

// Message is a message as Pi writes it.
type Message struct {
	Role      string  `json:"role"`
	Content   content `json:"content"`
	Timestamp int64   `json:"timestamp"`

	Passing bool `json:"passing,omitempty"` // ours

	API          models.API  `json:"api,omitempty"`
	Provider     string      `json:"provider,omitempty"`
	Model        string      `json:"model,omitempty"`
	Usage        *Usage      `json:"usage,omitempty"`
	StopReason   models.Stop `json:"stopReason,omitempty"`
	ErrorMessage string      `json:"errorMessage,omitempty"`

	ToolCallID string `json:"toolCallId,omitempty"`
	ToolName   string `json:"toolName,omitempty"`
	IsError    *bool  `json:"isError,omitempty"`

	Command  string `json:"command,omitempty"`
	Output   string `json:"output,omitempty"`
	Excluded bool   `json:"excludeFromContext,omitempty"`
}

// content is a list of blocks, for which a bare string may stand.
type content []Block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]Block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// Block is a part of a message as Pi writes it.
type Block struct {
	Type string `json:"type"`

	Text          *string `json:"text,omitempty"`
	TextSignature string  `json:"textSignature,omitempty"`

	Thinking          *string `json:"thinking,omitempty"`
	ThinkingSignature string  `json:"thinkingSignature,omitempty"`
	Redacted          bool    `json:"redacted,omitempty"`

	ID               string          `json:"id,omitempty"`
	Name             string          `json:"name,omitempty"`
	Arguments        json.RawMessage `json:"arguments,omitempty"`
	Malformed        string          `json:"malformedArguments,omitempty"` // ours
	ThoughtSignature string          `json:"thoughtSignature,omitempty"`

	Data     []byte `json:"data,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
}

// Usage is what a request consumed, as Pi writes it.
type Usage struct {
	Input       int `json:"input"`
	Output      int `json:"output"`
	CacheRead   int `json:"cacheRead"`
	CacheWrite  int `json:"cacheWrite"`
	TotalTokens int `json:"totalTokens"`
	Cost        struct {
		Input      float64 `json:"input"`
		Output     float64 `json:"output"`
		CacheRead  float64 `json:"cacheRead"`
		CacheWrite float64 `json:"cacheWrite"`
		Total      float64 `json:"total"`
	} `json:"cost"`
	Unpriced bool `json:"unpriced,omitempty"` // ours
	Plan     bool `json:"plan,omitempty"`     // ours
}

func encodeUsage(u models.Usage) *Usage {
	p := &Usage{
		Input: u.Input, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
		TotalTokens: u.InputTotal() + u.Output, Unpriced: u.Unpriced, Plan: u.Plan,
	}
	p.Cost.Total = u.Cost
	return p
}

// Decode returns the usage, which is none for nil.
func (p *Usage) Decode() models.Usage {
	if p == nil {
		return models.Usage{}
	}
	return models.Usage{
		Input: p.Input, Output: p.Output, CacheRead: p.CacheRead, CacheWrite: p.CacheWrite,
		Cost: p.Cost.Total, Unpriced: p.Unpriced, Plan: p.Plan,
	}
}

// encodeMessage masks field by field: done on the finished line, it would miss
// a key that JSON escapes and could spoil a signature.
func encodeMessage(m models.Message, mask func(string) string) *Message {
	p := &Message{Role: "user", Content: content{}, Passing: m.Passing, Timestamp: time.Now().UnixMilli()}
	for _, part := range m.Parts {
		p.Content = append(p.Content, encodePart(part, mask))
	}
	switch m.Role {
	case models.ToolResult:
		p.Role, p.ToolCallID, p.ToolName, p.IsError = "toolResult", m.CallID, m.ToolName, &m.IsError
	case models.Assistant:
		p.Role, p.API, p.Provider, p.Model, p.Usage = "assistant", m.API, m.Provider, m.Model, encodeUsage(m.Usage)
		p.StopReason = m.Stop
	}
	return p
}

func encodePart(part models.Part, mask func(string) string) Block {
	text := mask(part.Text)
	switch part.Kind {
	case models.Reasoning:
		return Block{Type: "thinking", Thinking: &text, ThinkingSignature: part.Signature, Redacted: part.Redacted}
	case models.Picture:
		return Block{Type: "image", Data: part.Image.Data, MimeType: part.Image.MediaType}
	case models.ToolCall:
		b := Block{Type: "toolCall", ID: part.Call.ID, Name: part.Call.Name, ThoughtSignature: part.Signature}
		b.Arguments = json.RawMessage(mask(string(Arguments(*part.Call))))
		if !b.Call().WellFormed() {
			b.Arguments, b.Malformed = json.RawMessage("{}"), string(b.Arguments)
		}
		return b
	}
	return Block{Type: "text", Text: &text, TextSignature: part.Signature}
}

// Blocks returns the parts of a message that has been masked, as Pi takes them.
func Blocks(m models.Message) []Block {
	return encodeMessage(m, func(text string) string { return text }).Content
}

// Failed reports whether p is the reply to a request that failed.
func (p *Message) Failed() bool { return p.StopReason == "error" || p.StopReason == "aborted" }

// Decode returns p as a model sees it, and false if models are not shown it.
func (p *Message) Decode() (models.Message, bool) {
	m := models.Message{Role: models.User, Parts: p.Content.parts(p.Role == "toolResult" && (p.IsError == nil || !*p.IsError))}
	switch p.Role {
	case "user", "custom", "hookMessage":
		m.Passing = p.Passing || p.Role != "user"
	case "bashExecution":
		return TextMessage(models.User, fmt.Sprintf("$ %s\n%s", p.Command, p.Output)), !p.Excluded
	case "toolResult":
		m.Role, m.CallID, m.ToolName, m.IsError = models.ToolResult, p.ToolCallID, p.ToolName, p.IsError != nil && *p.IsError
	case "assistant":
		m.Role, m.API, m.Provider, m.Model, m.Usage = models.Assistant, p.API, p.Provider, p.Model, p.Usage.Decode()
		m.Stop = p.StopReason
	default:
		return m, false
	}
	return m, !p.Failed()
}

// parts has a word in the place of each image, unless they are to be kept.
func (c content) parts(withImages bool) []models.Part {
	var parts []models.Part
	for _, b := range c {
		switch {
		case b.Type == "text" && b.Text != nil:
			parts = append(parts, models.Part{Kind: models.Text, Text: *b.Text, Signature: b.TextSignature})
		case b.Type == "thinking" && b.Thinking != nil:
			parts = append(parts, models.Part{Kind: models.Reasoning, Text: *b.Thinking, Signature: b.ThinkingSignature, Redacted: b.Redacted})
		case b.Type == "toolCall":
			call := b.Call()
			parts = append(parts, models.Part{Kind: models.ToolCall, Call: &call, Signature: b.ThoughtSignature})
		case b.Type == "image" && withImages && len(b.Data) > 0:
			parts = append(parts, models.Part{Kind: models.Picture, Image: &models.Image{MediaType: b.MimeType, Data: b.Data}})
		case b.Type == "image":
			parts = append(parts, models.Part{Kind: models.Text, Text: "[image]"})
		}
	}
	return parts
}

// Call returns the tool call that b holds.
func (b Block) Call() models.Call {
	return models.Call{ID: b.ID, Name: b.Name, Args: cmp.Or(b.Malformed, string(b.Arguments))}
}

// message returns what e adds to the conversation, if anything.
func (e entry) message() (models.Message, bool) {
	switch {
	case e.Type == "message" && e.Message != nil:
		return e.Message.Decode()
	case e.Type == "custom_message":
		return models.Message{Role: models.User, Parts: e.Content.parts(false)}, true
	case e.Type == "compaction", e.Type == "branch_summary":
		return summaryMessage(e.Summary), true
	}
	return models.Message{}, false
}

func summaryMessage(summary string) models.Message {
	return TextMessage(models.User, "[summary of earlier conversation]\n"+summary)
}

// TextMessage returns a message that holds only text.
func TextMessage(role models.Role, text string) models.Message {
	return models.Message{Role: role, Parts: []models.Part{{Kind: models.Text, Text: text}}}
}

// Arguments returns a call's arguments. Some models send nothing in place of an empty object.
func Arguments(call models.Call) json.RawMessage {
	return json.RawMessage(cmp.Or(strings.TrimSpace(call.Args), "{}"))
}
