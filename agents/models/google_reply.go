package models

import (
	"cmp"
	"errors"

	"github.com/tidwall/gjson"
)

type googleEvent struct {
	Candidates []struct {
		Content      googleContent
		FinishReason string
	}
	PromptFeedback struct{ BlockReason string }
	UsageMetadata  *struct {
		PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int
	}
}

// googleReply assembles a streamed reply.
type googleReply struct {
	builder         partBuilder
	reason, blocked string
	usage           Usage
}

func (r *googleReply) add(data string) (last bool) {
	event := decodeEvent[googleEvent](data)
	if u := event.UsageMetadata; u != nil {
		r.usage = Usage{
			Input:     u.PromptTokenCount - u.CachedContentTokenCount,
			CacheRead: u.CachedContentTokenCount,
			Output:    u.CandidatesTokenCount + u.ThoughtsTokenCount,
		}
	}
	if len(event.Candidates) > 0 {
		r.reason = cmp.Or(event.Candidates[0].FinishReason, r.reason)
		for _, part := range event.Candidates[0].Content.Parts {
			r.addPart(part)
		}
	}
	r.blocked = event.PromptFeedback.BlockReason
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
		return m, declined(r.blocked)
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
		return m, declined(r.reason)
	}
	return m, nil
}
