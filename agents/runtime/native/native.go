// Package native is the runtime in which git-baton itself makes the requests.
package native

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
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
	req := models.Request{System: job.System, Messages: messages, CacheKey: c.Transcript.ID, SharedPrefix: job.SharedPrefix, Admit: c.Meter.Reserve}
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

const (
	// Compacting spoils the provider's prompt cache, so it starts late and
	// frees enough to be rare.
	compactAbove, compactTo = 0.8, 0.5
	// keptBytes is the start of an output that survives, as a reminder of it.
	keptBytes = 200
	// worthDropping is well above keptBytes and the note that follows them.
	worthDropping = 500
)

//go:embed compacted.md
var compactedNote string

// makeRoom shrinks messages that nearly fill a context of so many tokens, and reports whether it did.
func makeRoom(meter *runtime.Meter, messages []models.Message, tokens int) bool {
	capacity := float64(tokens) / meter.TokensPerByte()
	size := meter.Size(messages)
	if tokens <= 0 || float64(size) <= compactAbove*capacity {
		return false
	}
	// Output that the model has yet to see is cut only as far as it must be.
	seen := messages
	for len(seen) > 0 && seen[len(seen)-1].Role != models.Assistant {
		seen = seen[:len(seen)-1]
	}
	cut := dropOutput(seen, size-int(compactTo*capacity))
	return dropOutput(messages, meter.Size(messages)-int(compactAbove*capacity)) || cut
}

// dropOutput cuts about excess bytes of tool output in place, oldest first, and
// reports whether it cut any. The session file keeps it all.
func dropOutput(messages []models.Message, excess int) (cut bool) {
	for i, m := range messages {
		if excess <= 0 {
			break
		}
		text := m.Text()
		if m.Role != models.ToolResult || len(text) < worthDropping {
			continue
		}
		kept := strings.ToValidUTF8(text[:max(len(text)-excess-worthDropping, keptBytes)], "")
		kept += "\n" + fmt.Sprintf(strings.TrimSpace(compactedNote), len(text)-len(kept))
		messages[i].Parts = []models.Part{{Kind: models.Text, Text: kept}}
		excess -= len(text) - len(kept)
		cut = true
	}
	return cut
}
