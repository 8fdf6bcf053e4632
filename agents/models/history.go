package models

import (
	"fmt"
	"slices"
	"strings"
)

// historyFor returns the conversation as a model may be sent it, without changing
// the input. Providers reject each other's reasoning, signatures and call ids, so
// another model's are left out or replaced. A reply whose first signature is in
// stale counts as another model's. Blank text with no signature is left out too.
func historyFor(to Model, messages []Message, stale map[string]bool) []Message {
	out := make([]Message, 0, len(messages))
	renamed, calls := map[string]string{}, 0
	for _, m := range messages {
		if m.Role == ToolResult {
			if id, ok := renamed[m.CallID]; ok {
				m.CallID = id
			}
			if strings.TrimSpace(m.Text()) == "" {
				images := slices.DeleteFunc(slices.Clone(m.Parts), func(part Part) bool { return part.Kind != Picture })
				m.Parts = append(images, Part{Kind: Text, Text: "(no output)"})
			}
			out = append(out, m)
			continue
		}
		if m.Role == Assistant {
			clear(renamed)
		}
		if stale[m.firstSignature()] {
			m.Model = ""
		}
		own := m.Provider == to.Provider && m.Model == to.ID && m.API == to.API
		parts, hasContent := make([]Part, 0, len(m.Parts)), false
		for _, part := range m.Parts {
			if !own {
				part.Signature = ""
			}
			if !own && m.Role == Assistant {
				part.Text = withoutReasoning(part.Text)
			}
			blank := part.Kind == Text && strings.TrimSpace(part.Text) == "" && !m.isSigned(part)
			if blank || part.Kind == Reasoning && !own {
				continue
			}
			if part.Kind == ToolCall {
				call := *part.Call
				calls++
				if !own {
					// Nine letters and digits suit the strictest provider.
					call.ID = fmt.Sprintf("call%05d", calls)
					renamed[part.Call.ID] = call.ID
				}
				// Servers parse past arguments, and fail on those that a model got wrong.
				if !call.WellFormed() {
					call.Args = "{}"
				}
				part.Call = &call
			}
			parts = append(parts, part)
			hasContent = hasContent || part.Kind != Reasoning
		}
		if hasContent {
			m.Parts = parts
			out = append(out, m)
		}
	}
	return out
}

// firstSignature returns the first signature in a reply, if it has one.
func (m Message) firstSignature() string {
	for _, part := range m.Parts {
		if m.isSigned(part) {
			return part.Signature
		}
	}
	return ""
}

// isSigned reports whether a part of m has a signature that the provider checks.
// Only Gemini signs text. Unsigned reasoning keeps the name of its field in Signature.
func (m Message) isSigned(part Part) bool {
	if part.Kind == Text && m.API != GoogleGenerative {
		return false
	}
	return !slices.Contains([]string{"", "reasoning", "reasoning_content", thinkingChunk}, part.Signature)
}

// Portable returns a conversation as any model that takes images may be sent it:
// with no reasoning, which is signed for the requests that it came from.
func Portable(messages []Message) []Message {
	history := historyFor(Model{}, messages, nil)
	keepImages(history, MaxImages, imageTooOld)
	return history
}
