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
	var warnings []string
	warn := func(text string) { warnings = append(warnings, text) }
	state, err := c.app.Status(ctx, app.StatusRequest{Run: c.args.ID, Wait: c.args.Wait, Warn: warn})
	if err != nil {
		return "", err
	}
	if c.args.Step == "" {
		text, err := c.describeRun(ctx, state)
		return text + warningLines(warnings), err
	}
	run, details, err := c.app.Describe(ctx, string(state.Run.ID))
	if err != nil {
		return "", err
	}
	run, step, err := audit.FindStep(ctx, run, details, c.args.Step)
	if err != nil {
		return "", err
	}
	texts, err := audit.Texts(run, step.ID)
	text := cut(cmp.Or(texts.Obstacle, texts.Reason, texts.Output, step.Doing), longestText, fmt.Sprintf("git baton show %s %s", run.ID, step.ID))
	return fmt.Sprintf("%s: %s\n\n%s", step.ID, step.Status, text), err
}

func (c *call) listRuns(ctx context.Context) (string, error) {
	const mostRuns = 10
	summaries, err := c.app.Runs(ctx, mostRuns)
	var text strings.Builder
	for _, run := range summaries {
		fmt.Fprintf(&text, "%s %s: %s\n", run.ID, standing(run), run.Title())
	}
	return cmp.Or(text.String(), "No runs yet."), err
}

func standing(run audit.Summary) string {
	text := string(run.Status)
	if run.Verdict != nil {
		text += ", " + string(*run.Verdict)
	}
	if run.Work != "" {
		text += ", " + string(run.Work)
	}
	return text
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
// answers an open question and otherwise corrects the step that stopped.
func (c *call) resume(ctx context.Context) (string, error) {
	args := c.args
	request := app.ResumeRequest{
		Run: args.ID, Step: args.Step, Message: args.Message, Reply: args.Action == "reply", Mode: c.mode(),
		With: args.With, Amendment: c.amendment(), By: c.speaker(),
	}
	if args.Wait {
		request.Mode.Missing = engine.AwaitShards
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
