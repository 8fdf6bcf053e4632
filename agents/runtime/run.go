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
	"gitbaton/agents/tools"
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
		if done, err := c.FinishTurn(ctx); done || err != nil {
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

// ErrBudget marks a run that the agent's timeoutMs, its turn budget or its
// repeating itself ended.
var ErrBudget = errors.New("budget spent")

// A Job is one agent's task, with all that it needs. Its functions are optional.
type Job struct {
	Agent          *agents.Agent // with the step's options applied
	System, Prompt string
	Models         []models.Choice // the first choice, then the fallbacks
	Registry       *models.Registry
	Workspace      *tools.Workspace // what its commands leave running ends with the job
	Tools          []tools.Tool     // all that it is offered

	// SharedPrefix is a start of Prompt that other jobs have too, for the provider to cache once.
	SharedPrefix string

	Runtime    Runtime
	Dir        string                      // where it works
	ProjectDir string                      // what extension paths are relative to
	Ready      func(context.Context) error // returns once Dir holds its files

	// Transcript is the path of the session file. If the file holds a
	// conversation, the job goes on from it and Prompt is not sent.
	Transcript string

	// Check is given each final answer. No feedback accepts it, feedback goes back
	// to the model, and an error ends the job.
	Check func(ctx context.Context, reply models.Message) (feedback string, err error)
	// AnswerTool names the tool whose call is a final answer, as a reply with no calls is.
	AnswerTool string
	// DecisionTool names the tool whose results are decisions, and Changed lists the files
	// that the job has changed so far. A summary of the conversation keeps both whole.
	DecisionTool string
	Changed      func(context.Context) ([]string, error)
	// Steer returns the user's messages that have come since it was last called.
	Steer func() []string
	// Limit is the cost cap. Reaching it ends the job with a *spend.CapError.
	Limit *spend.Limit
	// OnEvent is told of progress, one event at a time.
	OnEvent func(Event)
}

// Notify emits a Notice, with keys masked.
func (j *Job) Notify(format string, args ...any) {
	j.Emit(Event{Kind: Notice, Text: j.Registry.Mask(fmt.Sprintf(format, args...))})
}

// Emit passes an event to OnEvent.
func (j *Job) Emit(event Event) {
	if j.OnEvent != nil {
		j.OnEvent(event)
	}
}

// EventKind says what an Event reports.
type EventKind int

// The kinds of Event.
const (
	Requesting  EventKind = iota // a request to Model starts
	Streaming                    // Text is the latest line of the reply's thinking or text, masked
	ToolStarted                  // Text sums up the call
	SpentUsage                   // Usage is what one request to Model took
	Notice                       // Text tells of a retry, a fallback or a compaction
)

// An Event is a job's progress.
type Event struct {
	Kind        EventKind
	Model, Text string
	Usage       models.Usage
}

// A Result is what a job came to.
type Result struct {
	Answer string       // after an error, the last thing the model said
	Model  string       // the model that last replied, as provider/id
	Usage  models.Usage // spent by this call of Run, not by those it resumes
}
