package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/settings"
	"gitbaton/chains/plan"
	"gitbaton/chains/redact"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// Begin makes the run's first commit. The caller must Release it.
func (e *Engine) Begin(ctx context.Context, planned *plan.Plan) (*Execution, error) {
	if err := e.Planner.CheckApproved(planned.Approvals); err != nil {
		return nil, err
	}
	e.Repo.AwaitPruning()
	checked := planned.Checked
	origin := trail.Origin{Base: planned.Base, Inputs: map[string]string{}}
	for name, text := range planned.Inputs {
		origin.Inputs[name] = e.Models.Mask(text)
	}
	if planned.FromCheckout() {
		work, err := redact.Snapshot(ctx, e.Repo, e.Models.Secrets(), planned.Base)
		if err != nil {
			return nil, err
		}
		origin.Work = work.Tree
		for _, left := range work.Left {
			checked.Warnings = append(checked.Warnings, fmt.Sprintf("agents will not see %s: %s", left.Path, left.Why))
		}
	}
	run, lock, err := e.Runs.Begin(e.record(planned), origin)
	if err != nil {
		return nil, err
	}
	x := e.execution(run, lock, checked, run.Options)
	if err := errors.Join(x.Accept(), step.SavePrivate(run, e.Models, planned)); err != nil {
		x.Release()
		return nil, err
	}
	return x, nil
}

func (e *Engine) record(planned *plan.Plan) trail.Record {
	record := trail.Record{
		Name: planned.Name(), Task: e.Models.Mask(planned.Task), Branch: planned.Target, Options: planned.Options,
		Chain: planned.Chain.Clone(), Agents: map[string]trail.RecordedAgent{},
	}
	if !planned.Since.IsZero() {
		record.Since = planned.Since.String()
	}
	for declared := range record.Chain.Steps() {
		declared.Verify = slices.Clone(declared.Verify)
		texts := []*string{&declared.Task, &declared.Sh, &declared.Label, &declared.Phase}
		for i := range declared.Verify {
			texts = append(texts, &declared.Verify[i])
		}
		for _, text := range texts {
			*text = e.Models.Mask(*text)
		}
	}
	for name, agent := range planned.Agents {
		recorded := trail.RecordedAgent{Hash: agent.Hash()}
		if !filepath.IsAbs(agent.Source) { // not from the user's own folders
			masked := *agent
			masked.SystemPrompt = e.Models.Mask(agent.SystemPrompt)
			recorded = trail.RecordedAgent{Hash: masked.Hash(), Definition: &masked}
		}
		record.Agents[name] = recorded
	}
	return record
}

// Amendment is what a run may be given anew when it is resumed.
type Amendment struct {
	Model, Thinking string
	MaxCost         float64
}

// Resume takes a run that is not running, to go on with it. The caller must
// grant its Approvals, and Release it.
func (e *Engine) Resume(ctx context.Context, run *trail.Run, amendment Amendment) (x *Execution, err error) {
	lock, err := run.Lock()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			lock.Release()
		}
	}()
	if run, err = e.Runs.Reload(ctx, run.ID); err != nil {
		return nil, err
	}
	var options trail.Options
	saved, err := os.ReadFile(filepath.Join(run.Local(), trail.OptionsFile))
	foreign := err != nil || json.Unmarshal(saved, &options) != nil
	if foreign {
		// Where it lands and what it may spend are for this user to say.
		options = run.Options
		options.Land, options.MaxCost = false, 0
	}
	options.Model, options.Thinking = cmp.Or(amendment.Model, options.Model), cmp.Or(amendment.Thinking, options.Thinking)
	options.MaxCost = cmp.Or(amendment.MaxCost, options.MaxCost)
	if run.Complete() {
		options.Land = false // that was for the process that finished it
		return e.execution(run, lock, plan.Checked{}, options), nil
	}
	checked, err := e.Planner.Check(run.Chain, options, func(name string) (*agents.Agent, error) { return e.recorded(run, name) })
	if err != nil {
		return nil, err
	}
	for name, agent := range checked.Agents {
		if agent.Hash() != run.Agents[name].Hash {
			checked.Warnings = append(checked.Warnings, fmt.Sprintf("your agent %s is not the one that this run started with", name))
		}
	}
	if foreign {
		what := fmt.Sprintf("run the agents and commands of %s, which was made in another clone (commit %s)", run.ID, run.Tip().Hash)
		checked.Approvals = append(checked.Approvals, settings.NewApproval("run", what))
	}
	return e.execution(run, lock, checked, options), nil
}

// recorded returns an agent as the run resolved it. One of the user's own is
// not in the record, and is looked up again.
func (e *Engine) recorded(run *trail.Run, name string) (*agents.Agent, error) {
	agent := run.Agents[name].Definition
	if agent == nil {
		return e.Agents.Get(name)
	}
	// A record can come from a stranger, who may not pose as the user's own file.
	if !filepath.IsLocal(agent.Source) {
		return nil, errors.New("run.json places the agent " + name + " outside the repository")
	}
	return agent, nil
}
