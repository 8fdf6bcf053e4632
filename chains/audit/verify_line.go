package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// verifyLine checks a run, each run before it, and that each began with what its parent had left.
func verifyLine(ctx context.Context, runs *trail.Trail, head trail.Head) (Verification, error) {
	child, err := verify(runs.Repo, head, false)
	all := child.result
	for err == nil && child.record.Parent != nil {
		var parent *verifier
		reported := len(child.result.Problems)
		parent, err = child.verifyParent(ctx, runs)
		all.Problems = append(all.Problems, child.result.Problems[reported:]...)
		if isAbsent(err) {
			all.Lacking = child.record.Parent.Run
			return all, nil
		}
		if parent == nil || slices.Contains(all.Line, parent.run) { // fetched records can name each other
			break
		}
		all.Line = append([]trail.ID{parent.run}, all.Line...)
		all.Steps, all.Reads, all.Writes = all.Steps+parent.result.Steps, all.Reads+parent.result.Reads, all.Writes+parent.result.Writes
		all.Problems = append(all.Problems, parent.result.Problems...)
		child = parent
	}
	return all, err
}

// verifyParent checks the run under the run's first commit, and that commit against it.
func (v *verifier) verifyParent(ctx context.Context, runs *trail.Trail) (*verifier, error) {
	under, err := v.repo.ReadCommit(v.start.Parents[0])
	if err != nil && !errors.Is(err, gitops.ErrNotFound) {
		return nil, err
	}
	owner := trail.RunOf(under)
	if !trail.IsOfRun(under) || !slices.ContainsFunc(v.record.Ancestors(), func(p trail.Parent) bool { return p.Run == owner }) {
		return v.verifyLandedParent(ctx, runs)
	}
	changed, err := changedPaths(v.repo, v.run, under.Tree, v.start.Tree)
	if err != nil {
		return nil, err
	}
	changed = slices.DeleteFunc(changed, func(name string) bool { return strings.HasPrefix(name, owner.Dir()+"/") })
	if len(changed) > 0 {
		v.report("", v.start, "its first commit changes %s, but is no step", trail.ShortList(changed))
	}
	if err := v.checkInherited([]gitops.Commit{under}); err != nil {
		return nil, err
	}
	return verify(v.repo, trail.Head{ID: owner, Tip: under.Hash}, true)
}

// verifyLandedParent is verifyParent for a run that was copied onto a branch
// which had its parent already. Which commit it began on is no longer known.
func (v *verifier) verifyLandedParent(ctx context.Context, runs *trail.Trail) (*verifier, error) {
	head, err := runs.FindHead(ctx, string(v.record.Parent.Run))
	if err != nil {
		return nil, err
	}
	run, err := runs.Load(head)
	if err != nil {
		return nil, err
	}
	var commits []gitops.Commit
	for _, earlier := range slices.Backward(run.Line()) {
		commits = append(commits, earlier.Tip(), earlier.Start)
		for _, step := range earlier.Steps() {
			commits = append(commits, step.Commit)
		}
	}
	if err := v.checkInherited(commits); err != nil {
		return nil, err
	}
	return verify(v.repo, head, true)
}

// checkInherited requires that each file which the run's folder began with is in that of one of sources.
func (v *verifier) checkInherited(sources []gitops.Commit) error {
	files, err := trail.ChangesIn(v.repo, v.run.Dir(), gitops.EmptyTree(), v.start.Tree)
	if err != nil {
		return err
	}
	for _, file := range files {
		name := inFolder(v.run, file.Path)
		found := name == trail.RecordFile || strings.HasPrefix(file.Path, v.run.InputFile("")+"/")
		for i := 0; i < len(sources) && !found; i++ {
			original, err := v.repo.Lookup(sources[i].Tree, inFolderOf(sources[i], name))
			if err != nil {
				return err
			}
			found = original == file.New
		}
		if !found {
			v.report("", v.start, "the %s that it began with is not the one that %s left", name, v.record.Parent.Run)
		}
	}
	return nil
}
