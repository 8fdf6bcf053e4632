package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Candidate is a member that finished, as it is shown to whoever picks.
type Candidate struct {
	// Number is its place in the group, from 1.
	Number  int
	Step    trail.Step
	Answer  string
	Changes []gitops.FileStat
	Patch   string

	spec step.Spec
}

// picker is the joiner that keeps one member. The others stay off the tip, so
// that their code, handoffs, memory and dependencies reach no later step.
type picker struct {
	runner *step.Runner
	each   performer
	who    chains.Pick
	// ask is nil where nobody can answer.
	ask func(context.Context, Question) (string, error)
}

// perform runs the members that are still in. It fails only if none is left, or one has yet to end.
func (p picker) perform(ctx context.Context, members []step.Spec, options chains.GroupOptions) ([]trail.Step, error) {
	if len(members) == 0 {
		return nil, errors.New("there is nothing to pick from, since the list is empty")
	}
	run := p.runner.Run
	members = slices.DeleteFunc(slices.Clone(members), func(member step.Spec) bool {
		prior, _ := run.Step(member.ID())
		return prior.Status == trail.Failed && run.Out(prior)
	})
	done, errs := performAll(ctx, run, p.each, members, options)
	var survivors []trail.Step
	var open []error
	for i, member := range done {
		if member.Finished() {
			survivors = append(survivors, member)
		}
		if member.Status != trail.Failed {
			open = append(open, errs[i])
		}
	}
	if len(open) == 0 {
		open = errs
	}
	return survivors, groupError(open)
}

func (p picker) join(ctx context.Context, group step.Spec, members []step.Spec, survivors []trail.Step) (trail.Work, error) {
	pick, err := p.choose(ctx, group, members, survivors)
	if err != nil {
		return trail.Work{}, err
	}
	winner, _ := p.runner.Run.Step(pick.Winner)
	pick.Reason = p.runner.Models.Mask(pick.Reason)
	p.runner.Report.Notice(trail.Activity{ID: group.Position.ID()}, fmt.Sprintf("picked %s: %s", pick.Winner, trail.Brief(pick.Reason, trail.LongestTrailer)))
	return trail.Work{
		Step: trail.Step{Pick: pick}, Title: fmt.Sprintf("Pick %s of %d", winner.ID, len(members)),
		After: winner.Commit.Tree, Merged: []trail.Step{winner},
	}, nil
}

func (p picker) choose(ctx context.Context, group step.Spec, members []step.Spec, survivors []trail.Step) (trail.Pick, error) {
	if len(survivors) == 1 {
		return trail.Pick{Winner: survivors[0].ID, By: trail.ByDefault, Reason: "No other member finished."}, nil
	}
	answer, err := os.ReadFile(p.runner.Run.LocalFile(group.Position.ID(), choiceSuffix))
	if err == nil {
		by, _ := os.ReadFile(p.runner.Run.LocalFile(group.Position.ID(), speakerSuffix)) // earlier releases wrote none
		return readChoice(trail.Speaker(by), string(answer), survivors)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return trail.Pick{}, fmt.Errorf("read your choice: %w", err)
	}
	candidates := make([]Candidate, len(survivors))
	for i, survivor := range survivors {
		if candidates[i], err = p.describe(ctx, members[numberOf(survivor)-1], survivor); err != nil {
			return trail.Pick{}, fmt.Errorf("read the work of %s: %w", survivor.ID, err)
		}
	}
	question := Question{Step: group.Position.ID(), Text: "Which one do you keep?", Candidates: candidates}
	if p.who == chains.PickJudge {
		pick, err := p.judge(ctx, group, candidates)
		halted, ok := errors.AsType[step.Halted](err)
		switch {
		case !ok:
			return pick, err
		case ctx.Err() != nil:
			return pick, context.Cause(ctx)
		case halted.Step.Status == trail.Paused:
			return pick, step.Pause(halted.Step.Error)
		}
		question.Text += " The judge could not say: " + trail.Brief(halted.Step.Error, trail.LongestTrailer)
	}
	return p.askUser(ctx, question, survivors)
}

func numberOf(member trail.Step) int { return member.ID.Position().Last().Number }

func (p picker) describe(ctx context.Context, spec step.Spec, member trail.Step) (c Candidate, err error) {
	run := p.runner.Run
	c = Candidate{Number: numberOf(member), Step: member, spec: spec}
	if c.Answer, err = run.StepText(member, trail.OutputFile); err != nil {
		return c, err
	}
	before, err := run.Code(spec.Base.Tree)
	if err != nil {
		return c, err
	}
	after, err := run.Code(member.Commit.Tree)
	if err != nil {
		return c, err
	}
	if c.Changes, err = run.Repo.DiffStat(ctx, before, after); err != nil {
		return c, err
	}
	var patch strings.Builder
	err = run.Repo.Patch(ctx, &patch, before, after)
	c.Patch = strings.TrimSuffix(patch.String(), "\n")
	return c, err
}
