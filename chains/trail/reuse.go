package trail

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Reuse is the finished work of an entry that a redo takes up in its middle. A
// run inherits only whole entries, so it is given copies of these commits, and
// then goes on as if it had been resumed.
type Reuse struct {
	// Tip is the entry's last commit before the step that is done anew, or zero.
	Tip gitops.Hash
	// Members finished beside that step, in a group that merges. What the user told the group is among them.
	Members []Step
}

// DoneIn returns the run that did the step's work.
func (s Step) DoneIn() ID { return cmp.Or(s.KeptFrom, RunOf(s.Commit)) }

// ReuseFor returns what need not run again of the entry that holds steps, which are in the chain's order.
func (r *Run) ReuseFor(steps []chains.StepID) (reuse Reuse, err error) {
	first := steps[0]
	position := first.Position()
	// Retried members stand on the parent's result, so only those of the first attempt can be kept.
	if (r.Inherits(position) || r.Retries(EntryAt(EntryOf(position)))) && r.from != nil {
		return r.from.ReuseFor(steps)
	}
	last, err := r.lastBefore(func(id chains.StepID) bool {
		return id.Compare(first) < 0 && !strings.HasPrefix(string(id), string(position)+".")
	})
	if id := StepOf(last).ID; id != "" && EntryOf(id.Position()) == EntryOf(position) {
		reuse.Tip = last.Hash
	}
	if group := position.Parent(); position.Depth() > 0 && r.Chain.PickAt(group) == chains.MergeAll {
		redone := make(map[chains.StepID]bool, len(steps))
		for _, id := range steps {
			redone[id] = true
		}
		reuse.Members = slices.DeleteFunc(r.Members(group), func(member Step) bool { return !member.Finished() || redone[member.ID] })
		if approval, given := r.Step(SampleStep(group).ID); given && len(reuse.Members) > 0 {
			reuse.Members = append(reuse.Members, approval)
		}
		reuse.Members = append(reuse.Members, r.Instructions(group)...)
	}
	return reuse, err
}

// lastBefore returns the newest commit on the way to the tip whose step is early enough, or else the run's first.
func (r *Run) lastBefore(early func(chains.StepID) bool) (commit gitops.Commit, err error) {
	for commit = r.Tip(); commit.Hash != r.Start.Hash && err == nil; commit, err = r.Repo.ReadCommit(commit.Parents[0]) {
		if id := StepOf(commit).ID; id != "" && early(id) {
			break
		}
	}
	return commit, err
}

// copier gives a new run copies of its parent's commits.
type copier struct {
	run *Run
	// copies holds each commit's copy. That of the commit on which the run starts is the run's first.
	copies map[gitops.Hash]gitops.Commit
}

// reuse copies work that stands on base into a run that has no refs yet, and
// returns the refs that keep what its tip does not hold.
func (r *Run) reuse(work Reuse, base gitops.Hash) (refs []gitops.RefUpdate, err error) {
	c := copier{run: r, copies: map[gitops.Hash]gitops.Commit{base: r.Start}}
	if !work.Tip.IsZero() {
		if r.tip, err = c.copy(work.Tip, true); err != nil {
			return nil, err
		}
	}
	for _, member := range work.Members {
		if _, err := c.copy(member.Commit.Hash, false); err != nil {
			return nil, err
		}
	}
	for id, hash := range r.kept {
		refs = append(refs, gitops.RefUpdate{Ref: r.ID.StepRef(id), To: hash})
	}
	return refs, nil
}

// copy copies a commit, after those that it descends from.
func (c copier) copy(hash gitops.Hash, inTip bool) (gitops.Commit, error) {
	if commit, copied := c.copies[hash]; copied {
		return commit, nil
	}
	r := c.run
	original, err := r.Repo.ReadCommit(hash)
	if err != nil {
		return original, err
	}
	if StepIn(original) == "" {
		return original, fmt.Errorf("commit %.10s lies among the steps to keep, and is not one; redo the whole entry", hash)
	}
	commit := gitops.Commit{Author: original.Author, When: original.When, Message: c.message(original)}
	for _, parent := range original.Parents {
		copied, err := c.copy(parent, inTip)
		if err != nil {
			return commit, err
		}
		commit.Parents = append(commit.Parents, copied.Hash)
	}
	if commit.Tree, err = c.tree(original); err != nil {
		return commit, err
	}
	if commit.Hash, err = r.Repo.WriteCommit(commit); err != nil {
		return commit, err
	}
	c.copies[hash] = commit
	if step := StepOf(commit); step.ID != "" {
		step.InTip = inTip
		r.note(step)
		if !inTip {
			r.kept[step.ID] = commit.Hash
		}
	}
	return commit, nil
}

// tree returns a commit's files with its run's folder as the new run's.
func (c copier) tree(original gitops.Commit) (gitops.Hash, error) {
	r := c.run
	tree, err := r.adoptFolder(original)
	if err != nil {
		return tree, err
	}
	return Transplant(r.Repo, tree, r.Start.Tree, path.Join(r.ID.Dir(), RecordFile), r.ID.InputFile(""))
}

// message leaves out what the step used, which is counted in the run that did it.
func (c copier) message(original gitops.Commit) string {
	trailers := c.run.ID.Trailers()
	for _, trailer := range original.Trailers() {
		if !slices.Contains([]string{RunTrailer, keptFromTrailer, tokensTrailer, costTrailer, durationTrailer}, trailer.Key) {
			trailers = append(trailers, trailer)
		}
	}
	trailers.Add(keptFromTrailer, string(StepOf(original).DoneIn()))
	return withoutTrailers(original) + gitops.Message("", trailers)
}
