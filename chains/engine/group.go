package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// fanOutConcurrency is how many of a fan-out's items run at once by default.
const fanOutConcurrency = 4

func (f *flow) group(ctx context.Context, position chains.Position, group *chains.Group, last bool) error {
	steps := group.Members()
	members := make([]assignment, len(steps))
	for i := range steps {
		members[i] = f.assign(position.In(chains.Declared, i+1), &steps[i])
	}
	_, err := f.parallel(ctx, position, members, group.GroupOptions, last)
	return err
}

func (f *flow) fanOut(ctx context.Context, position chains.Position, fanOut *chains.FanOut, last bool) error {
	items, err := fanOut.Items(cmp.Or(f.outputs[fanOut.From.Output].values...))
	if err != nil {
		return err
	}
	members := make([]assignment, len(items))
	for i := range items {
		members[i] = f.assign(position.In(chains.Declared, i+1), &fanOut.Step)
		members[i].item, members[i].itemName, members[i].source = &items[i], fanOut.Item, fanOut.From.Output
		if prior, _ := f.Trail.Step(members[i].id()); !prior.Finished() {
			f.board.post(Event{Kind: StepQueued, Step: trail.Activity{ID: members[i].id(), Agent: fanOut.Step.Name()}})
		}
	}
	options := fanOut.GroupOptions
	options.Concurrency = cmp.Or(options.Concurrency, fanOutConcurrency)
	outputs, err := f.parallel(ctx, position, members, options, last)
	if err != nil {
		return err
	}
	type collected struct {
		Key    string          `json:"key"`
		Item   json.RawMessage `json:"item"`
		Agent  string          `json:"agent"`
		Output string          `json:"output"`
	}
	list := make([]collected, len(items))
	for i, item := range items {
		list[i] = collected{item.Key, item.Value, fanOut.Step.Name(), outputs[i].text}
	}
	text, err := trail.EncodeJSON(list, "")
	f.name(fanOut.Collect, output{text: string(text), values: []string{string(text)}})
	f.previous.aliases = append(f.previous.aliases, "outputs."+fanOut.Collect)
	return err
}

// parallel runs members side by side and merges them into the run's tip.
func (f *flow) parallel(ctx context.Context, position chains.Position, members []assignment, options chains.GroupOptions, last bool) ([]output, error) {
	done, errs := f.together(ctx, members, options)
	if err := worst(errs); err != nil {
		return nil, err
	}
	joined, _ := f.Trail.Step(position.ID())
	var tree gitops.Hash
	var resolvers []trail.Step
	// The members' checks see the variables that they had, so this comes before
	// their outputs are named.
	if !joined.InTip {
		f.Repo.AwaitPruning()
		group := f.assign(position, nil)
		var err error
		tree, resolvers, err = merge.Members(ctx, f.Trail, group.base.Tree, done, f.resolver(group, options.OnConflict), f.mergeChecker(group, members))
		if err != nil {
			return nil, err
		}
	}
	whole := output{file: f.Trail.ID.StepFile(position.ID(), trail.OutputFile), aliases: []string{"outputs." + options.As}}
	outputs, parts := make([]output, len(members)), make([]chains.Part, len(members))
	for i, member := range members {
		var err error
		if outputs[i], err = f.collect(member.step, done[i]); err != nil {
			return nil, err
		}
		parts[i] = chains.Part{N: i + 1, Agent: done[i].Agent, Text: outputs[i].text}
		whole.values = append(whole.values, outputs[i].values...)
	}
	whole.text = chains.JoinParallel(parts)
	if !joined.InTip {
		joined, err := f.Trail.Commit(f.onTip(trail.Work{
			Step: trail.Step{ID: position.ID(), Status: trail.Done}, Title: fmt.Sprintf("Merge %d parallel steps", len(done)),
			Files: map[string]string{trail.OutputFile: whole.text}, Last: last, After: tree, Merged: slices.Concat(done, resolvers),
		}))
		if err == nil {
			err = f.Trail.Advance(joined)
		}
		if err != nil {
			return nil, err
		}
	}
	f.previous = whole
	f.name(options.As, whole)
	return outputs, nil
}

// together performs assignments at once, and returns how each ended.
func (x *Execution) together(ctx context.Context, members []assignment, options chains.GroupOptions) ([]trail.Step, []error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	steps, errs := make([]trail.Step, len(members)), make([]error, len(members))
	var running errgroup.Group
	running.SetLimit(cmp.Or(options.Concurrency, -1))
	for i, member := range members {
		running.Go(func() error {
			steps[i], errs[i] = x.perform(ctx, member)
			// A member that could not be prepared or committed has no status.
			if options.FailFast && errs[i] != nil && cmp.Or(steps[i].Status, trail.Failed) == trail.Failed {
				cancel(fmt.Errorf("cancelled, since %s failed and the group has failFast", member.id()))
			}
			return nil
		})
	}
	_ = running.Wait() // each member's error is in errs
	return steps, errs
}

// worst picks the error that stands for a group. A member that was cancelled
// before it started has nothing to add to the failure that cancelled it.
func worst(errs []error) error {
	for _, err := range errs {
		if _, recorded := errors.AsType[halted](err); err != nil && !recorded && !errors.Is(err, errNotStarted) {
			return err
		}
	}
	for _, err := range errs {
		if _, recorded := errors.AsType[halted](err); recorded {
			return err
		}
	}
	return cmp.Or(errs...)
}
