package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/merge"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// skipper is the joiner for onFailure=skip. It merges the members that finished.
// Those that failed keep their refs, and the group's commit lists them.
type skipper struct{ merger merger }

// due returns the members that have yet to end, or to be merged. One that was
// set aside stays so until the user asks, and one that the tip holds is a parent run's.
func due(run *trail.Run, members []step.Spec) []step.Spec {
	setAside := run.SetAside()
	return slices.DeleteFunc(slices.Clone(members), func(member step.Spec) bool {
		prior, _ := run.Step(member.ID())
		return prior.InTip || setAside(prior)
	})
}

// perform fails only if every member has, or one has yet to end.
func (s skipper) perform(ctx context.Context, members []step.Spec, options chains.GroupOptions) ([]trail.Step, error) {
	run := s.merger.runner.Run
	ended, errs := performAll(ctx, run, s.merger.each, due(run, members), options)
	setAside := run.SetAside()
	for i, member := range ended {
		if setAside(member) {
			errs[i] = nil
		}
	}
	return slices.DeleteFunc(ended, func(member trail.Step) bool { return !member.Finished() }), groupError(errs)
}

func (s skipper) join(ctx context.Context, group step.Spec, members []step.Spec, done []trail.Step) (trail.Work, error) {
	var missing []trail.Missing
	for _, member := range members {
		ended, _ := s.merger.runner.Run.Step(member.ID())
		if ended.Finished() {
			continue
		}
		reason, err := s.merger.runner.Run.StepText(ended, trail.ErrorFile)
		if err != nil {
			return trail.Work{}, err
		}
		missing = append(missing, trail.Missing{Step: ended.ID, Item: itemName(member, ended), Error: gist(cmp.Or(reason, ended.Error)), Commit: ended.Commit.Hash.String()})
	}
	work, err := s.merger.join(ctx, group, members, done)
	if err != nil || len(missing) == 0 {
		return work, err
	}
	text, err := trail.EncodeJSON(missing, "  ")
	work.Title = fmt.Sprintf("Merge %d parallel steps, and set %d aside", len(done), len(missing))
	work.Files = map[string]string{trail.MissingFile: string(text)}
	return work, err
}

// withEarlierMembers has check also run the checks of the members that a parent run
// merged, which retried work can break. With nothing to merge there is nothing to check.
func withEarlierMembers(run *trail.Run, check merge.Checker, members []step.Spec, done []trail.Step) merge.Checker {
	if check == nil || len(done) == 0 {
		return nil
	}
	var earlier []trail.Step
	for _, member := range members {
		if ended, _ := run.Step(member.ID()); ended.InTip {
			earlier = append(earlier, ended)
		}
	}
	return func(ctx context.Context, due []trail.Step, tree gitops.Hash) (failure, err error) {
		return check(ctx, slices.Concat(due, earlier), tree)
	}
}

// gist returns a failure's first line, which says what failed, and its last, which most programs keep for why.
func gist(reason string) string {
	const longest = 200
	lines := strings.Split(strings.TrimSpace(reason), "\n")
	if len(lines) == 1 {
		return trail.Brief(lines[0], 2*longest)
	}
	return trail.Brief(lines[0], longest) + ": " + trail.Brief(lines[len(lines)-1], longest)
}
