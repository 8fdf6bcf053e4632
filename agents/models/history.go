package models

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// portable returns the conversation as a model may be sent it. Another model's
// reasoning and signatures are left out and its call ids replaced, since
// providers reject each other's; so is blank text with no signature. A reply whose seal is stale
// counts as another model's. The input is not changed.
func portable(messages []Message, to Model, stale map[string]bool) []Message {
	out := make([]Message, 0, len(messages))
	renamed, calls := map[string]string{}, 0
	for _, m := range messages {
		if m.Role == ToolResult {
			if id, ok := renamed[m.CallID]; ok {
				m.CallID = id
			}
			if strings.TrimSpace(m.Text()) == "" {
				m.Parts = []Part{{Kind: Text, Text: "(no output)"}}
			}
			out = append(out, m)
			continue
		}
		if m.Role == Assistant {
			clear(renamed)
		}
		if stale[m.seal()] {
			m.Model = ""
		}
		own := m.Provider == to.Provider && m.Model == to.ID && m.API == to.API
		parts, says := make([]Part, 0, len(m.Parts)), false
		for _, part := range m.Parts {
			if !own {
				part.Signature = ""
			}
			if !own && m.Role == Assistant {
				part.Text = withoutReasoning(part.Text)
			}
			blank := part.Kind == Text && strings.TrimSpace(part.Text) == "" && !m.signs(part)
			if blank || part.Kind == Reasoning && !own {
				continue
			}
			if part.Kind == ToolCall {
				call := *part.Call
				if calls++; !own {
					// Nine letters and digits suit the strictest provider.
					call.ID = fmt.Sprintf("call%05d", calls)
					renamed[part.Call.ID] = call.ID
				}
				// Servers parse past arguments, and fail on those that a model got wrong.
				if !strings.HasPrefix(strings.TrimSpace(call.Args), "{") || !json.Valid([]byte(call.Args)) {
					call.Args = "{}"
				}
				part.Call = &call
			}
			parts, says = append(parts, part), says || part.Kind != Reasoning
		}
		if m.Parts = parts; says {
			out = append(out, m)
		}
	}
	return out
}

// seal returns the first signature in a reply, if it has one.
func (m Message) seal() string {
	for _, part := range m.Parts {
		if m.signs(part) {
			return part.Signature
		}
	}
	return ""
}

// signs reports whether a part of m has a signature that the provider checks.
// Only Gemini signs text, and open reasoning has just the name of its field there.
func (m Message) signs(part Part) bool {
	if part.Kind == Text && m.API != GoogleGenerative {
		return false
	}
	return !slices.Contains([]string{"", "reasoning", "reasoning_content", thinkingChunk}, part.Signature)
}
