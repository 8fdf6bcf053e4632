// Package native is the runtime in which git-baton itself makes the requests.
package native

import (
	"context"
	"errors"
	"fmt"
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
	job, messages := c.Job, c.Transcript.Messages
	req := models.Request{System: job.System, Messages: messages, CacheKey: c.Transcript.ID, Admit: c.Meter.Reserve}
	for _, tool := range job.Tools {
		req.Tools = append(req.Tools, tool.ToolSpec)
	}
	var chargeErr error
	req.OnUsage = func(usage models.Usage) { chargeErr = errors.Join(chargeErr, c.Meter.Charge(usage)) }
	req.OnRetry = func(why error, wait time.Duration) {
		job.Notify("%v; retrying in %s", why, wait.Round(100*time.Millisecond))
	}
	if makeRoom(c.Meter, messages, choice.ContextWindow) {
		job.Notify("the context is nearly full; old tool output was dropped")
	}
	for {
		job.Emit(runtime.Event{Kind: runtime.Requesting, Model: choice.String()})
		reply, err := job.Registry.Complete(ctx, choice, req)
		if err == nil {
			c.Meter.Calibrate(reply.Usage.InputTotal())
			return false, errors.Join(chargeErr, c.AddReply(reply))
		}
		if err := errors.Join(chargeErr, c.Meter.AddUsage(choice.Model, reply.Usage)); err != nil {
			return false, err
		}
		if !errors.Is(err, models.ErrOverflow) {
			return false, err
		}
		if size := c.Meter.Size(messages); !dropOutput(messages, size-size/2) {
			return false, fmt.Errorf("%w; no tool output is left to drop, so shorten the task or choose a model with a larger context", err)
		}
		job.Notify("the context overflowed; old tool output was dropped")
	}
}
