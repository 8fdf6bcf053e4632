package runtime

import (
	"context"
	"errors"
	"fmt"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/spend"
	"gitbaton/agents/tools"
)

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
