package trail

import (
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// IsCheck reports whether a step is a command that runs the user's --verify.
func IsCheck(step *chains.Step) bool { return slices.Contains(chains.Variables(step.Sh), "verify") }

// IsFix reports whether the step is part of the repair after a failed check.
func (s Step) IsFix() bool { return s.ID.Position().Last().Kind == chains.Fix }

// IsAgent reports whether the step is an agent's that the chain or its repair called for.
func (s Step) IsAgent() bool {
	return s.Agent != "" && s.Status != Skipped && !s.IsCommand() && !s.Auxiliary() && !s.ByUser()
}

// IsReview reports whether the step judges the work of others.
func (s Step) IsReview() bool {
	return s.Verdict != "" || strings.Contains(strings.ToLower(s.Agent), "review")
}

// beingFixed reports whether a step is a failed check whose repair is
// unfinished. The repair then says where the run stands.
func (r *Run) beingFixed(check Step) bool {
	return check.IsCommand() && slices.ContainsFunc(r.Kept(), func(s Step) bool {
		return s.IsFix() && s.ID.Position().Parent() == check.ID.Position()
	})
}

// WithInherited returns the inherited steps, and then the run's own.
func (r *Run) WithInherited() []Step { return append(r.Inherited(), r.Steps()...) }

// Done returns the steps that the tip holds, inherited ones included, in the chain's order.
func (r *Run) Done() []Step {
	return slices.DeleteFunc(r.WithInherited(), func(s Step) bool { return !s.InTip })
}

// ChangesOf returns all that a step changed.
func (r *Run) ChangesOf(step Step) ([]gitops.Change, error) {
	given := step.Commit
	// The first parent of a step that has children may be its own work so far.
	for len(given.Parents) > 0 && (given.Hash == step.Commit.Hash || given.Trailers().Get(CheckpointTrailer) != "") {
		var err error
		if given, err = r.Repo.ReadCommit(given.Parents[0]); err != nil {
			return nil, err
		}
	}
	return r.Repo.Changes(given.Tree, step.Commit.Tree)
}

// ChangedCode reports whether a step changed a file other than handoffs and memory.
func (r *Run) ChangedCode(step Step) (bool, error) {
	changes, err := r.ChangesOf(step)
	isCode := func(change gitops.Change) bool {
		return IsCode(change.Path) && change.Path != RunsDir && change.Path != path.Dir(RunsDir)
	}
	return slices.ContainsFunc(changes, isCode), err
}

// LastWriter returns the last of steps whose agent changed code, or the zero
// Step. A reviewer that mended something counts only if nobody else wrote.
func (r *Run) LastWriter(steps []Step) (reviewer Step, err error) {
	for _, step := range slices.Backward(steps) {
		if !step.IsAgent() || step.IsFix() {
			continue
		}
		changed, err := r.ChangedCode(step)
		switch {
		case err != nil:
			return Step{}, err
		case changed && !step.IsReview():
			return step, nil
		case changed && reviewer.ID == "":
			reviewer = step
		}
	}
	return reviewer, nil
}

// FollowUpOf returns what an agent is told when it takes up the work of one of
// steps. Where that work has been repaired since, it goes on from the repair.
func (r *Run) FollowUpOf(step Step, steps []Step) (*FollowUp, error) {
	later := steps[slices.IndexFunc(steps, func(s Step) bool { return s.ID == step.ID })+1:]
	task, err := r.excerpt(step, TaskFile)
	if err != nil {
		return nil, err
	}
	for i, fix := range slices.Backward(later) {
		if fix.IsFix() && fix.Agent == step.Agent {
			step, later = fix, later[i+1:]
			break
		}
	}
	followUp := &FollowUp{Run: step.DoneIn(), Step: step.ID, Agent: step.Agent, Task: task}
	if followUp.Answer, err = r.excerpt(step, OutputFile); err != nil {
		return nil, err
	}
	for _, other := range later {
		file := OutputFile
		switch position := step.ID.Position(); {
		case other.IsCommand() && other.Status == Failed:
			file = ErrorFile
		case !other.IsAgent() || other.Status != Done:
			continue
		case position.Depth() > 0 && other.ID.Position().Parent() == position.Parent():
			continue // it worked beside the step, and not after it
		}
		text, err := r.excerpt(other, file)
		if err != nil {
			return nil, err
		}
		followUp.Later = append(followUp.Later, Remark{Step: other.ID, Text: text})
	}
	return followUp, nil
}

// excerpt returns a file of a step's folder, with the middle of a long one cut out.
func (r *Run) excerpt(step Step, name string) (string, error) {
	const half = 12 << 10
	text, err := r.StepText(step, name)
	if len(text) > 2*half {
		text = strings.ToValidUTF8(text[:half]+"\n[…]\n"+text[len(text)-half:], "")
	}
	return text, err
}
