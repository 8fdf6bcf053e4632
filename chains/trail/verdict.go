package trail

import (
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

// Judgement is the verdict on a run's final code.
type Judgement struct {
	Verdict verdict.Verdict
	// Step gave it. It is a step of Run, which may be an ancestor.
	Step chains.StepID
	Run  ID
	// Blocks says that there is code to land and that it is not ready. It is
	// never set for a run that only reviews.
	Blocks bool
}

// Verdict returns what the steps of the run's line say of the code at its tip.
// "Ready" counts only for the very code that its step left. "Not ready" stands
// until it is answered, and then outweighs any "ready".
func (r *Run) Verdict() (Judgement, error) {
	judgement, err := r.judge()
	if err != nil {
		return Judgement{}, fmt.Errorf("read the verdict of run %s: %w", r.ID, err)
	}
	return judgement, nil
}

func (r *Run) judge() (judgement Judgement, err error) {
	steps, final := r.chainSteps(), r.Tip().Tree
	for i, step := range slices.Backward(steps) {
		found := Judgement{Verdict: step.Verdict, Step: step.ID, Run: step.run.ID}
		switch {
		case step.Verdict == verdict.NotReady:
			answered, err := step.isAnswered(steps[:i], steps[i+1:])
			if err != nil {
				return Judgement{}, err
			}
			if !answered {
				found.Blocks, err = r.codeDiffers(r.First().Start.Tree, final)
				return found, err
			}
		case step.Verdict == verdict.Ready && judgement.Verdict == verdict.None:
			stale, err := r.codeDiffers(step.Commit.Tree, final)
			if err != nil {
				return Judgement{}, err
			}
			if !stale {
				judgement = found
			}
		}
	}
	return judgement, nil
}

// lineStep is an agent's step, with the run of the line that it is in.
type lineStep struct {
	Step
	run *Run
}

// chainSteps lists the agents' steps that led to the tip. A child speaks only
// to its parent, and a resolver only joins what others did.
func (r *Run) chainSteps() (steps []lineStep) {
	for _, run := range r.Line() {
		for _, step := range run.Steps() {
			if step.InTip && step.Status == Done && step.Agent != "" && !step.IsCommand() && !step.Auxiliary() {
				steps = append(steps, lineStep{step, run})
			}
		}
	}
	return steps
}

// isAnswered reports whether the step's "not ready" no longer describes the work.
// If its review was done again, only a new verdict answers it. Otherwise an
// agent's change does, but not one made for a failed check.
func (s lineStep) isAnswered(earlier, later []lineStep) (bool, error) {
	for _, other := range slices.Backward(later) {
		if !s.isBeside(other) && s.isSameReview(other) {
			return other.Verdict != verdict.None, nil
		}
	}
	for i, other := range slices.Concat(earlier, later) {
		var from gitops.Hash
		switch beside, judges := s.isBeside(other), other.Verdict != verdict.None; {
		case i < len(earlier) && !beside, beside && judges, !judges && other.ID.Position().Has(chains.Fix):
			continue
		case judges:
			from = s.Commit.Tree
		default:
			base, err := s.run.Repo.ReadCommit(other.Commit.Parents[0])
			if err != nil {
				return false, err
			}
			from = base.Tree
		}
		if differs, err := s.run.codeDiffers(from, other.Commit.Tree); differs || err != nil {
			return differs, err
		}
	}
	return false, nil
}

// isBeside reports whether two steps ran side by side.
func (s lineStep) isBeside(other lineStep) bool {
	return s.Commit.Parents[0] == other.Commit.Parents[0]
}

// isSameReview reports whether two steps are one agent with one task, as in the
// rounds of a loop or in a follow-up.
func (s lineStep) isSameReview(other lineStep) bool {
	if s.Agent != other.Agent {
		return false
	}
	ours, _ := s.run.Chain.At(s.ID.Position())
	theirs, _ := other.run.Chain.At(other.ID.Position())
	return ours != nil && theirs != nil && ours.Task == theirs.Task && ours.Model == theirs.Model && ours.Cwd == theirs.Cwd
}

// codeDiffers compares two trees, apart from handoffs and memory.
func (r *Run) codeDiffers(a, b gitops.Hash) (bool, error) {
	changes, err := r.Repo.Changes(a, b)
	return slices.ContainsFunc(changes, func(c gitops.Change) bool { return IsCode(c.Path) }), err
}
