// Package native is the runtime in which git-baton itself makes the requests.
package native

import (
	"context"
	"errors"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
)

// Runtime talks to the provider through the job's registry.
type Runtime struct{}

// Name is "native".
func (Runtime) Name() string { return "native" }

// Check passes, since nothing has to be installed.
func (Runtime) Check(*agents.Agent, string) error { return nil }

// HostsExtensions is false: the agent has the job's tools alone.
func (Runtime) HostsExtensions() bool { return false }

// Advance adds one reply to the conversation.
func (Runtime) Advance(ctx context.Context, c *runtime.Conversation, choice models.Choice) (done bool, err error) {
	return false, AddReply(ctx, c, choice, c.Job.Registry)
}

// A Client gets a model's reply to a request.
type Client interface {
	Complete(context.Context, models.Choice, models.Request) (models.Message, error)
}

// AddReply has a client add one reply to the conversation, and makes room for it in the context.
func AddReply(ctx context.Context, c *runtime.Conversation, choice models.Choice, client Client) error {
	t := turn{conversation: c, choice: choice, client: client}
	if err := t.makeRoom(ctx); err != nil {
		return err
	}
	for {
		reply, err := t.request(ctx, c.Transcript.Context())
		if err == nil {
			c.Meter.Calibrate(reply.Usage.InputTotal())
			return errors.Join(t.chargeErr, c.AddReply(reply))
		}
		if err := errors.Join(t.chargeErr, c.Meter.AddUsage(choice.Model, reply.Usage)); err != nil {
			return err
		}
		if !errors.Is(err, models.ErrOverflow) {
			return err
		}
		if err := t.shrink(ctx, err); err != nil {
			return err
		}
	}
}

// turn is the requests that it takes to get one reply.
type turn struct {
	conversation *runtime.Conversation
	choice       models.Choice
	client       Client
	// summarised is set once a summary has been asked for, which a turn does at most once.
	summarised bool
	// chargeErr is a failure to record what a request cost.
	chargeErr error
}

// request has the model continue some messages, within the cost cap.
func (t *turn) request(ctx context.Context, messages []models.Message) (models.Message, error) {
	c, job := t.conversation, t.conversation.Job
	req := models.Request{System: job.System, Messages: messages, CacheKey: c.Transcript.ID, SharedPrefix: job.SharedPrefix, Admit: c.Meter.Reserve}
	for _, tool := range job.Tools {
		req.Tools = append(req.Tools, tool.ToolSpec)
	}
	said := c.WatchReply()
	defer said.Close()
	req.OnText = said.Add
	req.OnUsage = func(usage models.Usage) { t.chargeErr = errors.Join(t.chargeErr, c.Meter.Charge(usage)) }
	req.OnRetry = func(why error, wait time.Duration) {
		said.Add("\n")
		job.Notify("%v; retrying in %s", why, wait.Round(100*time.Millisecond))
	}
	job.Emit(runtime.Event{Kind: runtime.Requesting, Model: t.choice.String()})
	return t.client.Complete(ctx, t.choice, req)
}
