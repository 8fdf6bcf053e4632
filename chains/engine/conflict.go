package engine

import (
	"cmp"
	"context"
	"embed"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

//go:embed prompts/*.md
var promptFiles embed.FS

// prompt fills in the task of a step that the engine adds.
var prompt = agents.Texts(promptFiles)

const resolverAgent = "baton.resolver"

// resolver has the conflicts of a group resolved: by an agent, or else by the user.
type resolver struct {
	runner *step.Runner
	group  step.Spec
	policy chains.OnConflict
}

// resolve is a merge.Resolver.
func (r resolver) resolve(ctx context.Context, conflict merge.Conflict) (trail.Step, error) {
	spec := step.Spec{
		Position: r.group.Position.In(chains.Merging, conflict.Number), Base: r.group.Base, Depth: r.group.Depth,
		Conflict: &conflict, Step: &chains.Step{Agent: resolverAgent, Label: "Resolve " + list.Brief(conflict.Names())},
	}
	if conflict.Clean() {
		spec.Step.Label = "Make the merge pass its checks"
	}
	if done, _ := r.runner.Run.Step(spec.ID()); done.Finished() {
		return done, nil
	}
	if done, given, err := r.runner.TakeFromUser(ctx, spec); given || err != nil {
		return done, err
	}
	problem, task := "conflict in "+list.Brief(conflict.Names())+unmarkedMessages(&conflict), "conflict.md"
	if conflict.Clean() {
		failure, err := conflict.Check(ctx, conflict.Tree)
		if failure == nil {
			return trail.Step{}, err
		}
		problem, task = failure.Error(), "broken.md"
		conflict.Messages = []string{problem}
	}
	if r.policy == chains.Resolve {
		done, err := r.byAgent(ctx, spec, task)
		// Only a failure is the user's to take over.
		if err == nil || ctx.Err() != nil || done.Status == trail.Paused {
			return done, err
		}
		// A parent can divide its children's work anew, but cannot decide for a person.
		if r.group.IsChild() && !step.RefersToUser(done.Error) {
			return done, err
		}
		problem += step.Unsettled + err.Error()
	}
	return trail.Step{}, r.runner.GiveToUser(ctx, spec, problem)
}

// unmarkedMessages returns, a line each, git's words for the first few
// conflicts that markers do not explain.
func unmarkedMessages(conflict *merge.Conflict) (lines string) {
	const most = 5
	messages := slices.DeleteFunc(slices.Clone(conflict.Messages), func(m string) bool { return strings.HasPrefix(m, "CONFLICT (content)") })
	for _, message := range messages[:min(len(messages), most)] {
		lines += "\n" + message
	}
	return lines
}

func (r resolver) byAgent(ctx context.Context, spec step.Spec, task string) (trail.Step, error) {
	type side struct {
		Step chains.StepID
		Task string
	}
	var sides []side
	run, conflict := r.runner.Run, spec.Conflict
	// The members of a wide group have much the same task.
	const mostTasks = 20
	unshown := max(len(conflict.Involved)-mostTasks, 0)
	for _, member := range append(slices.Clip(conflict.Involved[unshown:]), conflict.Member) {
		asked, err := run.StepText(member, trail.TaskFile)
		if err != nil {
			return trail.Step{}, fmt.Errorf("read the task of %s: %w", member.ID, err)
		}
		sides = append(sides, side{member.ID, asked})
		// The members' model is known to work, where there may be no default.
		spec.Step.Model = cmp.Or(member.Model, spec.Step.Model)
	}
	spec.Step.Task = prompt(task, struct {
		Files    string
		Messages []string
		Unshown  int
		Earlier  []side
		Later    side
	}{strings.Join(conflict.Conflicts, ", "), conflict.Messages, unshown, sides[:len(sides)-1], sides[len(sides)-1]})
	unpin, err := run.Pin(trail.Step{ID: spec.ID(), Agent: resolverAgent}, spec.Base, conflict.Tree)
	if err != nil {
		return trail.Step{}, err
	}
	defer unpin()
	return r.runner.Perform(ctx, spec)
}
