// Package runtime runs one agent in one folder. It holds what is the same on
// every [Runtime]: the transcript, tool calls, budgets, the cost cap, fallback
// models and the check of the answer. The packages below it make the requests.
package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
)

// A Runtime is what talks to the model: git-baton itself, or another program.
type Runtime interface {
	// Name is the runtime as an agent's file names it.
	Name() string
	// Check fails if the agent cannot start, for lack of a program or a file.
	Check(agent *agents.Agent, projectDir string) error
	// HostsExtensions reports whether code other than ours can give the agent
	// tools, and so change files without the Workspace knowing.
	HostsExtensions() bool
	// Advance adds at least one reply of the model to the conversation. It may
	// return after that one, and Run answers its calls. Or it may go on, using
	// c.Calls and c.EndTurn, until the latter says that the job is done.
	// An error that wraps models.ErrUnavailable has Run try the next model.
	Advance(ctx context.Context, c *Conversation, choice models.Choice) (done bool, err error)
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
	transcript, err := session.Open(job.Transcript, job.Dir, job.Registry.Mask)
	if err != nil {
		return Result{}, err
	}
	if job.Workspace != nil {
		defer job.Workspace.Quiesce()
	}
	c := newConversation(&job, transcript)
	defer c.Meter.release(spend.Amount{})
	err = loop(ctx, c)
	if err != nil && ctx.Err() != nil && !errors.Is(err, context.Cause(ctx)) {
		err = context.Cause(ctx)
	}
	return c.result(), cmp.Or(err, transcript.Close())
}

// loop decides each move from the transcript alone, so that resuming is the
// same as never having stopped.
func loop(ctx context.Context, c *Conversation) error {
	if len(c.Transcript.Messages) == 0 {
		if err := c.Transcript.Say(c.Job.Prompt); err != nil {
			return err
		}
	}
	for {
		if err := c.Calls.answerPending(ctx); err != nil {
			return err
		}
		if done, err := c.EndTurn(ctx); done || err != nil {
			return err
		}
		if done, err := advance(ctx, c); done || err != nil {
			return err
		}
	}
}

// advance tries the models in order. One that has failed is not tried again in this job.
func advance(ctx context.Context, c *Conversation) (done bool, err error) {
	job := c.Job
	for {
		done, err := job.Runtime.Advance(ctx, c, job.Models[0])
		if !errors.Is(err, models.ErrUnavailable) || len(job.Models) == 1 || ctx.Err() != nil {
			return done, err
		}
		job.Models = job.Models[1:]
		job.Notify("%v; falling back to %s", err, job.Models[0].Model)
	}
}
