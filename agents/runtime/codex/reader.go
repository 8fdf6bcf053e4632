package codex

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime/program"
)

// reader builds one reply from the provider's items, which Codex passes on.
type reader struct {
	session *session
	onText  func(string)

	reply program.Reply
	// started is set once the turn has begun. Before that, Codex echoes the history that it was given.
	started bool
	// whole is set if the provider ended the reply after its last item.
	whole bool
}

// read returns once Codex waits for us, or has to be stopped.
func (r *reader) read(ctx context.Context) error {
	for {
		frame, err := r.session.next(ctx)
		if errors.Is(err, program.ErrSilent) {
			// Codex shows nothing of a long call until it is whole, so asking again might never get further.
			r.reply.Stop, r.reply.Last = models.StopTools, true
			return nil
		}
		if err != nil {
			return err
		}
		if done, err := r.take(frame.Get("method").Str, frame.Get("params")); done || err != nil {
			return err
		}
	}
}

func (r *reader) take(method string, params gjson.Result) (done bool, err error) {
	switch method {
	case "turn/started":
		r.started = true
	case "item/agentMessage/delta", "item/reasoning/summaryTextDelta":
		r.onText(params.Get("delta").Str)
	case "rawResponseItem/completed":
		if err := r.session.setup.CheckOffered(params.Get("item.tools.#.tools.#.name|@flatten").Array()); err != nil {
			return false, err
		}
		if r.started && !strings.HasPrefix(params.Get("turnId").Str, "auto-compact") {
			r.add(params.Get("item"))
		}
	case "rawResponse/completed":
		r.count(params.Get("usage"))
		r.whole, r.reply.Stop = true, models.StopEnd
		if len(r.reply.Calls()) > 0 {
			r.reply.Stop, done = models.StopTools, true
		}
		return done, r.session.process.CheckGiven()
	case "error":
		return r.failed(params.Get("error"), params.Get("willRetry").Bool())
	case "turn/completed":
		if failure := params.Get("turn.error"); failure.IsObject() {
			return r.failed(failure, false)
		}
		if !r.whole {
			return false, program.ErrBroken
		}
		return true, nil
	}
	return false, nil
}

func (r *reader) add(item gjson.Result) {
	part, ok := models.ResponsesPart(item)
	if !ok || part.Kind == models.Text && item.Get("role").Str != "assistant" {
		return
	}
	if part.Kind == models.Reasoning {
		part.Signature = "" // it stays with the process that it was signed for
	}
	r.reply.Parts, r.whole = append(r.reply.Parts, part), false
}

func (r *reader) count(usage gjson.Result) {
	tokens := func(name string) int { return int(usage.Get(name).Int()) }
	read, written := tokens("cachedInputTokens"), tokens("cacheWriteInputTokens")
	r.reply.Usage = r.reply.Usage.Plus(models.Usage{
		Input: max(tokens("inputTokens")-read-written, 0), Output: tokens("outputTokens"), CacheRead: read, CacheWrite: written,
	})
}

func (r *reader) failed(failure gjson.Result, willRetry bool) (done bool, err error) {
	setup := r.session.setup
	text, kind := cmp.Or(failure.Get("additionalDetails").Str, failure.Get("message").Str), failure.Get("codexErrorInfo").Str
	switch {
	case strings.Contains(text, "max_output_tokens"):
		r.reply.Stop, r.reply.Last = models.StopLength, true
		return true, nil
	case kind == "usageLimitExceeded" && r.session.onPlan:
		return false, &models.PlanLimitError{Program: setup.Program.Title, Said: text}
	case willRetry && len(r.reply.Parts) > 0:
		return false, program.ErrBroken
	case willRetry:
		setup.Job.Notify("%s: %s; Codex is retrying", setup.Choice.Model, text)
		return false, nil
	case kind == "unauthorized":
		text += "; run `codex login`"
	}
	return false, setup.Failed(text)
}
