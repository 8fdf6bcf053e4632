package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/redact"

	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/agents/session"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// delegate runs steps as children, starting from this step's files, and merges
// their work back into its worktree. A child that fails is news for the parent.
func (t *attempt) delegate(ctx context.Context, steps []chains.Step) (string, error) {
	for i := range steps {
		agent, err := t.agentOf(&steps[i])
		if err == nil {
			_, err = t.Cast(&steps[i], agent, t.options)
		}
		if err != nil {
			return "", err
		}
	}
	members, err := t.assignChildren(ctx, steps)
	if err != nil {
		return "", tools.Halt{Err: err}
	}
	var report string
	t.yield(func() { report, err = t.runChildren(ctx, members) })
	return report, err
}

func (t *attempt) assignChildren(ctx context.Context, steps []chains.Step) ([]assignment, error) {
	call, err := t.callName(steps)
	if err != nil {
		return nil, err
	}
	// A call that is made again after a pause or a kill finds its own children.
	var base gitops.Commit
	first, taken := 0, 0
	for _, child := range t.Trail.Children(t.position) {
		if child.ID.Position().Parent() != t.position {
			continue // a resolver, or a child's child
		}
		number := child.ID.Position().Last().Number
		taken = max(taken, number)
		if index, same := strings.CutPrefix(child.Call, call+"."); same && first == 0 {
			offset, _ := strconv.Atoi(index)
			if base, err = t.Repo.ReadCommit(child.Commit.Parents[0]); err != nil {
				return nil, err
			}
			first = number - offset
		}
	}
	if first == 0 {
		first = taken + 1
		if base, err = t.checkpoint(ctx); err != nil {
			return nil, err
		}
	}
	members := make([]assignment, len(steps))
	for i := range steps {
		members[i] = assignment{
			position: t.position.In(chains.Child, first+i), step: &steps[i], base: base,
			depth: depth{level: t.depth.level + 1, limit: t.depth.limit}, parent: t, call: fmt.Sprintf("%s.%d", call, i),
		}
	}
	return members, nil
}

// callName tells this call from every other of the step, the same way each
// time it is made: by its place in the conversation and what it asks.
func (t *attempt) callName(steps []chains.Step) (string, error) {
	messages, err := session.Read(t.Trail.Transcript(t.id()))
	sum := sha256.New()
	fmt.Fprint(sum, len(messages))
	for _, step := range steps {
		fmt.Fprintf(sum, " %q %q", step.Agent, step.Task)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:6]), err
}

func (t *attempt) checkpoint(ctx context.Context) (gitops.Commit, error) {
	if err := t.ready(ctx); err != nil {
		return gitops.Commit{}, err
	}
	// Loading the children's work needs a capture, whether or not the step wrote.
	t.files.loaded, t.files.captured = true, nil
	if err := t.sealDependencies(ctx); err != nil {
		return gitops.Commit{}, err
	}
	captured, err := t.capture(ctx)
	if err != nil {
		return gitops.Commit{}, err
	}
	return t.Trail.Checkpoint(t.work.Step, t.base, captured.Tree)
}

func (t *attempt) runChildren(ctx context.Context, members []assignment) (string, error) {
	steps, errs := t.together(ctx, members, chains.GroupOptions{})
	if ctx.Err() != nil {
		return "", tools.Halt{Err: context.Cause(ctx)}
	}
	parts := make([]chains.Part, len(members))
	for i, step := range steps {
		if step.Status == trail.Paused {
			return "", tools.Halt{Err: pause{"its child " + errs[i].Error()}}
		}
		text, err := t.Trail.StepText(step, trail.OutputFile)
		if errs[i] != nil {
			text = "It failed, and its changes were not merged: " + errs[i].Error()
		} else if err != nil {
			return "", tools.Halt{Err: err}
		}
		parts[i] = chains.Part{N: i + 1, Agent: members[i].step.Agent, Text: t.bounded(text, readsLimit, t.Trail.ID.StepFile(step.ID, trail.OutputFile))}
	}
	report := parts[0].Text
	if len(parts) > 1 {
		report = chains.JoinParallel(parts)
	}
	done := slices.DeleteFunc(steps, func(s trail.Step) bool { return !s.Finished() })
	if len(done) == 0 {
		return "", errors.New(report)
	}
	if err := t.adopt(ctx, members[0], done); err != nil {
		return "", err
	}
	return report, nil
}

// adopt merges children's work into the step's worktree.
func (t *attempt) adopt(ctx context.Context, first assignment, children []trail.Step) error {
	// Children have no checks of their own, and their parent's come after this.
	tree, resolvers, err := merge.Members(ctx, t.Trail, first.base.Tree, children, t.resolver(first, chains.Resolve), nil)
	if failure, ok := errors.AsType[halted](err); ok && failure.step.Status == trail.Failed {
		return fmt.Errorf("the children's changes conflict, so none was merged; give each its own files: %s", failure.step.Error)
	} else if ok && failure.step.Status == trail.Paused {
		err = pause{failure.Error()}
	}
	if err == nil {
		err = t.ready(ctx)
	}
	t.files.loaded = true
	if err == nil {
		err = t.adoptDependencies(ctx, slices.Concat(children, resolvers))
	}
	var now redact.Files
	if err == nil {
		now, err = t.capture(ctx)
	}
	var merged gitops.Merged
	if t.files.captured = nil; err == nil {
		merged, err = merge.IntoParent(ctx, t.Trail, first.base.Tree, now.Tree, tree)
	}
	if !merged.Clean() {
		return fmt.Errorf("this call was made before, and you have changed %s since, so your files stay as they are", list.Brief(merged.Conflicts))
	}
	if err == nil {
		err = t.lease.Load(ctx, merged.Tree)
	}
	if err != nil {
		return tools.Halt{Err: err}
	}
	return nil
}

// conversation returns the step's own conversation, for a child that forks it.
func (t *attempt) conversation() (string, error) {
	messages, err := session.Read(t.Trail.Transcript(t.id()))
	return session.Quote(messages), err
}
