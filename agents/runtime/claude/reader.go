package claude

import (
	"cmp"
	"context"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
)

// reader builds one reply from the provider's events, which Claude Code passes on.
type reader struct {
	session *session
	onText  func(string)

	reply program.Reply
	// block is the text or the arguments of the last part, so far.
	block strings.Builder
	// earlier is the usage of replies that Claude Code asked for anew, and current that of this one.
	earlier, current models.Usage
	// open is set within a block, and whole once the provider has ended the reply.
	open, whole bool
}

// read returns once Claude Code waits for us, or has to be stopped.
func (r *reader) read(ctx context.Context) error {
	for {
		frame, err := r.session.next(ctx)
		if err != nil {
			return err
		}
		if done, err := r.take(frame); done || err != nil {
			return err
		}
	}
}

func (r *reader) take(frame gjson.Result) (done bool, err error) {
	s := r.session
	switch frame.Get("type").Str {
	case "stream_event":
		return r.event(frame.Get("event"))
	case "system":
		return false, r.status(frame)
	case "assistant":
		if frame.Get("error").Str != "" {
			return false, s.failure(frame, frame.Get("message.content.0.text").Str)
		}
	case "result":
		if frame.Get("is_error").Bool() {
			return false, s.failure(frame, cmp.Or(frame.Get("result").Str, frame.Get("errors.0").Str, frame.Get("subtype").Str))
		}
		if !r.whole {
			return false, program.ErrBroken
		}
		return true, nil
	}
	return false, nil
}

func (r *reader) status(frame gjson.Result) error {
	setup := r.session.setup
	switch frame.Get("subtype").Str {
	case "init":
		return setup.CheckOffered(frame.Get("tools").Array())
	case "api_retry":
		why := strings.TrimSpace(frame.Get("error_status").String() + " " + frame.Get("error").Str)
		setup.Job.Notify("%s: %s; Claude Code is retrying", setup.Choice.Model, why)
	}
	return nil
}

func (r *reader) event(event gjson.Result) (done bool, err error) {
	switch event.Get("type").Str {
	case "message_start":
		if !r.whole && len(r.reply.Parts) > 0 {
			return false, program.ErrBroken
		}
		r.earlier, r.current = r.reply.Usage, models.Usage{}
		r.open, r.whole = false, false
		r.reply.Message = models.Message{Model: event.Get("message.model").Str}
		r.count(event.Get("message.usage"))
		return false, r.session.process.CheckGiven()
	case "content_block_start":
		r.begin(event.Get("content_block"))
	case "content_block_delta":
		delta := event.Get("delta")
		said := delta.Get("text").Str + delta.Get("thinking").Str
		r.onText(said)
		r.block.WriteString(said + delta.Get("partial_json").Str)
	case "content_block_stop":
		r.end()
	case "message_delta":
		r.count(event.Get("usage"))
		r.reply.Stop, r.whole = stop(event.Get("delta.stop_reason").Str), false
	case "message_stop":
		r.end()
		r.whole = r.reply.Stop != ""
		// After a cut reply it would ask for the rest, which is no whole answer.
		r.reply.Last = r.reply.Stop == models.StopLength
		return r.reply.Last || r.whole && len(r.reply.Calls()) > 0, nil
	}
	return false, nil
}

func (r *reader) begin(block gjson.Result) {
	part := models.Part{Kind: models.Text}
	switch block.Get("type").Str {
	case "text":
	case "thinking":
		part.Kind = models.Reasoning
	case "tool_use":
		part = models.Part{Kind: models.ToolCall, Call: &models.Call{ID: block.Get("id").Str, Name: block.Get("name").Str}}
	default:
		return
	}
	r.reply.Parts, r.open = append(r.reply.Parts, part), true
	r.block.Reset()
	r.block.WriteString(block.Get("text").Str)
}

func (r *reader) end() {
	if !r.open {
		return
	}
	r.open = false
	if part := &r.reply.Parts[len(r.reply.Parts)-1]; part.Call != nil {
		part.Call.Args = cmp.Or(r.block.String(), "{}")
	} else {
		part.Text = r.block.String()
	}
}

// count takes in a usage. Its numbers are totals, and a later one may leave some out.
func (r *reader) count(usage gjson.Result) {
	for name, tokens := range map[string]*int{
		"input_tokens": &r.current.Input, "output_tokens": &r.current.Output,
		"cache_read_input_tokens": &r.current.CacheRead, "cache_creation_input_tokens": &r.current.CacheWrite,
	} {
		*tokens = max(*tokens, int(usage.Get(name).Int()))
	}
	r.reply.Usage = r.earlier.Plus(r.current)
}

// stop returns no Stop for a reply that is not to be used, such as a refusal.
func stop(reason string) models.Stop {
	return map[string]models.Stop{
		"end_turn": models.StopEnd, "stop_sequence": models.StopEnd, "tool_use": models.StopTools,
		"max_tokens": models.StopLength, "model_context_window_exceeded": models.StopLength,
	}[reason]
}
