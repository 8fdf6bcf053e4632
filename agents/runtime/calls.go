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
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
)

// answerCalls gives each unanswered call of the last reply its result.
// Neighbouring concurrent tools run at once; any other runs alone, in order.
func (r *run) answerCalls(ctx context.Context) error {
	reply, calls := r.log.lastTurn()
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && r.concurrent(calls[0]) && r.concurrent(calls[n]) {
			n++
		}
		if err := r.answerAtOnce(ctx, reply, calls[:n]); err != nil {
			return err
		}
		calls = calls[n:]
	}
	return nil
}

// answerAtOnce records results in the order of the calls. When one call halts
// the job the others still finish, so that their work is kept.
func (r *run) answerAtOnce(ctx context.Context, reply models.Message, calls []models.Call) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var group errgroup.Group
	results := make([]*models.Message, len(calls))
	for i, call := range calls {
		refusal := r.refusal(reply, call)
		if refusal == "" {
			var err error
			if refusal, err = r.begin(call); err != nil {
				return errors.Join(err, group.Wait())
			}
		}
		if refusal != "" {
			results[i] = toolResult(call, refusal, true)
			continue
		}
		group.Go(func() (err error) {
			results[i], err = r.execute(ctx, call)
			return err
		})
	}
	ended := group.Wait()
	for _, result := range results {
		if result == nil {
			continue
		}
		if err := r.log.add(*result); err != nil {
			return err
		}
	}
	return ended
}

// refusal says why a call cannot be run, in words for the model, or is empty.
func (r *run) refusal(reply models.Message, call models.Call) string {
	_, offered := r.tool(call.Name)
	switch {
	case reply.Stop == models.StopLength:
		return noteCutCall.text()
	case r.log.wasStarted(call.ID), !offered && r.Pi: // only a live Pi can run an extension's tool
		return noteInterrupted.text()
	case !offered:
		names := r.toolNames()
		return fmt.Sprintf("you have no tool named %q (your tools: %s)%s",
			call.Name, cmp.Or(strings.Join(names, ", "), "none"), source.Hint(call.Name, names))
	}
	if err := json.Unmarshal(arguments(call), new(map[string]json.RawMessage)); err != nil {
		return fmt.Sprintf("the arguments must be one JSON object, but: %v; call %s again", err, call.Name)
	}
	return ""
}

// begin counts a call against the budget and announces it, or returns a refusal.
func (r *run) begin(call models.Call) (refusal string, err error) {
	if !r.budget.allow(call.Name) {
		return noteToolsHard.text(r.budget.tools.Hard, call.Name), nil
	}
	r.emit(Event{Kind: ToolStarted, Text: r.summary(call)})
	if tool, _ := r.tool(call.Name); tool.Repeatable {
		return "", nil
	}
	return "", r.log.markCall(markStarted, call.ID)
}

// summary masks first: a key that the summary has cut in two is not found.
func (r *run) summary(call models.Call) string {
	return tools.Summary(call.Name, r.Registry.Mask(call.Args))
}

// execute runs a call. An error means that the job ends with it unanswered.
func (r *run) execute(ctx context.Context, call models.Call) (*models.Message, error) {
	tool, ok := r.tool(call.Name)
	if !ok {
		return nil, fmt.Errorf("agent %s has no tool %q", r.Agent.Name, call.Name)
	}
	text, err := tool.Call(ctx, arguments(call))
	switch {
	case err == nil:
		return toolResult(call, text, false), nil
	case halts(err):
		return nil, errors.Join(err, r.log.markCall(markHalted, call.ID))
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return toolResult(call, strings.TrimSpace(text+"\n"+err.Error()), true), nil
}

func (r *run) tool(name string) (tools.Tool, bool) {
	i := slices.IndexFunc(r.Tools, func(tool tools.Tool) bool { return tool.Name == name })
	if i < 0 {
		return tools.Tool{}, false
	}
	return r.Tools[i], true
}

func (r *run) toolNames() (names []string) {
	for _, tool := range r.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (r *run) concurrent(call models.Call) bool {
	tool, _ := r.tool(call.Name)
	return tool.Concurrent
}

// arguments allows for models that send nothing for a call with no arguments.
func arguments(call models.Call) json.RawMessage {
	return json.RawMessage(cmp.Or(strings.TrimSpace(call.Args), "{}"))
}

func toolResult(call models.Call, text string, failed bool) *models.Message {
	result := textMessage(models.ToolResult, cmp.Or(text, "(no output)"))
	result.CallID, result.ToolName, result.IsError = call.ID, call.Name, failed
	return &result
}

func textMessage(role models.Role, text string) models.Message {
	return models.Message{Role: role, Parts: []models.Part{{Kind: models.Text, Text: text}}}
}
