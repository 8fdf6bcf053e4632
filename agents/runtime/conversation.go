package runtime

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/tools"
)

//go:embed prompts
var promptFiles embed.FS

// note returns something that the runtime itself tells the model.
var note = agents.Texts(promptFiles)

// maxCut is how many replies in a row may hit the token limit.
const maxCut = 3

// A Conversation is a job under way, as a Runtime sees it.
type Conversation struct {
	Job        *Job
	Transcript *session.Transcript
	Calls      *Calls
	Meter      *Meter

	budget  *budget
	repeats repeats
	empty   int // replies in a row that were empty, or whose call was lost
	cut     int // replies in a row that hit the token limit
}

func newConversation(job *Job, transcript *session.Transcript) *Conversation {
	job.System = job.Registry.Mask(withBudget(job.System, job.Agent))
	job.Prompt, job.SharedPrefix = job.Registry.Mask(job.Prompt), job.Registry.Mask(job.SharedPrefix)
	if tell := job.OnEvent; tell != nil {
		// A reply's latest line is told from a goroutine of its own.
		var telling sync.Mutex
		job.OnEvent = func(event Event) {
			telling.Lock()
			defer telling.Unlock()
			tell(event)
		}
	}
	budget := newBudget(job.Agent)
	return &Conversation{
		Job: job, Transcript: transcript, budget: budget,
		Calls:   &Calls{job: job, transcript: transcript, budget: budget},
		Meter:   &Meter{job: job, transcript: transcript},
		repeats: repeats{seen: map[action]bool{}},
	}
}

// AddReply records a reply of the model's, with its cost, and counts it as a turn.
func (c *Conversation) AddReply(reply models.Message) error {
	c.budget.turns++
	err := c.Transcript.Add(reply)
	return errors.Join(err, c.Meter.count(reply.Provider+"/"+reply.Model, reply.Usage))
}

// WatchReply returns the writer for a reply's thinking and text, whose last line
// it emits until it is closed.
func (c *Conversation) WatchReply() *tools.LastLine {
	return tools.WatchLastLine(c.Job.Registry.Mask, func(line string) { c.Job.Emit(Event{Kind: Streaming, Text: line}) })
}

// FinishTurn answers the calls that the last reply has left open, and ends its turn.
func (c *Conversation) FinishTurn(ctx context.Context) (done bool, err error) {
	if err := c.Calls.answerPending(ctx); err != nil {
		return false, err
	}
	return c.EndTurn(ctx)
}

// EndTurn does all that comes after one turn's tools and before the next
// request. What the model should hear joins the transcript.
func (c *Conversation) EndTurn(ctx context.Context) (done bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	reply, final, err := c.finalAnswer()
	if err != nil {
		return false, err
	}
	// A message that came during the last request outranks its answer, or it
	// would never be heard.
	steered, err := c.steer()
	if err != nil {
		return false, err
	}
	if final && !steered {
		if accepted, err := c.checkAnswer(ctx, reply); accepted || err != nil {
			return accepted, err
		}
	}
	if c.budget.turnsLeft() <= 0 {
		return false, fmt.Errorf("%w: agent %s did not finish in %d turns; narrow the task or raise its turnBudget",
			ErrBudget, c.Job.Agent.Name, c.budget.turns)
	}
	warnings, err := c.checkRepeats()
	if err != nil {
		return false, err
	}
	return false, c.Transcript.Remark(append(warnings, c.budget.warnings()...)...)
}

// finalAnswer returns the last reply, and whether it is an answer to check. One
// that is empty, cut short or lost a call is none, and the model is told so.
func (c *Conversation) finalAnswer() (reply models.Message, final bool, err error) {
	last := c.Transcript.Messages[len(c.Transcript.Messages)-1]
	if last.Role == models.User {
		return reply, false, nil
	}
	reply, _ = c.Transcript.LastTurn()
	c.cut++
	if reply.Stop != models.StopLength {
		c.cut = 0
	}
	if c.cut >= maxCut {
		return reply, false, fmt.Errorf("%d replies in a row hit the model's output token limit; "+
			"ask for less at once, or lower the thinking level", c.cut)
	}
	switch {
	case last.Role == models.ToolResult:
		c.empty = 0
		answers := func(call models.Call) bool { return call.Name == c.Job.AnswerTool }
		return reply, c.Job.AnswerTool != "" && reply.Stop != models.StopLength && slices.ContainsFunc(reply.Calls(), answers), nil
	case reply.Stop == models.StopLength:
		return reply, false, c.Transcript.Remark(note("cut-answer.md", nil))
	case reply.LostCall(c.Calls.names()):
		c.empty++
		if c.empty > 2 {
			return reply, false, fmt.Errorf("%s/%s keeps making tool calls that its server does not deliver as calls; "+
				"check the server's tool-call parser, or choose another model", reply.Provider, reply.Model)
		}
		return reply, false, c.Transcript.Remark(note("lost-call.md", nil))
	case strings.TrimSpace(reply.Answer()) == "": // Registry.Complete retries these itself, but other programs do not
		c.empty++
		if c.empty > 1 {
			return reply, false, fmt.Errorf("%s/%s gave an empty answer twice", reply.Provider, reply.Model)
		}
		return reply, false, c.Transcript.Remark(note("empty.md", nil))
	}
	c.empty = 0
	return reply, true, nil
}

func (c *Conversation) steer() (steered bool, err error) {
	if c.Job.Steer == nil || c.budget.turnsLeft() <= 0 {
		return false, nil
	}
	var texts []string
	for _, text := range c.Job.Steer() {
		texts = append(texts, note("steer.md", text))
	}
	return len(texts) > 0, c.Transcript.Say(texts...)
}

func (c *Conversation) checkAnswer(ctx context.Context, reply models.Message) (accepted bool, err error) {
	if c.Job.Check == nil {
		return true, nil
	}
	feedback, err := c.Job.Check(ctx, reply)
	switch {
	case err == nil && feedback == "":
		return true, nil
	case err == nil:
		return false, c.Transcript.Remark(feedback)
	case ctx.Err() != nil || halts(err):
		return false, err
	}
	// With the verdict in the transcript, a resumed job asks the model again
	// instead of failing on the same answer for ever.
	return false, errors.Join(err, c.Transcript.Remark(note("rejected.md", err.Error())))
}

func (c *Conversation) result() Result {
	result := Result{Model: c.Job.Models[0].String(), Usage: c.Meter.usage}
	for _, m := range c.Transcript.Messages {
		if m.Role != models.Assistant {
			continue
		}
		result.Model = m.Provider + "/" + m.Model
		result.Answer = cmp.Or(m.Answer(), result.Answer)
	}
	result.Answer = c.Job.Registry.Mask(result.Answer)
	return result
}
