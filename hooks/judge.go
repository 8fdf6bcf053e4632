package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// mostParts bounds how many reviewers' answers the steps after them must take in.
const mostParts = 40

const tooLargeRemedy = "review fewer commits at a time, or list generated files under `ignore` in .pi/baton.toml"

// commandFailure is an sh step that said no. It blocks, and is not remembered:
// the command runs again at the next try.
type commandFailure string

func (c commandFailure) Error() string { return string(c) }

// judge runs the chain on a change, going on from an earlier try if there was
// one. An error comes with what had been found by then.
func (g *Gate) judge(ctx context.Context, r Range, c change, open []Finding) (judged, error) {
	if err := g.limit.Check(); err != nil {
		return judged{}, LimitError{err}
	}
	x, err := g.resume(ctx, r, c)
	if x == nil && err == nil {
		x, err = g.begin(ctx, r, c, open)
	}
	if err != nil {
		return judged{}, SetUpError{err}
	}
	g.ran = true
	defer x.Release()
	verdict := judged{Run: x.Trail.ID, runBase: gitops.ParseHash(x.Trail.Base)}
	if err := save(g.store(), unfinished, g.key(c), verdict.Run); err != nil {
		return verdict, err
	}
	onEvent, done := g.Watch(x.Trail)
	summary, err := x.Run(ctx, engine.Host{OnEvent: onEvent, Limit: g.limit, Timeout: max(time.Until(g.deadline), 1)})
	done()
	if err != nil {
		return verdict, err
	}
	unreadable := g.collect(x.Trail, &verdict)
	if x.Trail.Complete() {
		g.store().forget(unfinished, g.key(c))
		return verdict, unreadable
	}
	err = g.obstacle(x.Trail, summary)
	if _, failed := errors.AsType[commandFailure](err); failed {
		return verdict, err
	}
	return verdict, fmt.Errorf("%w\nThe steps that finished are kept for the next try", err)
}

// resume returns the run that last tried this change, or nil if none can go on.
func (g *Gate) resume(ctx context.Context, r Range, c change) (*engine.Execution, error) {
	id, found := load[trail.ID](g.store(), unfinished, g.key(c))
	if !found || g.NoCache {
		return nil, nil
	}
	run, err := g.Engine.Trail.Reload(ctx, id)
	if err != nil || slices.ContainsFunc(run.Obstacles(), trail.Step.IsCommand) && run.Base != r.tip.Hash.String() {
		// It has been removed, or a command failed on files that may since have been mended.
		return nil, ctx.Err()
	}
	x, err := g.Engine.Resume(ctx, run, g.Amendment)
	if errors.Is(err, trail.ErrRunning) {
		return nil, nil
	}
	return x, err
}

func (g *Gate) begin(ctx context.Context, r Range, c change, open []Finding) (*engine.Execution, error) {
	plan, err := g.plan(ctx, r, c, open)
	if err == nil && g.Approve != nil {
		err = g.Approve(plan.Approvals)
	}
	if err != nil {
		return nil, err
	}
	return g.Engine.Begin(ctx, plan)
}

func (g *Gate) plan(ctx context.Context, r Range, c change, open []Finding) (*engine.Plan, error) {
	unread := make([]string, len(c.unread))
	for i, file := range c.unread {
		unread[i] = file.Path
	}
	request := engine.Request{
		Chain: g.panel.chain, From: r.tip.Hash.String(), Since: r.base.Hash, Options: g.options(),
		Task: prompt("task.md", struct {
			Name, Messages, Policy, Unread string
			Open                           []Finding
		}{r.Name, r.messages(min(8<<10, g.panel.taskLimit/16)), gitops.OneLine(trail.Some(c.policy)), gitops.OneLine(trail.Some(unread)), open}),
	}
	const leastRoom = 1 << 10
	room := g.panel.room(request.Task)
	if room < leastRoom {
		return nil, errors.New("the model's context has no room for the diff; choose a model with a larger one")
	}
	parts := split(c.files, room)
	request.Inputs = map[string]string{"diff": strings.ToValidUTF8(strings.Join(parts, ""), "?"), "branch": r.Name}
	if len(parts) > 1 && g.panel.hasAgents {
		if len(parts) > mostParts {
			return nil, fmt.Errorf("the diff would take %d parts of %d KiB, and the limit is %d; %s", len(parts), room>>10, mostParts, tooLargeRemedy)
		}
		var err error
		if request.Chain, err = g.panel.divided(len(parts)); err != nil {
			return nil, err
		}
		for i, part := range parts {
			request.Inputs[partVariable(i+1)] = strings.ToValidUTF8(part, "?")
		}
	}
	return g.Engine.Plan(ctx, request)
}

// obstacle says why a run is not done.
func (g *Gate) obstacle(run *trail.Run, summary trail.Summary) error {
	for _, step := range run.Obstacles() {
		if step.IsCommand() && step.Status == trail.Failed {
			text, err := run.StepText(step, trail.ErrorFile)
			return cmp.Or[error](err, commandFailure(strings.TrimSpace(text)))
		}
	}
	switch capped := g.limit.Check(); {
	case capped != nil:
		return LimitError{capped}
	case slices.ContainsFunc(run.Obstacles(), engine.OverBudget):
		return LimitError{errors.New(*summary.Error)}
	case summary.Status == trail.Paused && time.Now().After(g.deadline):
		return g.late()
	case summary.Error != nil:
		return errors.New(*summary.Error)
	}
	return fmt.Errorf("the run is %s", summary.Status)
}

// collect reads the findings and the models out of a run's finished steps.
func (g *Gate) collect(run *trail.Run, verdict *judged) error {
	for _, step := range run.Steps() {
		if step.Status != trail.Done || step.Agent == "" || step.IsCommand() {
			continue
		}
		task, err := run.StepText(step, trail.TaskFile)
		if err != nil {
			return err
		}
		if len(strings.TrimSpace(task)) > g.panel.taskLimit {
			return fmt.Errorf("%s was given more than its model can read; %s", step.ID, tooLargeRemedy)
		}
		if !slices.Contains(verdict.Models, step.Model) {
			verdict.Models = append(verdict.Models, step.Model)
		}
	}
	findings, unreadable := run.Findings()
	for _, said := range findings {
		finding, err := g.anchor(said, run.Start.Tree)
		if err != nil {
			return err
		}
		verdict.Findings = append(verdict.Findings, finding)
	}
	return unreadable
}
