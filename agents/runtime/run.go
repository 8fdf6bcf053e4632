package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/spend"
)

// run is the state of one call of Run.
type run struct {
	Job
	log      *transcript
	budget   budget
	window   window
	reserved *reservation
	usage    models.Usage
	empty    int // replies in a row that were empty, or whose call was lost
	cut      int // replies in a row that hit the token limit
}

// Run has the agent work until it gives an answer that Check accepts. The
// Result is filled on error too.
func Run(ctx context.Context, job Job) (Result, error) {
	if len(job.Models) == 0 {
		return Result{}, fmt.Errorf("agent %s has no model", job.Agent.Name)
	}
	if ms := job.Agent.TimeoutMs; ms > 0 {
		limit := time.Duration(ms) * time.Millisecond
		why := fmt.Errorf("%w: agent %s timed out after %s; raise its timeoutMs", ErrBudget, job.Agent.Name, limit)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, limit, why)
		defer cancel()
	}
	log, err := openTranscript(job.Transcript, job.Dir, job.Registry.Mask)
	if err != nil {
		return Result{}, err
	}
	if job.Workspace != nil {
		defer job.Workspace.Quiesce()
	}
	job.System = withBudget(job.System, job.Agent)
	job.System, job.Prompt = job.Registry.Mask(job.System), job.Registry.Mask(job.Prompt)
	r := &run{Job: job, log: log, budget: newBudget(job.Agent)}
	defer r.release(spend.Amount{})
	err = r.loop(ctx)
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		err = context.Cause(ctx)
	}
	if closeErr := log.close(); err == nil {
		err = closeErr
	}
	return r.result(), err
}

// loop decides each move from the transcript alone, so that resuming is the
// same as never having stopped.
func (r *run) loop(ctx context.Context) error {
	if len(r.log.messages) == 0 {
		if err := r.log.say(r.Prompt); err != nil {
			return err
		}
	}
	for {
		if err := r.answerCalls(ctx); err != nil {
			return err
		}
		if done, err := r.betweenTurns(ctx); done || err != nil {
			return err
		}
		if r.Pi {
			return r.withFallbacks(ctx, r.converseThroughPi)
		}
		if err := r.withFallbacks(ctx, r.request); err != nil {
			return err
		}
	}
}

// withFallbacks tries the models in order. One that has failed is not tried
// again in this job.
func (r *run) withFallbacks(ctx context.Context, try func(context.Context, models.Choice) error) error {
	for {
		err := try(ctx, r.Models[0])
		if !errors.Is(err, models.ErrUnavailable) || len(r.Models) == 1 || ctx.Err() != nil {
			return err
		}
		r.Models = r.Models[1:]
		r.notice("%v; falling back to %s", err, r.Models[0].Model)
	}
}

// nextRequest returns the conversation so far, with the tools.
func (r *run) nextRequest() models.Request {
	req := models.Request{System: r.System, Messages: r.log.messages, CacheKey: r.log.id}
	for _, tool := range r.Tools {
		req.Tools = append(req.Tools, tool.ToolSpec)
	}
	return req
}

// request adds the model's next reply to the transcript.
func (r *run) request(ctx context.Context, choice models.Choice) error {
	var unrecorded error
	req := r.nextRequest()
	req.Admit = r.reserve
	req.OnUsage = func(usage models.Usage) { unrecorded = errors.Join(unrecorded, r.charge(usage)) }
	req.OnRetry = func(why error, wait time.Duration) {
		r.notice("%v; retrying in %s", why, wait.Round(100*time.Millisecond))
	}
	if r.window.makeRoom(req, choice.ContextWindow) {
		r.notice("the context is nearly full; old tool output was dropped")
	}
	for {
		r.emit(Event{Kind: Requesting, Model: choice.String()})
		reply, err := r.Registry.Complete(ctx, choice, req)
		if err == nil {
			r.window.measure(req, reply.Usage)
			return errors.Join(unrecorded, r.replied(reply))
		}
		if err := errors.Join(unrecorded, r.wasted(choice.Model, reply.Usage)); err != nil {
			return err
		}
		if !errors.Is(err, models.ErrOverflow) {
			return err
		}
		if !shrink(req, size(req)/2) {
			return fmt.Errorf("%w; no tool output is left to drop, so shorten the task or choose a model with a larger context", err)
		}
		r.notice("the context overflowed; old tool output was dropped")
	}
}

// replied records a reply and counts it as a turn.
func (r *run) replied(reply models.Message) error {
	r.budget.turns++
	err := r.log.add(reply)
	return errors.Join(err, r.spend(reply.Provider+"/"+reply.Model, reply.Usage))
}

// wasted records what was spent on a request that gave no reply.
func (r *run) wasted(model models.Model, usage models.Usage) error {
	if usage.InputTotal()+usage.Output == 0 {
		return nil
	}
	return errors.Join(r.spend(model.String(), usage), r.log.addUsage(model, usage))
}

func (r *run) spend(model string, usage models.Usage) error {
	r.usage = r.usage.Plus(usage)
	r.emit(Event{Kind: SpentUsage, Model: model, Usage: usage})
	if r.Pi {
		return r.charge(usage)
	}
	return nil // each attempt was charged as it ended
}

func (r *run) emit(event Event) {
	if r.OnEvent != nil {
		r.OnEvent(event)
	}
}

func (r *run) notice(format string, args ...any) {
	r.emit(Event{Kind: Notice, Text: r.Registry.Mask(fmt.Sprintf(format, args...))})
}

func (r *run) result() Result {
	result := Result{Model: r.Models[0].String(), Usage: r.usage}
	for _, m := range r.log.messages {
		if m.Role != models.Assistant {
			continue
		}
		result.Model = m.Provider + "/" + m.Model
		if text := m.Answer(); text != "" {
			result.Answer = text
		}
	}
	result.Answer = r.Registry.Mask(result.Answer)
	return result
}
