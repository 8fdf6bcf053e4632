package step

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/session"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// startable returns the agents that the step may delegate to: those that its
// own allowedAgents and every ancestor's permit.
func (t *attempt) startable() []string {
	return slices.DeleteFunc(t.runner.Agents.Names(), func(name string) bool { return t.forbidding(name) != nil })
}

// forbidding returns the agent whose allowedAgents keeps the step from starting name.
func (t *attempt) forbidding(name string) *agents.Agent {
	for above := t; above != nil; above = above.spec.parent {
		if !above.resolved.Agent.MayStart(name) {
			return above.resolved.Agent
		}
	}
	return nil
}

// delegate runs steps as children, starting from this step's files, and merges
// their work back into its worktree. The agent is told of a child that fails, and goes on.
func (t *attempt) delegate(ctx context.Context, steps []chains.Step) (report string, err error) {
	for _, step := range steps {
		if agent := t.forbidding(step.Agent); agent != nil {
			allowed := cmp.Or(strings.Join(t.startable(), ", "), "none")
			return "", fmt.Errorf("the allowedAgents of %s does not have %q; you may start: %s", agent.Name, step.Agent, allowed)
		}
	}
	if err := t.runner.Planner.CheckGroup(len(steps)); err != nil {
		return "", err
	}
	for i := range steps {
		resolved, err := t.runner.resolve(&steps[i])
		if err != nil {
			return "", err
		}
		steps[i].TakeAnswerForm(resolved.Agent)
	}
	children, err := t.childSpecs(ctx, steps)
	if err != nil {
		return "", tools.Halt{Err: err}
	}
	t.runner.yield(func() { report, err = t.runChildren(ctx, children) })
	return report, err
}

func (t *attempt) childSpecs(ctx context.Context, steps []chains.Step) ([]Spec, error) {
	call, err := t.callName(steps)
	if err != nil {
		return nil, err
	}
	// A call that is made again after a pause or a kill finds its own children.
	var base gitops.Commit
	first, taken := 0, 0
	for _, child := range t.run.Children(t.spec.Position) {
		if child.ID.Position().Parent() != t.spec.Position {
			continue // a resolver, or a child's child
		}
		number := child.ID.Position().Last().Number
		taken = max(taken, number)
		if index, same := strings.CutPrefix(child.Call, call+"."); same && first == 0 {
			offset, _ := strconv.Atoi(index)
			if base, err = t.run.Repo.ReadCommit(child.Commit.Parents[0]); err != nil {
				return nil, err
			}
			first = number - offset
		}
	}
	if first == 0 {
		first = taken + 1
		captured, err := t.files.sealedCapture(ctx)
		if err != nil {
			return nil, err
		}
		if base, err = t.run.Checkpoint(t.work.Step, t.spec.Base, captured); err != nil {
			return nil, fmt.Errorf("commit the files for its children: %w", err)
		}
	}
	children := make([]Spec, len(steps))
	for i := range steps {
		children[i] = Spec{
			Position: t.spec.Position.In(chains.Child, first+i), Step: &steps[i], Base: base,
			Depth: Depth{Level: t.spec.Depth.Level + 1, Limit: t.spec.Depth.Limit}, parent: t, call: fmt.Sprintf("%s.%d", call, i),
		}
	}
	return children, nil
}

// callName tells this call from every other of the step, the same way each
// time it is made: by its place in the conversation and what it asks.
func (t *attempt) callName(steps []chains.Step) (string, error) {
	messages, err := session.History(t.run.Transcript(t.id))
	sum := sha256.New()
	fmt.Fprint(sum, len(messages))
	for _, step := range steps {
		fmt.Fprintf(sum, " %q %q", step.Agent, step.Task)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6]), err
}

// sealedCapture seals, and scans the files whether or not the step wrote, since
// loading the children's work needs a capture.
func (c *checkout) sealedCapture(ctx context.Context) (gitops.Hash, error) {
	if err := c.readyToWrite(ctx); err != nil {
		return gitops.Hash{}, err
	}
	c.captured = nil
	captured, err := c.finalCapture(ctx)
	return captured.Tree, err
}

func (t *attempt) runChildren(ctx context.Context, children []Spec) (string, error) {
	steps, errs := t.runner.RunChildren(ctx, children)
	if ctx.Err() != nil {
		return "", tools.Halt{Err: context.Cause(ctx)}
	}
	parts := make([]chains.Part, len(children))
	for i, step := range steps {
		if step.Status == trail.Paused {
			return "", tools.Halt{Err: Pause("its child " + errs[i].Error())}
		}
		text, err := t.run.StepText(step, trail.OutputFile)
		if errs[i] != nil {
			text = "It failed, and its changes were not merged: " + errs[i].Error()
		} else if err != nil {
			return "", tools.Halt{Err: err}
		}
		parts[i] = chains.Part{N: i + 1, Agent: children[i].Step.Agent, Text: t.spec.shorten(text, readsLimit, t.run.ID.StepFile(step.ID, trail.OutputFile))}
	}
	report := parts[0].Text
	if len(parts) > 1 {
		report = chains.JoinParallel(parts)
	}
	done := slices.DeleteFunc(steps, func(s trail.Step) bool { return !s.Finished() })
	if len(done) == 0 {
		return "", errors.New(report)
	}
	if err := t.mergeChildren(ctx, children[0], done); err != nil {
		return "", err
	}
	return report, nil
}

// mergeChildren merges children's work into the step's worktree. An error that
// is no tools.Halt is for the agent to deal with.
func (t *attempt) mergeChildren(ctx context.Context, first Spec, done []trail.Step) error {
	tree, resolvers, err := t.runner.MergeChildren(ctx, first, done)
	if failure, ok := errors.AsType[Halted](err); ok && failure.Step.Status == trail.Failed {
		return fmt.Errorf("the children's changes conflict, so none was merged; give each its own files: %s", failure.Step.Error)
	} else if ok && failure.Step.Status == trail.Paused {
		err = Pause(failure.Error())
	}
	if err != nil {
		return tools.Halt{Err: err}
	}
	merged, err := t.files.mergeIn(ctx, first.Base.Tree, tree, slices.Concat(done, resolvers))
	if err != nil {
		return tools.Halt{Err: err}
	}
	if !merged.Clean() {
		return fmt.Errorf("this call was made before, and you have changed %s since, so your files stay as they are", list.Brief(merged.Conflicts))
	}
	return nil
}

// mergeIn gives the worktree the dependencies of steps and, unless that
// conflicts, the change from base to tree that they made.
func (c *checkout) mergeIn(ctx context.Context, base, tree gitops.Hash, steps []trail.Step) (merged gitops.Merged, err error) {
	now, err := c.sealedCapture(ctx)
	if err != nil {
		return merged, err
	}
	c.captured = nil
	if err := adoptLayers(c.layers, c.id, steps...); err != nil {
		return merged, err
	}
	merged, err = merge.IntoParent(ctx, c.run, base, now, tree)
	if err != nil || !merged.Clean() {
		return merged, err
	}
	return merged, c.lease.Load(ctx, merged.Tree)
}
