package land

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/chains/verdict"
	"gitbaton/gitops"
)

// choose refuses a run that cannot land, and finds the member that Request.Step names.
func (l *landing) choose() error {
	run := l.whole
	switch {
	case run.Options.Review:
		return &trail.Refusal{Reason: fmt.Sprintf("run %s is a review, which has nothing to land", run.ID), Remedy: "`git baton status` lists the other runs."}
	case l.request.Step != "":
		return l.chooseMember()
	case !run.Complete():
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s has not finished", run.ID),
			Remedy: fmt.Sprintf("See `git baton status %[1]s`; `git baton resume %[1]s` goes on with it.", run.ID.Short()),
		}
	}
	return nil
}

func (l *landing) chooseMember() (err error) {
	var choices []string
	var named []trail.Step
	for _, step := range l.whole.Kept() {
		isMember := func(member trail.Step) bool { return member.ID == step.ID }
		if !l.whole.Out(step) || !step.Finished() || !slices.ContainsFunc(l.whole.Members(step.ID.Position().Parent()), isMember) {
			continue
		}
		choices = append(choices, string(step.ID))
		if step.ID.GoesBy(l.request.Step) {
			named = append(named, step)
		}
	}
	if len(choices) == 0 {
		return fmt.Errorf("--step takes a member of a pick that finished and was not kept, and run %s has none", l.whole.ID)
	}
	if len(named) != 1 {
		return fmt.Errorf("--step %q is not one of the members that finished and were not kept: %s", l.request.Step, strings.Join(choices, ", "))
	}
	l.step = named[0].ID
	l.run, err = l.whole.Trail.Load(trail.Head{ID: l.whole.ID, Tip: named[0].Commit.Hash})
	return err
}

// checkVerdict refuses work that is not ready. The verdict on a pick's winner says nothing of another member.
func (l *landing) checkVerdict() error {
	judgement, err := l.run.Verdict()
	if member, found := l.run.Step(l.step); found {
		judgement = trail.Judgement{Step: member.ID, Blocks: member.Verdict == verdict.NotReady}
	}
	if err != nil || !judgement.Blocks || l.request.Force {
		return err
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s is not ready, says %s", l.run.ID, judgement.Step),
		Remedy: fmt.Sprintf("Nothing was landed. Have it mended with `git baton continue %[1]s TEXT`, or land it as it is with `git baton land %[1]s --force`.", l.run.ID.Short()),
	}
}

// findRest finds what the branch lacks of the line, or reports that it has the run already.
func (l *landing) findRest(ctx context.Context) (already bool, err error) {
	landed, err := l.landedRuns(ctx)
	if err != nil || landed[l.run.ID] {
		return err == nil, err
	}
	if other := trail.RunOf(l.base); trail.IsOfRun(l.base) && l.run.Parent == nil && !l.target.at.IsZero() {
		if err := l.requireLanded(ctx, other); err != nil {
			return false, err
		}
	}
	l.rest, err = l.run.Unlanded(func(id trail.ID) bool { return landed[id] })
	if err == nil && l.rest.After == "" && l.rest.Runs[0].Parent != nil {
		err = fmt.Errorf("run %s goes on from %s, which %s does not hold; `git baton fetch` brings it if it was shared", l.rest.Runs[0].ID, l.rest.Runs[0].Parent.Run, l.target.ref.Short())
	}
	return false, err
}

// requireLanded refuses a run that began on a commit of another without being
// its child, as those of the first release do, if that one's work would be left behind.
func (l *landing) requireLanded(ctx context.Context, other trail.ID) error {
	ids, err := l.repo.TrailerValues(ctx, trail.LandedTrailer, gitops.Search{From: l.onto.Hash})
	if err != nil || slices.Contains(ids, string(other)) {
		return err
	}
	if held, err := l.holds(ctx, l.base.Hash); held || err != nil {
		return err
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s started from a commit of run %s, which has not landed on %s", l.run.ID, other, l.target.ref.Short()),
		Remedy: fmt.Sprintf("Nothing was changed. Land that first, with `git baton land %s`.", other.Short()),
	}
}

// landedRuns returns the runs of the line that have landed on the branch, or been merged there by hand.
func (l *landing) landedRuns(ctx context.Context) (map[trail.ID]bool, error) {
	landed := map[trail.ID]bool{}
	if l.onto.Hash == l.base.Hash {
		return landed, nil
	}
	commits, err := l.repo.Log(ctx, gitops.LogQuery{Tips: []gitops.Hash{l.onto.Hash}, Not: []gitops.Hash{l.base.Hash}, Text: trail.LandedTrailer})
	if err != nil {
		return nil, fmt.Errorf("look for earlier landings: %w", err)
	}
	for _, commit := range slices.Backward(commits) {
		l.earlier = append(l.earlier, trail.LandedIn(commit)...)
	}
	for _, earlier := range l.earlier {
		if earlier.Runs[len(earlier.Runs)-1] == l.run.ID && earlier.Step != l.step {
			return nil, &trail.Refusal{
				Reason: fmt.Sprintf("run %s has landed on %s with another member of its pick", l.run.ID, l.target.ref.Short()),
				Remedy: "Nothing was changed. Take that back with `git baton undo`, and try again.",
			}
		}
		for i, id := range earlier.Runs {
			// A child builds on its parent's own result, and not on another member's.
			other := earlier.Step != "" && i == len(earlier.Runs)-1 && id != l.run.ID
			landed[id] = landed[id] || earlier.Paths == nil && !other
		}
	}
	for _, run := range l.run.Line() {
		if landed[run.ID] || run != l.run && !run.Complete() {
			continue
		}
		if landed[run.ID], err = l.holds(ctx, run.Tip().Hash); err != nil {
			return nil, err
		}
	}
	return landed, nil
}

// holds reports whether a commit is in the branch's history.
func (l *landing) holds(ctx context.Context, commit gitops.Hash) (bool, error) {
	common, err := l.repo.MergeBase(ctx, l.onto.Hash, commit)
	return common == commit, err
}

// selectChange starts a plan with the change that is to land: what earlier partial
// landings have left, within Request.Paths. If they have left none of those, its method is Already.
func (l *landing) selectChange() (p plan, err error) {
	whole, err := l.run.Code(l.run.Tip().Tree)
	if err != nil {
		return p, err
	}
	if p.known, err = l.withLandedParts(whole); err != nil {
		return p, err
	}
	p.code = whole
	if len(l.request.Paths) == 0 {
		return p, nil
	}
	if err := l.checkPaths(whole); err != nil {
		return p, err
	}
	if p.code, err = l.repo.Only(p.known, whole, l.request.Paths); err != nil || p.code == whole {
		return p, err
	}
	if p.code == p.known {
		p.method = Already
	}
	if p.taken, err = l.changedPaths(p.known, p.code); err != nil {
		return p, err
	}
	p.left, err = l.changedPaths(p.code, whole)
	return p, err
}

// withLandedParts returns the code that the line started from, with the paths of
// it that have landed. What the user has since made of those is theirs.
func (l *landing) withLandedParts(whole gitops.Hash) (gitops.Hash, error) {
	known := l.rest.Code
	for _, earlier := range l.earlier {
		at := slices.IndexFunc(l.rest.Runs, func(run *trail.Run) bool { return run.ID == earlier.Runs[0] })
		if earlier.Paths == nil || at < 0 {
			continue
		}
		var err error
		code := whole
		if run := l.rest.Runs[at]; run != l.run {
			if !run.Complete() || earlier.Step != "" {
				continue // the line does not hold what landed
			}
			code, err = l.run.Code(run.Tip().Tree)
		}
		if err == nil {
			known, err = l.repo.Only(known, code, earlier.Paths)
		}
		if err != nil {
			return known, err
		}
	}
	return known, nil
}

// checkPaths refuses a path in which the line changed nothing.
func (l *landing) checkPaths(whole gitops.Hash) error {
	changed, err := l.changedPaths(l.rest.Code, whole)
	if err != nil {
		return err
	}
	for _, wanted := range l.request.Paths {
		if !slices.ContainsFunc(changed, func(name string) bool { return gitops.Selects([]string{wanted}, name) }) {
			return fmt.Errorf("run %s has no change to land in %q; it changed %s", l.run.ID, wanted, cmp.Or(trail.ShortList(changed), "nothing"))
		}
	}
	return nil
}

func (l *landing) changedPaths(before, after gitops.Hash) ([]string, error) {
	changes, err := l.repo.Changes(before, after)
	return list.Paths(changes), err
}
