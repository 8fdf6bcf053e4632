package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
)

func (c *call) status(ctx context.Context) (string, error) {
	if c.args.ID == "" && c.args.Step == "" && !c.args.Wait {
		return c.listRuns(ctx)
	}
	state, err := c.app.Status(ctx, app.StatusRequest{Run: c.args.ID, Wait: c.args.Wait})
	if err != nil {
		return "", err
	}
	if c.args.Step == "" {
		return c.describeRun(ctx, state)
	}
	run, details, err := c.app.Describe(ctx, string(state.Run.ID))
	if err != nil {
		return "", err
	}
	step, err := details.Pick(c.args.Step)
	if err != nil {
		return "", err
	}
	texts, err := audit.Texts(run, step.ID)
	text := cut(cmp.Or(texts.Obstacle, texts.Output, step.Doing), longestText, fmt.Sprintf("git baton show %s %s", run.ID, step.ID))
	return fmt.Sprintf("%s: %s\n\n%s", step.ID, step.Status, text), err
}

func (c *call) listRuns(ctx context.Context) (string, error) {
	const mostRuns = 10
	summaries, err := c.app.Runs(ctx, mostRuns)
	var text strings.Builder
	for _, run := range summaries {
		fmt.Fprintf(&text, "%s %s: %s\n", run.ID, run.Status, trail.Title(run.Task))
	}
	return cmp.Or(text.String(), "No runs yet."), err
}

func (c *call) stop(ctx context.Context) (string, error) {
	state, err := c.app.Stop(ctx, c.args.ID)
	if err != nil {
		return "", err
	}
	return c.describeRun(ctx, state)
}

func (c *call) steer(ctx context.Context) (string, error) {
	if strings.TrimSpace(c.args.Message) == "" {
		return "", errors.New("steer needs message: what to tell the running agents")
	}
	id, err := c.app.Steer(ctx, app.SteerRequest{Run: c.args.ID, Step: c.args.Step, Message: c.args.Message})
	return fmt.Sprintf("Sent to %s, for its next turn.", id), err
}

// resume goes on with a run. As in pi-subagents it may bring a message, which
// answers an open question and otherwise steers.
func (c *call) resume(ctx context.Context) (string, error) {
	args, chosen := c.args, c.supervisor.Defaults.Run.Options
	request := app.ResumeRequest{
		Run: args.ID, Step: args.Step, Message: args.Message, Reply: args.Action == "reply", Mode: c.mode(),
		// The cost cap is not among these: only the user raises it.
		Amendment: engine.Amendment{Model: cmp.Or(chosen.Model, args.Model), Thinking: cmp.Or(chosen.Thinking, args.Thinking)},
	}
	if request.Reply && strings.TrimSpace(args.Message) == "" {
		return "", errors.New("reply needs message: the answer to the step's question")
	}
	var output runOutput
	result, err := c.app.Resume(ctx, request, c.frontend(&output))
	if result.Refused != "" && errors.Is(err, trail.ErrRunning) {
		err = fmt.Errorf("%w; steer it, or wait for it with status", err)
	}
	return c.describeResult(ctx, result, &output, err)
}

func (c *call) diff(ctx context.Context) (string, error) {
	e, err := c.app.Engine()
	if err != nil {
		return "", err
	}
	request := app.DiffRequest{Run: c.args.ID}
	if c.args.Step != "" {
		request.Step = &c.args.Step
	}
	diff, err := c.app.Diff(ctx, request)
	if err != nil {
		return "", err
	}
	command := "git baton diff " + string(diff.Run)
	if diff.Step != "" {
		command += " --step " + string(diff.Step)
	}
	var patch strings.Builder
	err = diff.Repo.Patch(ctx, &patch, diff.Before, diff.After)
	return cmp.Or(cut(e.Models.Mask(patch.String()), longestText, command), "No code or memory changed."), err
}

func (c *call) land(ctx context.Context) (string, error) {
	var output runOutput
	request := app.LandRequest{Run: c.args.ID, Message: c.args.Message, Confirm: c.supervisor.Confirm}
	if c.args.Squash {
		request.Squash = new(true)
	}
	id, landed, err := c.app.Land(ctx, request, c.frontend(&output))
	return c.describeLanding(id, landed, output.hooks.String(), err)
}
