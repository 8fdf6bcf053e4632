package runtime

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"gitbaton/agents/models"
	"gitbaton/agents/session"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
)

// Calls runs the model's calls of the job's tools.
type Calls struct {
	job        *Job
	transcript *session.Transcript
	budget     *budget
}

// answerPending gives each unanswered call of the last reply its result.
// Neighbouring concurrent tools run at once; any other runs alone, in order.
func (c *Calls) answerPending(ctx context.Context) error {
	reply, calls := c.transcript.LastTurn()
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && c.concurrent(calls[0]) && c.concurrent(calls[n]) {
			n++
		}
		if err := c.answerAtOnce(ctx, reply, calls[:n]); err != nil {
			return err
		}
		calls = calls[n:]
	}
	return nil
}

// answerAtOnce records results in the order of the calls. When one call halts
// the job the others still finish, so that their work is kept.
func (c *Calls) answerAtOnce(ctx context.Context, reply models.Message, calls []models.Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var group errgroup.Group
	results := make([]*models.Message, len(calls))
	for i, call := range calls {
		refusal := c.refusal(reply, call)
		if refusal == "" {
			var err error
			if refusal, err = c.Begin(call); err != nil {
				return errors.Join(err, group.Wait())
			}
		}
		if refusal != "" {
			results[i] = toolResult(call, refusal, true)
			continue
		}
		group.Go(func() (err error) {
			results[i], err = c.Execute(ctx, call)
			return err
		})
	}
	ended := group.Wait()
	for _, result := range results {
		if result == nil {
			continue
		}
		if err := c.transcript.Add(*result); err != nil {
			return err
		}
	}
	return ended
}

// refusal says why a call cannot be run, in words for the model, or is empty.
func (c *Calls) refusal(reply models.Message, call models.Call) string {
	_, offered := c.tool(call.Name)
	switch {
	case reply.Stop == models.StopLength:
		return note("cut-call.md", nil)
	case c.transcript.WasStarted(call.ID), !offered && c.job.Runtime.HostsExtensions(): // an extension's tool ended with its program
		return note("interrupted.md", nil)
	case !offered:
		names := c.names()
		return fmt.Sprintf("you have no tool named %q (your tools: %s)%s",
			call.Name, cmp.Or(strings.Join(names, ", "), "none"), source.Hint(call.Name, names))
	}
	if err := json.Unmarshal(session.Arguments(call), new(map[string]json.RawMessage)); err != nil {
		return fmt.Sprintf("the arguments must be one JSON object, but: %v; call %s again", err, call.Name)
	}
	return ""
}

// Begin counts a call against the budget and announces it, or returns a refusal.
func (c *Calls) Begin(call models.Call) (refusal string, err error) {
	if !c.budget.allow(call.Name) && call.Name != c.job.AnswerTool {
		spent := struct {
			Calls int
			Tool  string
		}{c.budget.tools.Hard, call.Name}
		return note("tools-hard.md", spent), nil
	}
	c.job.Emit(Event{Kind: ToolStarted, Text: c.summary(call)})
	if tool, _ := c.tool(call.Name); tool.Repeatable && (tool.OnlyOnce == nil || !tool.OnlyOnce(c.Arguments(call))) {
		return "", nil
	}
	return "", c.transcript.MarkStarted(call.ID)
}

// summary describes a call in one line. It masks first, since a key that the summary has cut is not found.
func (c *Calls) summary(call models.Call) string {
	return tools.Summary(call.Name, c.job.Registry.Mask(string(c.Arguments(call))))
}

// Arguments returns what a call's tool takes its arguments to mean.
func (c *Calls) Arguments(call models.Call) json.RawMessage {
	if tool, _ := c.tool(call.Name); tool.Repair != nil {
		return tool.Repair(session.Arguments(call))
	}
	return session.Arguments(call)
}

// Execute runs a call. An error means that the job ends with it unanswered.
func (c *Calls) Execute(ctx context.Context, call models.Call) (*models.Message, error) {
	tool, ok := c.tool(call.Name)
	if !ok {
		return nil, fmt.Errorf("agent %s has no tool %q", c.job.Agent.Name, call.Name)
	}
	seen := session.Seen(c.transcript.Context())
	exchange := tools.Exchange{Seen: append(seen, session.TextMessage(models.User, c.job.System))}
	text, err := tool.Call(tools.WithExchange(ctx, &exchange), session.Arguments(call))
	switch {
	case err == nil:
		result := toolResult(call, text, false)
		for _, image := range exchange.Images {
			result.Parts = append(result.Parts, models.Part{Kind: models.Picture, Image: &image})
		}
		return result, nil
	case halts(err):
		return nil, errors.Join(err, c.transcript.MarkHalted(call.ID))
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return toolResult(call, strings.TrimSpace(text+"\n"+err.Error()), true), nil
}

func (c *Calls) tool(name string) (tools.Tool, bool) {
	i := slices.IndexFunc(c.job.Tools, func(tool tools.Tool) bool { return tool.Name == name })
	if i < 0 {
		return tools.Tool{}, false
	}
	return c.job.Tools[i], true
}

func (c *Calls) names() (names []string) {
	for _, tool := range c.job.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (c *Calls) concurrent(call models.Call) bool {
	tool, _ := c.tool(call.Name)
	return tool.Concurrent
}

func toolResult(call models.Call, text string, failed bool) *models.Message {
	result := session.TextMessage(models.ToolResult, cmp.Or(text, "(no output)"))
	result.CallID, result.ToolName, result.IsError = call.ID, call.Name, failed
	return &result
}

func halts(err error) bool { return errors.As(err, new(tools.Halt)) }
