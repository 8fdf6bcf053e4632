package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// start plans the run that the call describes, and begins it.
func (c *call) start(ctx context.Context) (string, error) {
	e, err := c.engine()
	if err != nil {
		return "", err
	}
	c.relativeCwd()
	expression, err := c.expression(e.Chains)
	if err != nil {
		return "", err
	}
	request, err := c.request(expression)
	if err != nil {
		return "", err
	}
	plan, err := e.Plan(ctx, request)
	if err != nil {
		return "", c.locate(err)
	}
	background := c.Async || c.Background || expression.Background
	if c.Review != nil {
		if plan, background, err = c.Review(e, plan, background); err != nil {
			return "", err
		}
	}
	for _, warning := range expression.Warnings {
		plan.Warnings = append(plan.Warnings, warning.Error())
	}
	if c.clarifying() && c.Review == nil || c.DryRun {
		return c.describePlan(plan), nil
	}
	if err := c.approve(e.Settings, plan.Approvals, "`git baton trust`"); err != nil {
		return "", err
	}
	x, err := e.Begin(ctx, plan)
	if err != nil {
		return "", err
	}
	return c.drive(ctx, x, background)
}

// relativeCwd lets cwd be absolute, as hosts tell their models where they are.
func (c *call) relativeCwd() {
	dir, err := filepath.EvalSymlinks(gjson.ParseBytes(c.options["cwd"]).Str)
	if err != nil || !filepath.IsAbs(dir) {
		return
	}
	if dir, err = filepath.Rel(c.repo.Dir, dir); dir == "." {
		delete(c.options, "cwd")
	} else if err == nil && filepath.IsLocal(dir) {
		c.options["cwd"] = gjson.AppendJSONString(nil, dir)
	}
}

func (c *call) request(x *chains.Expression) (request engine.Request, err error) {
	if x.Fork {
		c.Context = agents.Fork
	}
	if !slices.Contains([]agents.Context{"", agents.Fork, agents.Fresh}, c.Context) {
		return request, fmt.Errorf(`context must be "fresh" or "fork", not %q`, c.Context)
	}
	if c.Agent != "" && strings.TrimSpace(x.Task) == "" {
		return request, errors.New("agent needs task: what it is to do")
	}
	request = c.Defaults
	request.Chain, request.Task = x.Chain, x.Task
	request.From, request.Verify = cmp.Or(request.From, c.From), cmp.Or(request.Verify, c.Verify)
	options := &request.Options
	options.Context = cmp.Or(options.Context, c.Context)
	options.Model, options.Thinking = cmp.Or(options.Model, c.Model), cmp.Or(options.Thinking, c.Thinking)
	for _, edit := range c.Edits {
		if edit.Model != "" && options.Model != "" || edit.Thinking != "" && options.Thinking != "" {
			return request, errors.New("edits: the model or thinking that is given for every step would override this one's; give it step by step")
		}
		if err := edit.apply(x.Chain); err != nil {
			return request, err
		}
	}
	if c.Conversation != nil && options.Context != agents.Fresh {
		request.Conversation, err = c.Conversation()
	}
	return request, err
}

// edit changes one step of a plan. The plan is not kept between calls: the
// second one says it all again, so it holds after a restart of the host too.
type edit struct {
	Step     string `json:"step"`
	Task     string `json:"task"`
	Model    string `json:"model"`
	Thinking string `json:"thinking"`
	Output   string `json:"output"`
}

func (e edit) apply(chain *chains.Chain) error {
	var ids []string
	for _, slot := range chain.Slots() {
		if ids = append(ids, string(slot.ID)); string(slot.ID) != e.Step && string(slot.ID.Position()) != e.Step {
			continue
		}
		step := slot.Step
		if step.Sh != "" {
			step.Sh = cmp.Or(e.Task, step.Sh)
			return nil
		}
		step.Task, step.Model, step.Thinking = cmp.Or(e.Task, step.Task), cmp.Or(e.Model, step.Model), cmp.Or(e.Thinking, step.Thinking)
		if e.Output == "" {
			return nil
		}
		step.Output = &e.Output
		return agents.CheckHandoff(e.Output)
	}
	return fmt.Errorf("edits: the plan has no step %q; it has %s", e.Step, strings.Join(ids, ", "))
}

// approve fails unless the user has granted all that is asked. A call is a
// model's word, and never grants anything.
func (c *call) approve(s *settings.Settings, asked []settings.Approval, command string) error {
	if c.Approve != nil && len(asked) > 0 {
		if err := c.Approve(s, asked); err != nil {
			return err
		}
	}
	var pending string
	for _, approval := range asked {
		if !s.Approved(approval) {
			pending += "\n- " + approval.What
		}
	}
	if pending == "" {
		return nil
	}
	return fmt.Errorf("nothing was run: it needs the user's approval to%s\nThat is theirs alone to give, with %s in their own terminal", pending, command)
}

// drive carries a run on, here or in the background, says how it stands, and
// gives it up.
func (c *call) drive(ctx context.Context, x *engine.Execution, background bool) (string, error) {
	c.details.driven = true
	if c.allot != nil {
		c.allot(x, background)
	}
	timeout := cmp.Or(c.Timeout, time.Duration(max(c.TimeoutMs, 0))*time.Millisecond)
	if background {
		if err := x.Detach(ctx, timeout); err != nil {
			return "", err
		}
		text, err := c.look(ctx, x.Trail.ID)
		return text + warningLines(x.Warnings), err
	}
	defer x.Release()
	show, done := func(engine.Event) {}, func() {}
	if c.Watch != nil {
		show, done = c.Watch(x.Trail)
	}
	var warnings []string
	summary, runErr := x.Run(ctx, engine.Host{Timeout: timeout, OnEvent: func(event engine.Event) {
		if show(event); event.Kind == engine.Warning {
			warnings = append(warnings, event.Text)
		}
	}})
	done()
	if summary.ID == "" {
		return "", runErr
	}
	var landing string
	var refused error
	if summary.Status == trail.Done && x.Options().Land {
		// The user asked for this when they started the run.
		landing, refused = c.bring(ctx, x.Trail)
	}
	text, err := c.describeRun(context.WithoutCancel(ctx), x.Trail, summary)
	text += landing + warningLines(warnings)
	if err = errors.Join(runErr, err, refused); err != nil || summary.Status == trail.Failed {
		return "", errors.Join(errors.New(strings.TrimSpace(text)), err)
	}
	return text, nil
}
