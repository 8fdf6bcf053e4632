package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
)

// needsApproval reports whether the run pauses after an entry. Within a loop, each step sees to its own.
func needsApproval(position chains.Position, entry *chains.Entry) bool {
	return entry.Loop == nil && slices.ContainsFunc(entry.Slots(position), func(slot chains.Slot) bool { return slot.Step.Approve })
}

// hearUser takes in the handoffs that the user replaced after an entry, or
// pauses the run if the entry has run and lacks their approval.
func (f *flow) hearUser(ctx context.Context, position chains.Position, entry *chains.Entry, ran bool) error {
	said := f.run.UserSteps(position)
	if ran && len(said) == 0 && needsApproval(position, entry) && !f.run.Inherits(position) {
		return f.recordError(ctx, f.run.NextUserPosition(position), step.Pause(string(trail.StepOf(f.run.Tip()).ID)+" waits for your approval"))
	}
	for _, user := range said {
		for _, handoff := range user.Wrote {
			if err := f.replace(user, handoff); err != nil {
				return fmt.Errorf("read the user's %s: %w", handoff.Name, err)
			}
		}
	}
	return nil
}

// replace gives later steps the user's handoff wherever they would have had the agent's.
func (f *flow) replace(user trail.Step, handoff trail.Handoff) error {
	before, err := f.run.Repo.ReadCommit(user.Commit.Parents[0])
	if err != nil {
		return err
	}
	old, err := f.run.Repo.ReadFile(before.Tree, path.Join(trail.RunOf(before).Dir(), handoff.Name))
	if err != nil {
		return err
	}
	text, err := f.run.Repo.ReadBlob(handoff.Blob)
	f.outputs.Replace(strings.TrimSuffix(string(old), "\n"), strings.TrimSuffix(string(text), "\n"), path.Join(f.run.ID.Dir(), handoff.Name), user)
	return err
}

// takenMember returns the member that the user took from an inherited group, which so has no commit of its own.
func (f *flow) takenMember(group chains.Position) (trail.Step, bool) {
	if _, joined := f.run.Step(group.ID()); joined || !f.run.Inherits(group) || f.run.Chain.PickAt(group) == chains.MergeAll {
		return trail.Step{}, false
	}
	steps := f.run.Inherited()
	at := slices.IndexFunc(steps, func(s trail.Step) bool { return s.ID.Position().Parent() == group && !s.ByUser() })
	if at < 0 {
		return trail.Step{}, false
	}
	return steps[at], true
}

// take makes a member's output that of its whole group.
func (f *flow) take(entry *chains.Entry, member trail.Step) (err error) {
	declared, _ := f.run.Chain.At(member.ID.Position())
	if declared == nil {
		return fmt.Errorf("the chain has no step %s", member.ID)
	}
	f.outputs.Previous, err = f.runner.OutputOf(declared, member)
	f.outputs.Previous.Names = namesOf(entry)
	for _, name := range f.outputs.Previous.Names {
		f.name(name, f.outputs.Previous)
	}
	return err
}

// Approval is a step that waits for the user to read its work.
type Approval struct {
	Step chains.StepID `json:"step"`
	// Text is the step's output, and Handoff the name of the file that holds it, if one does.
	Handoff string `json:"handoff,omitempty"`
	Text    string `json:"text"`

	entry chains.Position
}

// Awaited returns the approval that a paused run waits for, and reports whether there is one.
func Awaited(run *trail.Run) (approval Approval, waits bool, err error) {
	unfinished := run.Unfinished()
	at := slices.IndexFunc(unfinished, func(s trail.Step) bool {
		return s.ID.Position().Last().Kind == chains.User && len(run.UserSteps(s.ID.Position().Parent())) == 0
	})
	if at < 0 {
		return approval, false, nil
	}
	// The tip is the entry's last commit: after repairs, the last review.
	done := trail.StepOf(run.Tip())
	approval.entry = unfinished[at].ID.Position().Parent()
	approval.Step = done.ID
	if approval.Text, err = run.StepText(done, trail.OutputFile); err != nil {
		return approval, false, err
	}
	for _, handoff := range done.Wrote {
		text, err := run.Repo.ReadBlob(handoff.Blob)
		if err != nil {
			return approval, false, fmt.Errorf("read the %s of %s: %w", handoff.Name, done.ID, err)
		}
		if strings.TrimSuffix(string(text), "\n") == approval.Text {
			approval.Handoff = handoff.Name
		}
	}
	return approval, done.ID != "", nil
}

// Approve puts on the record that by lets a resumed run go on, with their
// own texts for some handoffs, by name.
func (x *Execution) Approve(approval Approval, by trail.Speaker, handoffs map[string]string) error {
	run := x.Trail
	if err := errors.Join(x.engine.Planner.CheckApproved(x.Approvals), plan.CheckHandoffs(run, run.Tip(), handoffs)); err != nil {
		return err
	}
	title := "Approve " + string(approval.Step)
	if len(handoffs) > 0 {
		title = "Edit " + trail.ShortList(slices.Sorted(maps.Keys(handoffs))) + ", and approve " + string(approval.Step)
	}
	run.Repo.AwaitPruning()
	approved, err := run.Commit(run.UserWork(approval.entry, by, title, x.engine.masked(handoffs)))
	if err != nil {
		return err
	}
	return run.Advance(approved)
}
