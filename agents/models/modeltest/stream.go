package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
)

const (
	completionsAPI = "openai-completions"
	responsesAPI   = "openai-responses"
	anthropicAPI   = "anthropic-messages"
	googleAPI      = "google-generative-ai"
)

// Signature signs all scripted reasoning. It is base64, as Google's must be.
const Signature = "c2NyaXB0ZWQgc2lnbmF0dXJl"

// A renderer returns a reply as frames: its content, and then those that say it
// is whole, which a cut or stalled stream never sends.
type renderer func(Request, Reply) (content, finish []string)

func protocolAt(path string) (string, renderer) {
	switch {
	case strings.HasSuffix(path, "/chat/completions"):
		return completionsAPI, renderCompletions
	case strings.HasSuffix(path, "/responses"):
		return responsesAPI, renderResponses
	case strings.HasSuffix(path, "/v1/messages"):
		return anthropicAPI, renderAnthropic
	case strings.HasSuffix(path, ":streamGenerateContent"):
		return googleAPI, renderGoogle
	}
	return "", nil
}

func data(o object) string { return "data: " + encode(o) + "\n\n" }

func event(kind string, o object) string {
	o["type"] = kind
	return "event: " + kind + "\n" + data(o)
}

// keepAlives returns each kind of frame that a protocol can send without saying anything.
func keepAlives(api string) string {
	const comment = ": keep-alive\n\n"
	switch api {
	case completionsAPI:
		delta := func(d object) string { return data(object{"choices": []object{{"index": 0, "delta": d}}}) }
		return comment + delta(object{}) + delta(object{"role": "assistant", "content": "", "reasoning_content": ""}) + delta(object{"content": " "})
	case responsesAPI:
		return comment + event("keepalive", object{}) + event("response.output_text.delta", object{"output_index": 0, "delta": ""})
	case anthropicAPI:
		return comment + event("ping", object{}) + event("content_block_delta", object{"index": 0, "delta": object{"type": "text_delta", "text": ""}})
	}
	return comment + data(object{"candidates": []object{{"content": object{"role": "model", "parts": []object{{"text": ""}}}}}})
}

func (r Request) callID(i int) string { return fmt.Sprintf("call_%d_%d", r.Turn, i) }

// ending picks a protocol's word for how the reply ends.
func (r Reply) ending(plain, calls, length string) string {
	switch {
	case r.Finish != "":
		return r.Finish
	case r.Length:
		return length
	case len(r.Calls) > 0:
		return calls
	}
	return plain
}

func (c Call) args() string { return cmp.Or(c.Args, "{}") }

func renderCompletions(req Request, reply Reply) (content, finish []string) {
	chunk := func(choices []object, usage object) string {
		return data(object{"id": "scripted", "object": "chat.completion.chunk", "model": req.Model, "choices": choices, "usage": usage})
	}
	delta := func(d object) { content = append(content, chunk([]object{{"index": 0, "delta": d}}, nil)) }
	if reply.Reasoning != "" {
		delta(object{"reasoning_content": reply.Reasoning})
	}
	delta(object{"role": "assistant", "content": reply.Text})
	for i, call := range reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": req.callID(i), "type": "function", "function": object{"name": call.Name, "arguments": call.args()}}}})
	}
	finish = []string{chunk([]object{{"index": 0, "delta": object{}, "finish_reason": reply.ending("stop", "tool_calls", "length")}}, nil)}
	if !reply.NoUsage {
		finish = append(finish, chunk([]object{}, object{"prompt_tokens": reply.Input, "completion_tokens": reply.Output, "total_tokens": reply.Input + reply.Output}))
	}
	return content, append(finish, "data: [DONE]\n\n")
}

func renderResponses(req Request, reply Reply) (content, finish []string) {
	response := object{"id": "resp_scripted", "object": "response", "model": req.Model, "status": "in_progress"}
	content = []string{event("response.created", object{"response": response})}
	output := []object{}
	// item streams one output item, whose field fills between its two frames.
	item := func(it object, field string, empty, full any, deltaEvent, delta string) {
		at := len(output)
		it["id"], it[field] = fmt.Sprintf("item_%d_%d", req.Turn, at), empty
		content = append(content,
			event("response.output_item.added", object{"output_index": at, "item": it}),
			event(deltaEvent, object{"output_index": at, "item_id": it["id"], "delta": delta}))
		it[field] = full
		content = append(content, event("response.output_item.done", object{"output_index": at, "item": it}))
		output = append(output, it)
	}
	if reply.Reasoning != "" {
		item(object{"type": "reasoning", "encrypted_content": Signature}, "summary", []object{},
			[]object{{"type": "summary_text", "text": reply.Reasoning}}, "response.reasoning_summary_text.delta", reply.Reasoning)
	}
	if reply.Text != "" {
		item(object{"type": "message", "role": "assistant"}, "content", []object{},
			[]object{{"type": "output_text", "text": reply.Text, "annotations": []object{}}}, "response.output_text.delta", reply.Text)
	}
	for i, call := range reply.Calls {
		item(object{"type": "function_call", "call_id": req.callID(i), "name": call.Name}, "arguments", "",
			call.args(), "response.function_call_arguments.delta", call.args())
	}
	status := reply.ending("completed", "completed", "incomplete")
	response["status"], response["output"] = status, output
	if reply.Length {
		response["incomplete_details"] = object{"reason": "max_output_tokens"}
	}
	if !reply.NoUsage {
		response["usage"] = object{"input_tokens": reply.Input, "output_tokens": reply.Output, "total_tokens": reply.Input + reply.Output}
	}
	return content, []string{event("response."+status, object{"response": response})}
}

func renderAnthropic(req Request, reply Reply) (content, finish []string) {
	if reply.NoUsage {
		reply.Input, reply.Output = 0, 0
	}
	content = []string{event("message_start", object{"message": object{
		"id": fmt.Sprintf("msg_%d", req.Turn), "type": "message", "role": "assistant", "model": req.Model, "content": []object{},
		"stop_reason": nil, "usage": object{"input_tokens": reply.Input, "output_tokens": 0},
	}})}
	index := 0
	block := func(start object, deltas ...object) {
		content = append(content, event("content_block_start", object{"index": index, "content_block": start}))
		for _, delta := range deltas {
			content = append(content, event("content_block_delta", object{"index": index, "delta": delta}))
		}
		content = append(content, event("content_block_stop", object{"index": index}))
		index++
	}
	if reply.Reasoning != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""},
			object{"type": "thinking_delta", "thinking": reply.Reasoning}, object{"type": "signature_delta", "signature": Signature})
	}
	if reply.Text != "" {
		block(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.Text})
	}
	for i, call := range reply.Calls {
		block(object{"type": "tool_use", "id": req.callID(i), "name": call.Name, "input": object{}},
			object{"type": "input_json_delta", "partial_json": call.args()})
	}
	return content, []string{
		event("message_delta", object{"delta": object{"stop_reason": reply.ending("end_turn", "tool_use", "max_tokens")}, "usage": object{"output_tokens": reply.Output}}),
		event("message_stop", object{}),
	}
}

func renderGoogle(req Request, reply Reply) (content, finish []string) {
	candidate := func(part object) object { return object{"content": object{"role": "model", "parts": []object{part}}} }
	send := func(part object) { content = append(content, data(object{"candidates": []object{candidate(part)}})) }
	if reply.Reasoning != "" {
		send(object{"text": reply.Reasoning, "thought": true})
	}
	if reply.Text != "" {
		send(object{"text": reply.Text})
	}
	for i, call := range reply.Calls {
		function := object{"id": req.callID(i), "name": call.Name, "args": object{}}
		if json.Valid([]byte(call.Args)) {
			function["args"] = json.RawMessage(call.Args)
		}
		part := object{"functionCall": function}
		if i == 0 && reply.Reasoning != "" {
			part["thoughtSignature"] = Signature
		}
		send(part)
	}
	last := candidate(object{"text": ""})
	last["finishReason"] = reply.ending("STOP", "STOP", "MAX_TOKENS")
	frame := object{"candidates": []object{last}}
	if !reply.NoUsage {
		frame["usageMetadata"] = object{"promptTokenCount": reply.Input, "candidatesTokenCount": reply.Output, "totalTokenCount": reply.Input + reply.Output}
	}
	return content, []string{data(frame)}
}
