package runtime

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
)

// A question is one line from bridge.js, which waits for the response with its ID.
type question struct {
	ID      int        `json:"id"`
	Kind    string     `json:"kind"`
	Call    block      `json:"call"`
	Message *piMessage `json:"message"`
	Usage   *piUsage   `json:"usage"`
}

type response struct {
	ID       int      `json:"id"`
	Text     string   `json:"text,omitempty"`
	IsError  bool     `json:"isError,omitempty"`
	Tools    []piTool `json:"tools,omitempty"`
	Dir      string   `json:"dir,omitempty"`
	Provider string   `json:"provider,omitempty"`
	BaseURL  string   `json:"baseUrl,omitempty"`
	Wanted   []string `json:"wanted,omitempty"`
	WantsAll bool     `json:"wantsAll,omitempty"`

	Excluded   string `json:"excluded,omitempty"`
	AnswerTool string `json:"answerTool,omitempty"`
	IdleMs     int64  `json:"idleMs,omitempty"`
}

type piTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	Concurrent  bool            `json:"concurrent"`
}

// bridge is our end of the pipes to bridge.js. To end the job it leaves a
// question unanswered, so Pi can spend nothing while it is being stopped.
type bridge struct {
	*run
	choice     models.Choice
	from, to   *os.File
	responding sync.Mutex

	requested bool   // Pi got as far as a request
	failure   string // why its last request failed, if it did
}

// startBridge starts cmd with the pipes as its files 3 and 4.
func startBridge(cmd *exec.Cmd, r *run, choice models.Choice) (*bridge, error) {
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
	b := &bridge{run: r, choice: choice, from: from, to: to}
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
				result, err := b.execute(ctx, q.Call.call())
				if err != nil {
					end(err)
					return
				}
				b.respond(q, response{Text: result.Text(), IsError: result.IsError})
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
	switch q.Kind {
	case "job":
		answer = b.offer()
	case "request":
		err = b.admit(ctx)
	case "compact":
		b.notice("the context is nearly full; pi is summarising it")
		err = b.admit(ctx)
	case "spent":
		err = b.wasted(b.choice.Model, b.priced(q.Usage.decode()))
	case "stalled":
		err = fmt.Errorf("%s, through pi: %w: stalled: nothing arrived for %s, keep-alives aside", b.choice.Model, models.ErrUnavailable, b.Registry.IdleLimit())
	case "message":
		err = b.record(q.Message)
	case "call":
		answer.Text, err = b.begin(q.Call.call())
	case "turn":
		if b.failure != "" {
			break // Pi retries, or exits
		}
		heard := len(b.log.messages)
		done, err = b.betweenTurns(ctx)
		for _, m := range b.log.messages[heard:] {
			answer.Text += m.Text() + "\n\n"
		}
	}
	return answer, done, err
}

// offer gives the folder, our tools, and the names for which extensions may supply one.
func (b *bridge) offer() response {
	answer := response{Dir: b.Dir, Wanted: b.Agent.Tools, WantsAll: b.Agent.Unrestricted(), Excluded: b.Agent.ExcludedPattern()}
	answer.Provider, answer.BaseURL = b.choice.Provider, b.Registry.MovedURL(b.choice.Model)
	answer.AnswerTool, answer.IdleMs = b.AnswerTool, b.Registry.IdleLimit().Milliseconds()
	for _, tool := range b.Tools {
		answer.Tools = append(answer.Tools, piTool{tool.Name, tool.Description, tool.Schema, tool.Concurrent})
	}
	return answer
}

func (b *bridge) admit(ctx context.Context) error {
	if err := b.reserve(ctx); err != nil {
		return err
	}
	b.requested = true
	b.emit(Event{Kind: Requesting, Model: b.choice.String()})
	return nil
}

func (b *bridge) record(p *piMessage) error {
	m, ok := p.decode()
	switch {
	case p.failed():
		b.failure = cmp.Or(p.ErrorMessage, string(p.StopReason))
		b.notice("%s: %s", b.choice.Model, b.failure)
		return b.wasted(b.choice.Model, b.priced(m.Usage))
	case !ok:
		return nil
	case m.Role == models.Assistant:
		b.failure, m.Usage = "", b.priced(m.Usage)
		return b.replied(m)
	}
	return b.log.add(m)
}

// priced tells a cost that is unknown from one that is nothing: Pi gives 0 for both.
func (b *bridge) priced(usage models.Usage) models.Usage {
	usage.Unpriced = usage.Cost == 0 && (b.choice.Price == nil || usage.InputTotal()+usage.Output == 0)
	return usage
}
