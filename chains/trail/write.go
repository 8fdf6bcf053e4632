package trail

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"gitbaton/gitops"
)

// Work is what a step has to commit.
type Work struct {
	Step
	Title string
	// Description, if set, is the subject and body in place of the id and title. It must be Inert.
	Description string
	Started     time.Time
	Parents     []gitops.Hash
	// Merged are steps whose work After holds: members, resolvers or children.
	// They become further parents.
	Merged []Step
	// Before is the tree that the step was given, and After the one it left.
	// After is zero if it had no worktree.
	Before, After gitops.Hash
	// Files go in the step's folder and Handoffs in the run's, by name.
	Files, Handoffs map[string]string
	// Last says that the run is complete if this step is.
	Last bool
}

// Commit stores a step's work as one commit. No ref moves: Advance or Keep it.
func (r *Run) Commit(work Work) (Step, error) {
	tree, wrote, err := assemble(r, work)
	if err != nil {
		return Step{}, fmt.Errorf("commit step %s: %w", work.ID, err)
	}
	step := work.Step
	step.Wrote = wrote
	for _, merged := range work.Merged {
		work.Parents = append(work.Parents, merged.Commit.Hash)
	}
	trailers := step.trailers(r.ID)
	if work.Last && step.Finished() {
		trailers.Add(ResultTrailer, string(Done))
	}
	step.Commit = gitops.Commit{Tree: tree, Parents: work.Parents, When: work.Started, Message: r.message(work, trailers)}
	author := step.Agent
	if step.ByUser() {
		author = string(step.By)
	}
	if author != "" {
		step.Commit.Author = gitops.Person{Name: author, Email: agentEmail}
	}
	step.Commit.Hash, err = r.Repo.WriteCommit(step.Commit)
	return step, err
}

// assemble makes the tree of a step's commit, and lists the handoffs that it wrote.
func assemble(r *Run, work Work) (tree gitops.Hash, wrote []Handoff, err error) {
	tree, edits := work.Before, gitops.Edits{}
	if !work.After.IsZero() && work.After != work.Before {
		// The record of the run and of earlier steps is not a step's to change.
		if tree, err = Transplant(r.Repo, work.After, work.Before, r.ID.Records()...); err != nil {
			return tree, nil, err
		}
	}
	// The folders of merged steps come along, with those of the steps that they merged.
	for _, merged := range work.Merged {
		for _, step := range append(r.Children(merged.ID.Position()), merged) {
			folder := r.ID.StepFile(step.ID, "")
			if edits[folder], err = r.Repo.Lookup(merged.Commit.Tree, folder); err != nil {
				return tree, nil, err
			}
		}
	}
	put := func(name, text string) {
		err = cmp.Or(err, r.Repo.Put(edits, name, []byte(strings.TrimSuffix(text, "\n")+"\n")))
	}
	for name, text := range work.Handoffs {
		put(path.Join(r.ID.Dir(), name), text)
	}
	// An earlier attempt's files, such as its error, do not carry over.
	edits[r.ID.StepFile(work.ID, "")] = gitops.Entry{}
	for name, text := range work.Files {
		if text != "" || name == OutputFile {
			put(r.ID.StepFile(work.ID, name), text)
		}
	}
	if err == nil {
		tree, err = r.Repo.EditTree(tree, edits)
	}
	if err != nil {
		return tree, nil, err
	}
	changes, err := ChangesIn(r.Repo, r.ID.Dir(), work.Before, tree)
	for _, change := range changes {
		name := strings.TrimPrefix(change.Path, r.ID.Dir()+"/")
		if change.New.IsFile() && !strings.HasPrefix(name, StepsDir+"/") {
			wrote = append(wrote, Handoff{Name: name, Blob: change.New.Hash})
		}
	}
	// A handoff written again with the same text still counts as written.
	for name := range work.Handoffs {
		if !slices.ContainsFunc(wrote, func(h Handoff) bool { return h.Name == name }) {
			wrote = append(wrote, Handoff{Name: name, Blob: edits[path.Join(r.ID.Dir(), name)].Hash})
		}
	}
	return tree, wrote, err
}

// Keep records work that the run's tip does not hold yet.
func (r *Run) Keep(step Step) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.Repo.MoveRef(r.Trail.StepRef(r.ID, step.ID), r.kept[step.ID], step.Commit.Hash); err != nil {
		return fmt.Errorf("step %s is commit %s, but could not be recorded: %w", step.ID, step.Commit.Hash, err)
	}
	step.InTip = false
	r.note(step)
	r.kept[step.ID] = step.Commit.Hash
	return nil
}

// Advance makes step the run's tip, and drops the refs of the kept steps that
// the tip then reaches. If someone else has moved the tip, step is kept instead.
func (r *Run) Advance(step Step) error {
	if err := r.advance(step); err != nil {
		if keepErr := r.Keep(step); keepErr != nil {
			return fmt.Errorf("%w\n%w", err, keepErr)
		}
		return fmt.Errorf("%w; the work of %s is kept at %s", err, step.ID, r.Trail.StepRef(r.ID, step.ID))
	}
	return nil
}

func (r *Run) advance(step Step) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	byCommit := map[gitops.Hash]Step{}
	for id := range r.kept {
		byCommit[r.steps[id].Commit.Hash] = r.steps[id]
	}
	updates := []gitops.RefUpdate{{Ref: r.ID.Ref(), From: r.tip.Hash, To: step.Commit.Hash}}
	reached := []Step{step}
	for i := 0; i < len(reached); i++ {
		if hash, ok := r.kept[reached[i].ID]; ok {
			updates = append(updates, gitops.RefUpdate{Ref: r.Trail.StepRef(r.ID, reached[i].ID), From: hash})
		}
		for _, parent := range reached[i].Commit.Parents {
			if kept, ok := byCommit[parent]; ok && kept.ID != step.ID {
				reached = append(reached, kept)
				delete(byCommit, parent)
			}
		}
	}
	if err := r.Repo.UpdateRefs(updates...); err != nil {
		return err
	}
	r.tip = step.Commit
	for _, s := range reached {
		s.InTip = true
		r.note(s)
		delete(r.kept, s.ID)
	}
	return nil
}

// ClearEntryErrors forgets why entries could not go on, as the run tries again.
// Those commits hold no work: a step's own stays until it has a newer one.
func (r *Run) ClearEntryErrors() error {
	for _, step := range r.Unfinished() {
		if step.Agent != "" {
			continue
		}
		if err := r.Repo.MoveRef(r.Trail.StepRef(r.ID, step.ID), step.Commit.Hash, gitops.Hash{}); err != nil {
			return err
		}
		r.mu.Lock()
		delete(r.steps, step.ID)
		delete(r.kept, step.ID)
		r.mu.Unlock()
	}
	return nil
}

// Finish marks the run complete, where its last step could not know that it was.
func (r *Run) Finish() error {
	if r.Complete() {
		return nil
	}
	r.Repo.AwaitPruning()
	trailers := r.ID.Trailers()
	trailers.Add(ResultTrailer, string(Done))
	tip := r.Tip()
	end := gitops.Commit{Tree: tip.Tree, Parents: []gitops.Hash{tip.Hash}, Message: gitops.Message("End "+r.Name, trailers)}
	var err error
	end.Hash, err = r.Repo.WriteCommit(end)
	if err == nil {
		err = r.Repo.MoveRef(r.ID.Ref(), tip.Hash, end.Hash)
	}
	if err == nil {
		r.mu.Lock()
		r.tip = end
		r.mu.Unlock()
	}
	return err
}

// Checkpoint commits the files that a step has so far, for its children to
// start from. They become part of the run when the step does.
func (r *Run) Checkpoint(step Step, parent gitops.Commit, tree gitops.Hash) (gitops.Commit, error) {
	if tree == parent.Tree {
		return parent, nil
	}
	trailers := r.ID.Trailers()
	trailers.Add(CheckpointTrailer, string(step.ID))
	commit := gitops.Commit{
		Tree: tree, Parents: []gitops.Hash{parent.Hash}, Author: gitops.Person{Name: step.Agent, Email: agentEmail},
		Message: gitops.Message(string(step.ID)+": Work so far", trailers),
	}
	var err error
	commit.Hash, err = r.Repo.WriteCommit(commit)
	return commit, err
}

// Pin keeps a tree that a step is given, and that no commit holds, from being
// pruned until unpin is called.
func (r *Run) Pin(step Step, parent gitops.Commit, tree gitops.Hash) (unpin func(), err error) {
	commit, err := r.Checkpoint(step, parent, tree)
	if err != nil {
		return nil, err
	}
	// A process that was killed may have left its pin.
	pin := gitops.RefUpdate{Ref: r.Trail.StepRef(r.ID, step.ID+".given"), To: commit.Hash, Force: true}
	return func() { _ = r.Repo.MoveRef(pin.Ref, pin.To, gitops.Hash{}) }, r.Repo.UpdateRefs(pin) // one that stays goes with the run
}

// agentEmail is every agent's address, in a domain that is reserved as invalid.
const agentEmail = "agent@git-baton.invalid"
