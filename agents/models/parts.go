package models

import (
	"crypto/rand"
	"strings"
)

// partialPart is a part that is still streaming in.
type partialPart struct {
	Part
	// text is what the deltas have added: to Text, or to the arguments of a call.
	text []byte
}

// partBuilder collects a reply's parts in the order in which they begin.
type partBuilder struct {
	all []*partialPart
	// received is told of each piece that they gain, and said of those that are prose.
	received, said func(piece string)
}

func (b *partBuilder) begin(part Part) *partialPart {
	b.received(part.Text + part.Signature)
	b.said(part.Text)
	if part.Call != nil {
		b.received(part.Call.Name)
	}
	begun := &partialPart{Part: part}
	b.all = append(b.all, begun)
	return begun
}

func (b *partBuilder) write(part *partialPart, text string) {
	b.received(text)
	if part.Kind != ToolCall {
		b.said(text)
	}
	part.text = append(part.text, text...)
}

func (b *partBuilder) parts() []Part {
	var parts []Part
	for _, partial := range b.all {
		part := partial.Part
		if part.Kind != ToolCall {
			part.Text += string(partial.text)
		} else if len(partial.text) > 0 {
			part.Call.Args = string(partial.text)
		}
		if part.Kind == ToolCall || part.Text != "" || part.Signature != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

// normalize evens out what servers differ in: calls with no id or no arguments,
// and a plain stop after calls. It fails if the reply says nothing.
func (m *Message) normalize() error {
	seen := map[string]bool{"": true}
	for _, part := range m.Parts {
		if part.Kind != ToolCall {
			continue
		}
		if seen[part.Call.ID] {
			part.Call.ID = rand.Text()[:9] // Mistral takes no other length.
		}
		seen[part.Call.ID] = true
		if m.Stop != StopLength {
			m.Stop = StopTools
			if strings.TrimSpace(part.Call.Args) == "" {
				part.Call.Args = "{}"
			}
		}
	}
	if m.Stop != StopLength && len(m.Calls()) == 0 && strings.TrimSpace(m.Answer()) == "" {
		return errEmpty
	}
	return nil
}
