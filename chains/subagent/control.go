package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// recentRuns is how many runs status lists.
const recentRuns = 10

func (c *call) runs() *trail.Trail { return trail.Open(c.repo) }

func (c *call) find(ctx context.Context) (*trail.Run, error) {
	return c.runs().Find(ctx, cmp.Or(c.ID, "last"))
}

// open is find, for an action that also needs the definitions and the models.
func (c *call) open(ctx context.Context) (*engine.Engine, *trail.Run, error) {
	e, err := c.engine()
	if err != nil {
		return nil, nil, err
	}
	run, err := c.find(ctx)
	return e, run, err
}

// look says where a run stands now.
func (c *call) look(ctx context.Context, id trail.ID) (string, error) {
	run, summary, err := c.runs().Look(ctx, id)
	if err != nil {
		return "", err
	}
	return c.describeRun(ctx, run, summary)
}

func (c *call) status(ctx context.Context) (string, error) {
	if c.ID == "" && c.Step == "" && !c.Wait {
		return c.listRuns(ctx)
	}
	run, err := c.find(ctx)
	if err == nil && c.Wait {
		err = engine.Wait(ctx, c.runs(), run.ID)
	}
	if err != nil {
		return "", err
	}
	if c.Step == "" {
		return c.look(ctx, run.ID)
	}
	run, step, err := c.pick(ctx, run.ID)
	if err != nil {
		return "", err
	}
	texts, err := run.Texts(step.ID)
	whole := fmt.Sprintf("git baton show %s %s", run.ID, step.ID)
	return fmt.Sprintf("%s: %s\n\n%s", step.ID, step.Status, cut(cmp.Or(texts.Obstacle, texts.Output, step.Doing), longestText, whole)), err
}

// pick finds the step that the call names.
func (c *call) pick(ctx context.Context, id trail.ID) (run *trail.Run, step trail.StepAccount, err error) {
	run, pulse, err := c.runs().Inspect(ctx, string(id))
	if err != nil {
		return nil, step, err
	}
	account, err := run.Account(ctx, pulse)
	if err == nil {
		step, err = account.Pick(c.Step)
	}
	return run, step, err
}

func (c *call) listRuns(ctx context.Context) (string, error) {
	summaries, err := c.runs().Summaries(ctx, recentRuns)
	var text strings.Builder
	for _, run := range summaries {
		fmt.Fprintf(&text, "%s %s: %s\n", run.ID, run.Status, trail.Title(run.Task))
	}
	return cmp.Or(text.String(), "No runs yet."), err
}

func (c *call) stop(ctx context.Context) (string, error) {
	run, err := c.runs().FindOwn(ctx, c.ID)
	if err == nil {
		err = engine.Stop(ctx, c.runs(), run.ID)
	}
	if err != nil {
		return "", err
	}
	return c.look(ctx, run.ID)
}

func (c *call) steer(ctx context.Context) (string, error) {
	if strings.TrimSpace(c.Message) == "" {
		return "", errors.New("steer needs message: what to tell the running agents")
	}
	run, err := c.runs().FindOwn(ctx, c.ID)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Sent to %s, for its next turn.", run.ID), engine.Steer(ctx, c.runs(), run.ID, c.Step, c.Message)
}

func (c *call) reply(ctx context.Context) (string, error) {
	if strings.TrimSpace(c.Message) == "" {
		return "", errors.New("reply needs message: the answer to the step's question")
	}
	return c.resume(ctx)
}

// resume goes on with a run. As in pi-subagents it may bring a message, which
// answers an open question and otherwise steers.
func (c *call) resume(ctx context.Context) (string, error) {
	e, err := c.engine()
	if err != nil {
		return "", err
	}
	run, err := c.runs().FindResumable(ctx, c.ID)
	if err != nil {
		return "", err
	}
	// The budget is not among these: only the user raises it.
	x, err := e.Resume(ctx, run, engine.Amendment{Model: cmp.Or(c.Defaults.Options.Model, c.Model), Thinking: cmp.Or(c.Defaults.Options.Thinking, c.Thinking)})
	if errors.Is(err, trail.ErrRunning) {
		err = fmt.Errorf("%w; steer it, or wait for it with status", err)
	}
	if err != nil {
		return "", err
	}
	if err = c.approve(e.Settings, x.Approvals, "`git baton resume "+string(run.ID)+"`"); err == nil {
		err = c.deliver(x)
	}
	if err != nil {
		x.Release()
		return "", err
	}
	return c.drive(ctx, x, c.Async || c.Background)
}

func (c *call) deliver(x *engine.Execution) error {
	questions, err := engine.Questions(x.Trail)
	switch {
	case err != nil || c.Message == "":
		return err
	case len(questions) > 0 || c.Action == "reply":
		return x.Reply(c.Step, c.Message)
	case x.Trail.Complete():
		return fmt.Errorf("run %s is done and takes no more messages; start a new run", x.Trail.ID)
	case c.Async || c.Background:
		return errors.New("resume it without message, and then steer it")
	}
	x.Tell(c.Message)
	return nil
}
