package engine

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// sample runs a fan-out's sample and pauses, unless the user has let it go on.
func (f *flow) sample(ctx context.Context, position chains.Position, members []step.Spec, options chains.GroupOptions) error {
	sample := f.dueSample(position, members)
	if sample == nil {
		return nil
	}
	if _, err := f.joiner(options, f.runner.Perform).perform(ctx, sample, options); err != nil {
		return err
	}
	report, err := f.describeSample(ctx, position, sample, len(members))
	if err != nil {
		return fmt.Errorf("describe the sample: %w", err)
	}
	text, err := trail.EncodeJSON(report, "  ")
	if err != nil {
		return err
	}
	pause := trail.Step{ID: position.In(chains.Sampled, 1).ID(), Status: trail.Paused, Error: projection(report)}
	files := map[string]string{trail.ErrorFile: pause.Error, trail.SampleFile: string(text)}
	if err := f.commitOnTip(trail.Work{Step: pause, Title: "Pause after the sample", Files: files}); err != nil {
		return err
	}
	return step.Halted{Step: pause}
}

// describeSample reads what the members of a sample did, and projects their cost onto all items.
func (f *flow) describeSample(ctx context.Context, position chains.Position, members []step.Spec, items int) (trail.Sample, error) {
	sample := trail.Sample{Entry: position, Items: items, Cap: f.cap}
	var used models.Usage
	for _, member := range members {
		ended, _ := f.run.Step(member.ID())
		item, err := f.describeItem(ctx, member, ended)
		if err != nil {
			return sample, err
		}
		sample.Steps = append(sample.Steps, item)
		for _, spender := range append(f.run.Children(member.Position), ended) {
			used = used.Plus(spender.Usage)
		}
	}
	others := float64(items-len(members)) / float64(len(members))
	sample.ProjectedTokens = int(float64(used.InputTotal()+used.Output) * others)
	if !used.Unpriced && !used.Plan {
		sample.Cost, sample.Projected = &used.Cost, new(Spent(f.run).Total()+used.Cost*others)
	}
	return sample, nil
}

func (f *flow) describeItem(ctx context.Context, member step.Spec, ended trail.Step) (item trail.SampledItem, err error) {
	const longestPatch = 16 << 10
	item = trail.SampledItem{Step: ended.ID, Item: itemName(member, ended), Status: ended.Status, Error: ended.Error}
	answer, err := f.run.StepText(ended, trail.OutputFile)
	if err != nil {
		return item, err
	}
	item.Answer = trail.Brief(answer, trail.LongestTrailer)
	code, err := merge.WithNotesOf(f.run, ended.Commit.Tree, member.Base.Tree)
	if err != nil {
		return item, err
	}
	var patch strings.Builder
	err = f.run.Repo.Patch(ctx, &patch, member.Base.Tree, code)
	item.Patch = f.runner.Models.Mask(patch.String())
	if len(item.Patch) > longestPatch {
		item.Patch = strings.ToValidUTF8(item.Patch[:longestPatch], "") + "\n…\n"
	}
	return item, err
}

// projection says what a sample cost, and what that means for the rest.
func projection(s trail.Sample) string {
	done := fmt.Sprintf("the sample, %d of %d items,", len(s.Steps), s.Items)
	if s.Projected == nil {
		return fmt.Sprintf("%s has no known price; at its rate the others take about %s tokens", done, humanize.Comma(int64(s.ProjectedTokens)))
	}
	side := "within"
	if s.OverCap() {
		side = "over"
	}
	return fmt.Sprintf("%s cost %s; at that rate the run comes to about %s, %s its cap of %s", done, dollars(*s.Cost), dollars(*s.Projected), side, dollars(s.Cap))
}

// dollars has enough digits that a small cost is not zero.
func dollars(amount float64) string {
	if amount > 0 && amount < 0.1 {
		return fmt.Sprintf("$%.4f", amount)
	}
	return fmt.Sprintf("$%.2f", amount)
}

// dueSample returns the members that run before the pause, or nil if no pause is to come.
func (f *flow) dueSample(position chains.Position, members []step.Spec) (sample []step.Spec) {
	if len(members) == 0 || members[0].FanOut == nil {
		return nil
	}
	size := members[0].FanOut.Sample
	_, approved := f.run.Step(trail.SampleStep(position).ID)
	if approved || size >= len(members) || f.run.Retries(position) {
		return nil
	}
	// The middle one of each of so many stretches: neighbours in a list tend to be alike.
	for i := range size {
		sample = append(sample, members[(2*i+1)*len(members)/(2*size)])
	}
	return sample
}

// GoOnAfterSample puts on the record that the user lets a resumed run do the
// rest of a fan-out, whose agents are told text. The commit stays off the tip
// until the merge, so that all the items start from the same one.
func (x *Execution) GoOnAfterSample(sample *trail.Sample, text string) error {
	if err := x.engine.Planner.CheckApproved(x.Approvals); err != nil {
		return err
	}
	run, tip := x.Trail, x.Trail.Tip()
	work := trail.Work{
		Step: trail.SampleStep(sample.Entry), Title: "Go on after the sample", Parents: []gitops.Hash{tip.Hash}, Before: tip.Tree,
		Files: map[string]string{trail.OutputFile: x.engine.Models.Mask(strings.TrimSpace(text))},
	}
	run.Repo.AwaitPruning()
	approval, err := run.Commit(work)
	if err != nil {
		return err
	}
	return run.Keep(approval)
}
