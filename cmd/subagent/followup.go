package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains/engine"
	"gitbaton/cmd/app"
)

func (c *call) continueRun(ctx context.Context) (string, error) {
	text := cmp.Or(c.args.Message, c.args.Task)
	return c.followUp(ctx, func(parent string, choices app.FollowUp, front app.Frontend) (app.Result, error) {
		result, err := c.app.Continue(ctx, app.ContinueRequest{Run: parent, Text: text, Agent: cmp.Or(c.args.Step, c.args.Agent), FollowUp: choices}, front)
		if errors.Is(err, app.ErrNoText) {
			err = errors.New("continue needs message: what is to be done now")
		}
		return result, err
	})
}

func (c *call) redo(ctx context.Context) (string, error) {
	return c.followUp(ctx, func(parent string, choices app.FollowUp, front app.Frontend) (app.Result, error) {
		request := app.RedoRequest{Run: parent, Step: cmp.Or(c.args.Step, c.args.Agent), Text: cmp.Or(c.args.Message, c.args.Task), With: c.args.With, FollowUp: choices}
		return c.app.Redo(ctx, request, front)
	})
}

// followUp starts a run on the call's. It is never a way round a cost cap: the
// parent must not have reached its own, and the child's is no higher than a new run's.
func (c *call) followUp(ctx context.Context, start func(parent string, choices app.FollowUp, front app.Frontend) (app.Result, error)) (string, error) {
	e, err := c.app.Engine()
	if err != nil {
		return "", err
	}
	parent, err := e.Runs.FindParent(ctx, c.args.ID)
	if err != nil {
		return "", err
	}
	state, err := c.app.Status(ctx, app.StatusRequest{Run: string(parent.ID)})
	if err != nil {
		return "", err
	}
	if higher := engine.HigherCap(state.Summary); higher != "" {
		return "", fmt.Errorf("run %s has reached its cost cap. Going on is the user's alone to allow, with `git baton resume %s --max-cost %s` in their own terminal",
			parent.ID, parent.ID.Short(), higher)
	}
	defaults := c.supervisor.Defaults.Run
	choices := app.FollowUp{
		Amendment: c.amendment(), Mode: c.mode(), Verify: defaults.Verify, Approve: slices.Concat(defaults.Approve, c.args.Approve), Land: defaults.Options.Land,
		By: c.speaker(),
	}
	var output runOutput
	front := c.frontend(&output)
	allot := front.BeforeRun
	front.BeforeRun = func(x *engine.Execution, background bool) {
		x.LowerCap(e.Cap(defaults.Options))
		if allot != nil {
			allot(x, background)
		}
	}
	result, err := start(string(parent.ID), choices, front)
	return c.describeResult(ctx, result, &output, err)
}

// amendment never holds a cost cap: only the user raises that.
func (c *call) amendment() engine.Amendment {
	chosen := c.supervisor.Defaults.Run.Options
	return engine.Amendment{Model: cmp.Or(chosen.Model, c.args.Model), Thinking: cmp.Or(chosen.Thinking, c.args.Thinking)}
}
