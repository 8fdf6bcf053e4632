package pi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/session"
	"gitbaton/agents/tools"
)

// A question is one line from bridge.js, which waits for the response with its ID.
type question struct {
	ID      int              `json:"id"`
	Kind    string           `json:"kind"`
	Call    session.Block    `json:"call"`
	Message *session.Message `json:"message"`
	Usage   *session.Usage   `json:"usage"`
	// Text is a piece of a reply, or Pi's summary of all but the latest KeptReplies.
	Text        string `json:"text"`
	KeptReplies int    `json:"keptReplies"`
}

type response struct {
	ID       int        `json:"id"`
	Text     string     `json:"text,omitempty"`
	IsError  bool       `json:"isError,omitempty"`
	Tools    []toolSpec `json:"tools,omitempty"`
	Dir      string     `json:"dir,omitempty"`
	Provider string     `json:"provider,omitempty"`
	BaseURL  string     `json:"baseUrl,omitempty"`
	Wanted   []string   `json:"wanted,omitempty"`
	WantsAll bool       `json:"wantsAll,omitempty"`

	// Content is a tool's result, and Repaired holds the arguments of each call of a reply.
	Content  []session.Block   `json:"content,omitempty"`
	Repaired []json.RawMessage `json:"repaired,omitempty"`

	Excluded   string `json:"excluded,omitempty"`
	AnswerTool string `json:"answerTool,omitempty"`
	IdleMs     int64  `json:"idleMs,omitempty"`
}

type toolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Concurrent  bool            `json:"concurrent"`
}

// bridge is our end of the pipes to bridge.js. To end the job it leaves a
// question unanswered, so Pi can spend nothing while it is being stopped.
type bridge struct {
	job          *runtime.Job
	conversation *runtime.Conversation
	choice       models.Choice
	from, to     *os.File
	responding   sync.Mutex

	// said follows the reply that is coming, and is nil between replies.
	said *tools.LastLine

	requested bool   // Pi got as far as a request
	failure   string // why its last request failed, if it did
}

// startBridge starts cmd with the pipes as its files 3 and 4.
func startBridge(cmd *exec.Cmd, c *runtime.Conversation, choice models.Choice) (*bridge, error) {
	piIn, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer piIn.Close()
	from, piOut, err := os.Pipe()
	if err != nil {
		to.Close()
		return nil, err
	}
	defer piOut.Close()
	b := &bridge{job: c.Job, conversation: c, choice: choice, from: from, to: to}
	cmd.ExtraFiles = []*os.File{piIn, piOut}
	if err := cmd.Start(); err != nil {
		b.close()
		return nil, err
	}
	return b, nil
}

func (b *bridge) close() {
	b.from.Close()
	b.to.Close()
}

// serve answers questions until the job is done or fails, or Pi has gone.
func (b *bridge) serve(ctx context.Context) (done bool, err error) {
	var running sync.WaitGroup
	defer running.Wait()
	defer b.endReply()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	context.AfterFunc(ctx, func() { b.from.Close() })
	for questions := json.NewDecoder(b.from); ; {
		var q question
		if err := questions.Decode(&q); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
			return false, context.Cause(ctx)
		}
		if q.Kind == "execute" {
			running.Go(func() {
				result, err := b.conversation.Calls.Execute(ctx, q.Call.Call())
				if err != nil {
					end(err)
					return
				}
				b.respond(q, response{Content: session.Blocks(*result), IsError: result.IsError})
			})
			continue
		}
		answer, done, err := b.answer(ctx, q)
		if done || err != nil {
			return done, err
		}
		b.respond(q, answer)
	}
}

func (b *bridge) respond(q question, answer response) {
	b.responding.Lock()
	defer b.responding.Unlock()
	answer.ID = q.ID
	// This fails only when Pi has gone, which the next read reports.
	_ = json.NewEncoder(b.to).Encode(answer)
}

func (b *bridge) answer(ctx context.Context, q question) (answer response, done bool, err error) {
	if q.Kind != "said" {
		b.endReply()
	}
	switch q.Kind {
	case "said":
		if b.said == nil {
			b.said = b.conversation.WatchReply()
		}
		b.said.Add(q.Text)
	case "job":
		answer = b.offer()
	case "request":
		err = b.admit(ctx)
	case "compact":
		b.job.Notify("the context is nearly full; pi is summarising it")
		err = b.admit(ctx)
	case "compacted":
		if err = b.conversation.Meter.AddUsage(b.choice.Model, b.priced(q.Usage.Decode())); err == nil {
			answer.Text, err = b.conversation.Summarise(ctx, q.Text, q.KeptReplies)
		}
	case "stalled":
		err = b.unavailable(fmt.Sprintf("stalled: nothing arrived for %s, keep-alives aside", b.job.Registry.IdleLimit()))
	case "message":
		answer.Repaired, err = b.repaired(q.Message), b.record(q.Message)
	case "call":
		answer.Text, err = b.conversation.Calls.Begin(q.Call.Call())
	case "turn":
		if b.failure != "" {
			break // Pi retries, or exits
		}
		before := len(b.conversation.Transcript.Messages)
		done, err = b.conversation.EndTurn(ctx)
		for _, m := range b.conversation.Transcript.Messages[before:] {
			answer.Text += m.Text() + "\n\n"
		}
	}
	return answer, done, err
}

func (b *bridge) endReply() {
	if b.said != nil {
		b.said.Close()
		b.said = nil
	}
}

// offer gives the folder, our tools, and the names for which extensions may supply one.
func (b *bridge) offer() response {
	agent := b.job.Agent
	answer := response{Dir: b.job.Dir, Wanted: agent.Tools, WantsAll: agent.Unrestricted(), Excluded: agent.ExcludedPattern()}
	answer.Provider, answer.BaseURL = b.choice.Provider, b.job.Registry.MovedURL(b.choice.Model)
	answer.AnswerTool, answer.IdleMs = b.job.AnswerTool, b.job.Registry.IdleLimit().Milliseconds()
	for _, tool := range b.job.Tools {
		answer.Tools = append(answer.Tools, toolSpec{tool.Name, tool.Description, tool.Schema, tool.Concurrent})
	}
	return answer
}

func (b *bridge) admit(ctx context.Context) error {
	if err := b.conversation.Meter.Reserve(ctx); err != nil {
		return err
	}
	b.requested = true
	b.job.Emit(runtime.Event{Kind: runtime.Requesting, Model: b.choice.String()})
	return nil
}

func (b *bridge) record(p *session.Message) error {
	m, ok := p.Decode()
	switch {
	case p.Failed():
		b.failure = cmp.Or(p.ErrorMessage, string(p.StopReason))
		b.job.Notify("%s: %s", b.choice.Model, b.failure)
		return b.conversation.Meter.AddUsage(b.choice.Model, b.priced(m.Usage))
	case !ok:
		return nil
	case m.Role == models.Assistant:
		b.failure, m.Usage = "", b.priced(m.Usage)
		return b.conversation.AddReply(m)
	}
	return b.conversation.Transcript.Add(m)
}

// repaired mends a reply's calls before Pi holds them to their schemas. Null stands for one that is not JSON.
func (b *bridge) repaired(p *session.Message) (all []json.RawMessage) {
	m, _ := p.Decode()
	for _, call := range m.Calls() {
		args := b.conversation.Calls.Arguments(call)
		if !json.Valid(args) {
			args = nil
		}
		all = append(all, args)
	}
	return all
}

// priced tells a cost that is unknown from one that is nothing: Pi gives 0 for both.
func (b *bridge) priced(usage models.Usage) models.Usage {
	usage.Unpriced = usage.Cost == 0 && (b.choice.Price == nil || usage.InputTotal()+usage.Output == 0)
	return usage
}

// unavailable returns the error that has the job try its next model.
func (b *bridge) unavailable(why string) error {
	return fmt.Errorf("%s, through pi: %w: %s", b.choice.Model, models.ErrUnavailable, why)
}
