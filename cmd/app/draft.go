package app

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
)

// Draft is a plan that the user can change, step by step in the order of its
// Preview. Each change is planned anew, so the preview shows what will run and
// not what was asked for.
type Draft struct {
	plan   *plan.Plan
	engine *engine.Engine
	replan func(plan.Request) (*plan.Plan, error)
}

func newDraft(ctx context.Context, e *engine.Engine, planned *plan.Plan) *Draft {
	return &Draft{plan: planned, engine: e, replan: func(r plan.Request) (*plan.Plan, error) { return e.Planner.Plan(ctx, r) }}
}

// Preview says what the plan would do as it now stands.
func (d *Draft) Preview() plan.Preview { return d.plan.Preview() }

// change edits a copy of the request, and keeps it if it can be planned.
func (d *Draft) change(edit func(r *plan.Request, steps []plan.PreviewStep)) error {
	copied := *d.plan
	copied.Chain = d.plan.Chain.Clone()
	steps := d.Preview().Steps
	for i, step := range copied.Preview().Steps {
		steps[i].Step = step.Step
	}
	edit(&copied.Request, steps)
	planned, err := d.replan(copied.Request)
	if problems, ok := errors.AsType[source.Problems](err); ok {
		return errors.New(problems[0].Message) // its position is in text that the user no longer sees
	} else if err != nil {
		return err
	}
	d.plan = planned
	return nil
}

// Models names those that a step can be given.
func (d *Draft) Models() (names []string) {
	for _, model := range d.engine.Models.Usable() {
		names = append(names, model.String())
	}
	return names
}

// SetModel gives one step a model.
func (d *Draft) SetModel(at int, name string) error {
	return d.change(func(r *plan.Request, steps []plan.PreviewStep) {
		moveModelIntoSteps(r, steps)
		steps[at].Step.Model = name
	})
}

// SetThinking gives one step a thinking level.
func (d *Draft) SetThinking(at int, level string) error {
	return d.change(func(r *plan.Request, steps []plan.PreviewStep) {
		if strings.Contains(r.Options.Model, ":") { // it may end in a level
			moveModelIntoSteps(r, steps)
		}
		// Like --model, --thinking would beat the step's own.
		for _, step := range steps {
			if r.Options.Thinking != "" && step.Model != "" {
				setThinking(step, r.Options.Thinking)
			}
		}
		r.Options.Thinking = ""
		setThinking(steps[at], level)
	})
}

// moveModelIntoSteps gives each step the --model, which would otherwise beat its own choice.
func moveModelIntoSteps(r *plan.Request, steps []plan.PreviewStep) {
	if r.Options.Model == "" {
		return
	}
	for _, step := range steps {
		if step.Model != "" {
			step.Step.Model = r.Options.Model
		}
	}
	r.Options.Model, r.Options.DefaultModel = "", r.Options.Model
}

// setThinking sets a step's level, and takes off one that its model's name ends in.
func setThinking(step plan.PreviewStep, level string) {
	step.Step.Thinking = level
	if step.Step.Model != "" {
		step.Step.Model = step.Model
	}
}

// SetTask gives one step a task, or a command step its command.
func (d *Draft) SetTask(at int, task string) error {
	if task == "" {
		return errors.New("the task is empty; {previous} stands for the last step's output")
	}
	return d.change(func(r *plan.Request, steps []plan.PreviewStep) {
		step := steps[at].Step
		if step.Sh != "" {
			step.Sh = task
			return
		}
		// In an expression, the first step's task is the run's as well.
		if at == 0 && !r.Chain.Saved && steps[0].Task == r.Task && !slices.Contains(chains.Variables(task), "task") {
			r.Task = task
			if step.Task == "{task}" {
				return
			}
		}
		step.Task = task
	})
}
