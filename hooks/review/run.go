package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/settings"
	"gitbaton/agents/spend"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
	"gitbaton/hooks/review/ranges"
)

// mostParts bounds how many reviewers' answers the steps after them must take in.
const mostParts = 40

// commandFailure is an sh step that said no. It blocks, and is not remembered:
// the command runs again at the next try.
type commandFailure string

func (c commandFailure) Error() string { return string(c) }

// costLimit returns the cap for all of a gate's runs. A maxCost above 0 replaces the one in the settings.
func costLimit(s *settings.Settings, hook string, maxCost float64) *spend.Limit {
	if maxCost > 0 {
		return spend.NewLimit(maxCost, func(higher string) string { return "run it again to go on, or give --max-cost " + higher })
	}
	set := s.HookCap(hook)
	return spend.NewLimit(set.Dollars, func(string) string {
		return fmt.Sprintf("run it again to go on for another $%s, or raise %s in %s", spend.Format(set.Dollars), set.Key, set.File)
	})
}

// run has the chain review the rest of a range, going on from an earlier try if
// there was one. An error comes with what had been found by then.
func (g *Gate) run(ctx context.Context, known remembered) (result, error) {
	if err := g.limit.Check(); err != nil {
		return result{}, Failure{Reason: err.Error(), Limit: true}
	}
	key := g.key(known.restChange)
	x, err := g.resume(ctx, key, known.rest)
	if x == nil && err == nil {
		x, err = g.begin(ctx, known)
	}
	if _, refused := errors.AsType[Failure](err); refused {
		return result{}, err
	} else if err != nil {
		return result{}, Failure{Reason: err.Error(), SetUp: true}
	}
	g.ran = true
	verdict := result{Run: x.Trail.ID, Unchecked: known.restChange.Unchecked, runBase: gitops.ParseHash(x.Trail.Base)}
	if err := unfinished.Put(g.repo, key, verdict.Run); err != nil {
		x.Release()
		return verdict, err
	}
	summary, err := g.host.Drive(ctx, x, g.limit, max(time.Until(g.deadline), 1))
	if err != nil {
		return verdict, err
	}
	unreadable := g.collect(x.Trail, &verdict)
	if x.Trail.Complete() {
		unfinished.Delete(g.repo, key)
		return verdict, unreadable
	}
	err = g.whyUnfinished(x.Trail, summary)
	if _, failed := errors.AsType[commandFailure](err); failed {
		return verdict, err
	}
	return verdict, fmt.Errorf("%w\nThe steps that finished are kept for the next try", err)
}

// resume returns the run that last tried this change, or nil if none can go on.
func (g *Gate) resume(ctx context.Context, key string, r ranges.Range) (*engine.Execution, error) {
	id, found := unfinished.Get(g.repo, key)
	if !found || g.options.NoCache {
		return nil, nil
	}
	run, err := g.engine.Runs.Reload(ctx, id)
	if err != nil || slices.ContainsFunc(run.Unfinished(), trail.Step.IsCommand) && run.Base != r.Tip.Hash.String() {
		// It has been removed, or a command failed on files that may since have been mended.
		return nil, ctx.Err()
	}
	asked := g.options.Run
	x, err := g.engine.Resume(ctx, run, engine.Amendment{Model: asked.Model, Thinking: asked.Thinking, MaxCost: asked.MaxCost})
	if errors.Is(err, trail.ErrRunning) {
		return nil, nil
	}
	return x, err
}

func (g *Gate) begin(ctx context.Context, known remembered) (*engine.Execution, error) {
	open, err := g.stillOpen(known)
	if err != nil {
		return nil, err
	}
	planned, err := g.plan(ctx, known.rest, known.restChange, open)
	if err != nil {
		return nil, err
	}
	if err := g.checkCost(planned, known.restChange); err != nil {
		return nil, err
	}
	return g.host.Begin(ctx, planned)
}

// plan returns the run that reviews a change, and reminds its reviewers of the open findings.
func (g *Gate) plan(ctx context.Context, r ranges.Range, c diff.Change, open []Finding) (*plan.Plan, error) {
	task, reminder := g.task(r, c), ""
	if len(open) > 0 {
		reminder = "\n\n" + prompt("open.md", open)
	}
	if !g.chain.builtin {
		task, reminder = task+reminder, ""
	}
	request := plan.Request{
		Chain: g.chain.chain, Task: task, From: r.Tip.Hash.String(), Since: r.Base.Hash, Options: g.options.Run,
		Inputs: map[string]string{"diff": c.Unified(), "branch": r.Name},
	}
	if !g.chain.hasAgents {
		addRegeneration(&request, g.policy.Generate, c)
		return g.engine.Planner.Plan(ctx, request)
	}
	const leastRoom = 1 << 10
	room := g.chain.room(task + reminder)
	if room < leastRoom {
		return nil, errors.New("the model's context has no room for the diff; choose a model with a larger one")
	}
	parts := c.Parts(room)
	if len(parts) > mostParts {
		return nil, fmt.Errorf("the diff would take %d parts of %d KiB, and the limit is %d; most of it is %s; %s",
			len(parts), room>>10, mostParts, c.Largest(), diff.TooLargeRemedy)
	}
	var err error
	if request.Chain, err = g.chain.forChange(g.policy, c, len(parts)); err != nil {
		return nil, err
	}
	for i, part := range parts {
		request.Inputs[partVariable(i+1)] = part
	}
	addCheckInputs(request.Inputs, g.policy.Checks, c)
	addRegeneration(&request, g.policy.Generate, c)
	remindFirstReviewer(&request, reminder)
	planned, err := g.engine.Planner.Plan(ctx, request)
	if err != nil {
		return nil, err
	}
	// Only a dry run gets as far as showing this.
	if err := g.checkCost(planned, c); err != nil {
		planned.Warnings = append(planned.Warnings, err.Error())
	}
	return planned, nil
}

// whyUnfinished says why a run is not done.
func (g *Gate) whyUnfinished(run *trail.Run, summary audit.Summary) error {
	for _, step := range run.Unfinished() {
		if step.IsCommand() && step.Status == trail.Failed {
			text, err := run.StepText(step, trail.ErrorFile)
			return cmp.Or[error](err, commandFailure(strings.TrimSpace(text)))
		}
	}
	switch capped := g.limit.Check(); {
	case capped != nil:
		return Failure{Reason: capped.Error(), Limit: true}
	case slices.ContainsFunc(run.Unfinished(), engine.OverBudget):
		return Failure{Reason: *summary.Error, Limit: true}
	case summary.Status == trail.Paused && time.Now().After(g.deadline):
		return g.deadlineError()
	case summary.Error != nil:
		return errors.New(*summary.Error)
	}
	return fmt.Errorf("the run is %s", summary.Status)
}

// collect reads the findings and the models out of a run's finished steps.
func (g *Gate) collect(run *trail.Run, verdict *result) error {
	for _, step := range run.Steps() {
		if step.Status != trail.Done || step.Agent == "" || step.IsCommand() {
			continue
		}
		task, err := run.StepText(step, trail.TaskFile)
		if err != nil {
			return err
		}
		if len(strings.TrimSpace(task)) > g.chain.taskLimit {
			return fmt.Errorf("%s was given more than its model can read; %s", step.ID, diff.TooLargeRemedy)
		}
		verdict.Models = list.Distinct(append(verdict.Models, step.Model))
	}
	if err := g.warnOfChecks(run); err != nil {
		return err
	}
	code, err := findings.CodeOf(run, g.engine.Models.Mask)
	if err != nil {
		return err
	}
	answer, unreadable := findings.ReadAnswer(run)
	verdict.Dropped = answer.Dropped
	for _, said := range answer.Findings {
		// A command's findings are not yet located. One that has no place counts all the same.
		said, _, err := code.Locate(said)
		if err != nil {
			return err
		}
		finding, err := g.anchor(said, run.Start.Tree)
		if err != nil {
			return err
		}
		verdict.Findings = append(verdict.Findings, finding)
	}
	return unreadable
}
