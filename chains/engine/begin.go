package engine

import (
	"gitbaton/chains/redact"

	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/agents"
	"gitbaton/agents/session"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// forkFile is the local file that holds the forked conversation, which is never committed.
const forkFile = "fork.md"

// Begin makes the run's first commit. The caller must Release it.
func (e *Engine) Begin(ctx context.Context, plan *Plan) (*Execution, error) {
	if err := e.Planner.CheckApproved(plan.Approvals); err != nil {
		return nil, err
	}
	e.Repo.AwaitPruning()
	checked := plan.Checked
	origin := trail.Origin{Base: plan.Base, Inputs: map[string]string{}}
	for name, text := range plan.Inputs {
		origin.Inputs[name] = e.Models.Mask(text)
	}
	if plan.FromCheckout() {
		work, err := redact.Snapshot(ctx, e.Repo, e.Models.Secrets(), plan.Base)
		if err != nil {
			return nil, err
		}
		origin.Work = work.Tree
		for _, left := range work.Left {
			checked.Warnings = append(checked.Warnings, fmt.Sprintf("agents will not see %s: %s", left.Path, left.Why))
		}
	}
	run, lock, err := e.Runs.Begin(e.record(plan), origin)
	if err != nil {
		return nil, err
	}
	x := e.execution(run, lock, checked, run.Options)
	err = errors.Join(x.saveOptions(), x.saveCommandSecrets(plan))
	if err == nil && len(plan.Conversation) > 0 {
		err = os.WriteFile(filepath.Join(run.Local(), forkFile), []byte(e.Models.Mask(session.Quote(plan.Conversation))), 0o600)
	}
	if err != nil {
		x.Release()
		return nil, err
	}
	return x, nil
}

func (e *Engine) record(plan *Plan) trail.Record {
	record := trail.Record{
		Name: plan.Name(), Task: e.Models.Mask(plan.Task), Branch: plan.Target, Options: plan.Options,
		Chain: plan.Chain.Clone(), Agents: map[string]trail.RecordedAgent{},
	}
	if !plan.Since.IsZero() {
		record.Since = plan.Since.String()
	}
	for step := range record.Chain.Steps() {
		step.Verify = slices.Clone(step.Verify)
		texts := []*string{&step.Task, &step.Sh, &step.Label, &step.Phase}
		for i := range step.Verify {
			texts = append(texts, &step.Verify[i])
		}
		for _, text := range texts {
			*text = e.Models.Mask(*text)
		}
	}
	for name, agent := range plan.Agents {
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
		return e.execution(run, lock, Checked{}, options), nil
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

func (x *Execution) saveOptions() error {
	text, err := json.Marshal(x.options)
	if err != nil {
		return err
	}
	return trail.ReplaceLocal(filepath.Join(x.Trail.Local(), trail.OptionsFile), text)
}

// agentOf returns a step's agent: the run's own, or for a child any that exists.
func (x *Execution) agentOf(step *chains.Step) (*agents.Agent, error) {
	if agent, ok := x.Checked.Agents[step.Agent]; ok {
		return agent, nil
	}
	return x.Engine.Agents.Get(step.Agent)
}
