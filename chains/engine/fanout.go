package engine

import (
	"cmp"
	"context"
	"encoding/json"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

func (f *flow) fanOut(ctx context.Context, position chains.Position, fanOut *chains.FanOut, last bool) error {
	items, err := fanOut.Items(cmp.Or(f.outputs.Named[fanOut.From.Output].Values...))
	if err != nil {
		return err
	}
	members := make([]step.Spec, len(items))
	for i := range items {
		members[i] = f.spec(position.In(chains.Declared, i+1), &fanOut.Step)
		members[i].Item, members[i].FanOut = &items[i], fanOut
	}
	f.queue(position, members)
	options := fanOut.GroupOptions
	options.Concurrency = itemsAtOnce(f.runner, fanOut)
	parts, err := f.parallel(ctx, position, members, options, last)
	if err != nil {
		return err
	}
	if f.placer != nil {
		f.placer.joined(ctx, position)
	}
	type collected struct {
		Key    string          `json:"key"`
		Item   json.RawMessage `json:"item"`
		Agent  string          `json:"agent"`
		Output string          `json:"output"`
	}
	list := make([]collected, len(parts))
	for i, part := range parts {
		item := items[part.N-1]
		list[i] = collected{item.Key, item.Value, fanOut.Step.Name(), part.Text}
	}
	text, err := trail.EncodeJSON(list, "")
	f.name(fanOut.Collect, step.Output{Text: string(text), Values: []string{string(text)}})
	f.outputs.Previous.Names = append(f.outputs.Previous.Names, fanOut.Collect)
	return err
}

// queue announces the items of a fan-out that are about to run.
func (f *flow) queue(position chains.Position, members []step.Spec) {
	if sample := f.dueSample(position, members); sample != nil {
		members = sample
	}
	for _, member := range due(f.run, members) {
		if prior, _ := f.run.Step(member.ID()); !prior.Finished() && (f.placer == nil || f.placer.expects(member.Position.Last().Number)) {
			f.progress.post(Event{Kind: StepQueued, Step: trail.Activity{ID: member.ID(), Agent: member.Step.Name()}})
		}
	}
}

// itemName says which member a step is, as the user knows it.
func itemName(member step.Spec, ended trail.Step) string {
	if member.Item == nil {
		return ended.Title()
	}
	if member.FanOut.NamesItems() {
		return member.Item.Key
	}
	return cmp.Or(ended.Title(), member.Item.Key)
}

// heading says whose a part of a group's output is.
func heading(member step.Spec, done trail.Step) string {
	if member.Item == nil || member.Item.Path == "" {
		return done.Agent
	}
	return done.Agent + ", " + member.Item.Path
}
