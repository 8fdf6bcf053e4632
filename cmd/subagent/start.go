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
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/toolcall"
	"gitbaton/cmd/app"
)

// start begins the run that the call describes, or shows its plan.
func (c *call) start(ctx context.Context) (string, error) {
	e, err := c.app.Engine()
	if err != nil {
		return "", err
	}
	c.makeCwdRelative(e.Repo.Dir)
	expression, err := c.args.Work(e.Chains)
	if err != nil {
		return "", err
	}
	request := app.StartRequest{Mode: c.mode(), Warnings: expression.Warnings}
	request.Mode.Background = request.Mode.Background || expression.Background
	// Where the user cannot be shown the plan, the model is.
	request.DryRun = c.supervisor.Defaults.DryRun || c.args.Clarifying() && c.supervisor.Frontend.Clarify == nil
	request.Run, err = c.runRequest(expression)
	if err != nil {
		return "", err
	}
	var output runOutput
	result, err := c.app.Start(ctx, request, c.frontend(&output))
	if result.Plan != nil {
		return c.describePlan(result.Plan), nil
	}
	return c.describeResult(ctx, result, &output, c.args.Locate(err))
}

// mode is how the call and the user want a run to go on.
func (c *call) mode() app.Mode {
	mode := c.supervisor.Defaults.Mode
	mode.Background = mode.Background || c.args.Async
	mode.Timeout = cmp.Or(mode.Timeout, time.Duration(max(c.args.TimeoutMs, 0))*time.Millisecond)
	return mode
}

// makeCwdRelative lets cwd be absolute, as hosts tell their models where they are.
func (c *call) makeCwdRelative(root string) {
	dir, err := filepath.EvalSymlinks(gjson.ParseBytes(c.args.Options["cwd"]).Str)
	if err != nil || !filepath.IsAbs(dir) {
		return
	}
	dir, err = filepath.Rel(root, dir)
	if dir == "." {
		delete(c.args.Options, "cwd")
	} else if err == nil && filepath.IsLocal(dir) {
		c.args.Options["cwd"] = gjson.AppendJSONString(nil, dir)
	}
}

// runRequest fills in from the call what the user has left open.
func (c *call) runRequest(expression *chains.Expression) (request plan.Request, err error) {
	args := c.args
	if expression.Fork {
		args.Context = agents.Fork
	}
	if !slices.Contains([]agents.Context{"", agents.Fork, agents.Fresh}, args.Context) {
		return request, fmt.Errorf(`context must be "fresh" or "fork", not %q`, args.Context)
	}
	if args.Agent != "" && strings.TrimSpace(expression.Task) == "" {
		return request, errors.New("agent needs task: what it is to do")
	}
	request = c.supervisor.Defaults.Run
	request.Chain, request.Task = expression.Chain, expression.Task
	request.From, request.Verify = cmp.Or(request.From, args.From), cmp.Or(request.Verify, args.Verify)
	request.BestOf = cmp.Or(request.BestOf, string(args.BestOf))
	request.Approve = slices.Concat(request.Approve, args.Approve)
	options := &request.Options
	options.Context = cmp.Or(options.Context, args.Context)
	options.Model, options.Thinking = cmp.Or(options.Model, args.Model), cmp.Or(options.Thinking, args.Thinking)
	for _, edit := range args.Edits {
		if edit.Model != "" && options.Model != "" || edit.Thinking != "" && options.Thinking != "" {
			return request, errors.New("edits: the model or thinking that is given for every step would override this one's; give it step by step")
		}
		if err := applyEdit(request.Chain, edit); err != nil {
			return request, err
		}
	}
	if c.supervisor.Conversation != nil && options.Context != agents.Fresh {
		request.Conversation, err = c.supervisor.Conversation()
	}
	return request, err
}

// applyEdit changes one step. No plan is kept between calls: the second one says
// it all again, so it holds after a restart of the host too.
func applyEdit(chain *chains.Chain, edit toolcall.Edit) error {
	var ids []string
	for _, slot := range chain.Slots() {
		ids = append(ids, string(slot.ID))
		if string(slot.ID) != edit.Step && string(slot.ID.Position()) != edit.Step {
			continue
		}
		step := slot.Step
		if step.Sh != "" {
			step.Sh = cmp.Or(edit.Task, step.Sh)
			return nil
		}
		step.Task, step.Model, step.Thinking = cmp.Or(edit.Task, step.Task), cmp.Or(edit.Model, step.Model), cmp.Or(edit.Thinking, step.Thinking)
		if edit.Output == "" {
			return nil
		}
		step.Output = &edit.Output
		return agents.CheckHandoff(edit.Output)
	}
	return fmt.Errorf("edits: the plan has no step %q; it has %s", edit.Step, strings.Join(ids, ", "))
}
