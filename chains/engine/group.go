package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// A joiner is a way to make one result of a group's members.
type joiner interface {
	// perform runs the members, and returns the commits of those that count.
	perform(ctx context.Context, members []step.Spec, options chains.GroupOptions) ([]trail.Step, error)
	// join returns the group's commit, with its Title, After and Merged.
	join(ctx context.Context, group step.Spec, members []step.Spec, done []trail.Step) (trail.Work, error)
}

// A performer returns a member's commit, as [step.Runner.Perform] does.
type performer func(context.Context, step.Spec) (trail.Step, error)

func (f *flow) joiner(options chains.GroupOptions, perform performer) joiner {
	if options.Pick != chains.MergeAll {
		return picker{runner: f.runner, each: perform, who: options.Pick, ask: f.ask}
	}
	merging := merger{f.runner, perform, options.OnConflict}
	if options.OnFailure == chains.SkipMember {
		return skipper{merging}
	}
	return merging
}

// merger is the joiner that merges every member, and checks the result.
type merger struct {
	runner *step.Runner
	each   performer
	policy chains.OnConflict
}

func (m merger) perform(ctx context.Context, members []step.Spec, options chains.GroupOptions) ([]trail.Step, error) {
	done, errs := performAll(ctx, m.runner.Run, m.each, members, options)
	return done, groupError(errs)
}

func (m merger) join(ctx context.Context, group step.Spec, members []step.Spec, done []trail.Step) (trail.Work, error) {
	m.runner.Run.Repo.AwaitPruning()
	resolve, check := resolver{m.runner, group, m.policy}.resolve, mergeChecker(m.runner, group, members)
	check = withEarlierMembers(m.runner.Run, check, members, done)
	tree, resolvers, err := merge.Members(ctx, m.runner.Run, group.Base.Tree, done, resolve, check)
	return trail.Work{Title: fmt.Sprintf("Merge %d parallel steps", len(done)), After: tree, Merged: slices.Concat(done, resolvers)}, err
}

func (f *flow) group(ctx context.Context, position chains.Position, group *chains.Group, last bool) error {
	steps := group.Members()
	members := make([]step.Spec, len(steps))
	for i := range steps {
		members[i] = f.spec(position.In(chains.Declared, i+1), &steps[i])
	}
	_, err := f.parallel(ctx, position, members, group.GroupOptions, last)
	return err
}

// parallel runs members side by side, joins them on the run's tip, and returns the output of each that is kept.
func (f *flow) parallel(ctx context.Context, position chains.Position, members []step.Spec, options chains.GroupOptions, last bool) ([]chains.Part, error) {
	recorded, _ := f.run.Step(position.ID())
	work := trail.Work{Step: recorded}
	// The members' checks see the variables that they had, so this comes before their outputs are named.
	if !recorded.InTip {
		if err := f.sample(ctx, position, members, options); err != nil {
			return nil, err
		}
		perform, err := f.performerOf(ctx, position, members, options)
		if err != nil {
			return nil, err
		}
		joiner := f.joiner(options, perform)
		done, err := joiner.perform(ctx, members, options)
		if err != nil {
			return nil, err
		}
		if work, err = joiner.join(ctx, f.spec(position, nil), members, done); err != nil {
			return nil, err
		}
		work.Merged = slices.Concat(work.Merged, f.unmergedRecords(position))
	}
	parts, err := f.nameMembers(position, members, options.As, work.Pick.Winner)
	if err != nil || recorded.InTip {
		return parts, err
	}
	work.ID, work.Status, work.Last = position.ID(), trail.Done, last
	files := map[string]string{trail.OutputFile: f.outputs.Previous.Text, trail.ReasonFile: work.Pick.Reason}
	maps.Copy(files, work.Files)
	work.Files = files
	return parts, f.commitOnTip(work)
}

// unmergedRecords returns the steps of a group that are no member's work, for its commit
// to take in: the user's say after its sample and since, and what its shards lost.
func (f *flow) unmergedRecords(group chains.Position) []trail.Step {
	approval, _ := f.run.Step(trail.SampleStep(group).ID)
	loss, _ := f.run.Step(lossStep(group))
	steps := append([]trail.Step{approval, loss}, f.run.Instructions(group)...)
	return slices.DeleteFunc(steps, func(s trail.Step) bool { return s.ID == "" || s.InTip })
}

// nameMembers hands on the outputs of a group's members, or only the winner's if it has one.
func (f *flow) nameMembers(position chains.Position, members []step.Spec, as string, winner chains.StepID) (parts []chains.Part, err error) {
	whole := step.Output{File: f.run.ID.StepFile(position.ID(), trail.OutputFile), Names: []string{as}}
	var setAside []string
	for i, member := range members {
		if winner != "" && member.ID() != winner {
			f.name(member.Step.As, step.Output{})
			continue
		}
		done, _ := f.run.Step(member.ID())
		if !done.Finished() {
			setAside = append(setAside, itemName(member, done))
			f.name(member.Step.As, step.Output{})
			continue
		}
		output, err := f.runner.OutputOf(member.Step, done)
		if err != nil {
			return nil, err
		}
		f.name(member.Step.As, output)
		parts = append(parts, chains.Part{N: i + 1, Agent: heading(member, done), Text: output.Text})
		whole.Values, whole.From = append(whole.Values, output.Values...), append(whole.From, output.From...)
	}
	whole.Text = chains.JoinParallel(parts)
	if len(setAside) > 0 {
		whole.Text += "\n\n=== Failed, and not in the result ===\n" + strings.Join(setAside, "\n")
	}
	if winner != "" && len(parts) == 1 {
		whole.Text = parts[0].Text
	}
	f.outputs.Previous = whole
	f.name(as, whole)
	return parts, nil
}
