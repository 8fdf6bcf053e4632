package engine

import (
	"gitbaton/chains/list"

	"context"
	"fmt"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree/deps"
)

// dependencies gives the step's commands their dependency folders. The sandbox
// calls it as it starts, so a step that runs no command pays nothing.
func (t *attempt) dependencies(ctx context.Context, sandbox deps.Sandbox) (deps.View, error) {
	layers, err := t.startingLayers()
	if err != nil {
		return deps.View{}, err
	}
	view, err := t.layers.store.Provide(ctx, string(t.id()), t.lease.Index(), layers, sandbox)
	if err == nil {
		err = t.lease.NoteProvided(view.Folders)
	}
	if err != nil || !view.BuildOutput {
		return view, err
	}
	if err := t.lease.Redate(ctx); err != nil {
		return deps.View{}, fmt.Errorf("date the sources later than the build output: %w", err)
	}
	return view, nil
}

// resetDependencies sets the step's own layers for a new attempt. A command
// starts afresh, an agent goes on from what it left, and a child takes over what
// its parent has installed, of which no commit tells yet.
func (t *attempt) resetDependencies() error {
	if t.step.Sh != "" {
		return t.layers.store.Forget(string(t.id()))
	}
	if t.parent != nil {
		return t.adoptLayersOf(string(t.parent.id()))
	}
	return nil
}

func (t *attempt) adoptLayersOf(owner string) error {
	layers, err := t.layers.store.Layers(owner)
	if err != nil {
		return err
	}
	return t.layers.store.Adopt(string(t.id()), layers)
}

// sealDependencies ends the step's commands, and stores what they changed in the
// dependency folders. It comes before the commit, so that a step that has
// finished always has its layer. A later command starts the sandbox again.
func (t *attempt) sealDependencies(ctx context.Context) error {
	if !t.touched() {
		return nil
	}
	if t.workspace != nil {
		t.workspace.Suspend()
	}
	// Capturing repairs a worktree that git can no longer read.
	if _, err := t.capture(ctx); err != nil {
		return err
	}
	changed, err := t.layers.store.Seal(ctx, string(t.id()), t.lease.Index())
	if changed {
		t.files.captured = nil
	}
	return err
}

// adoptDependencies gives the step what its children have installed.
func (t *attempt) adoptDependencies(ctx context.Context, children []trail.Step) error {
	if err := t.sealDependencies(ctx); err != nil {
		return err
	}
	for _, child := range children {
		if err := t.adoptLayersOf(string(child.ID)); err != nil {
			return err
		}
	}
	return nil
}

// startingLayers returns the layers of all the steps that this one descends
// from, and then its own, oldest first.
func (t *attempt) startingLayers() ([]string, error) {
	starts := []gitops.Hash{t.base.Hash}
	if t.conflict != nil {
		for _, step := range conflictParents(t.conflict) {
			starts = append(starts, step.Commit.Hash)
		}
	}
	ancestry := &ancestry{repo: t.Repo, run: t.Trail.ID, seen: map[gitops.Hash]bool{}}
	if err := ancestry.visit(starts); err != nil {
		return nil, err
	}
	var layers []string
	for _, step := range append(ancestry.steps, string(t.id())) {
		added, err := t.layers.store.Layers(step)
		if err != nil {
			return nil, err
		}
		layers = append(layers, added...)
	}
	return list.Distinct(layers), nil
}

// ancestry lists the steps that commits descend from: each after those that it
// started from, and the members of a group in their declared order.
type ancestry struct {
	repo  *gitops.Repo
	run   trail.ID
	seen  map[gitops.Hash]bool
	steps []string
}

func (a *ancestry) visit(commits []gitops.Hash) error {
	for _, hash := range commits {
		if a.seen[hash] {
			continue
		}
		a.seen[hash] = true
		commit, err := a.repo.ReadCommit(hash)
		if err != nil {
			return err
		}
		if trail.ID(commit.Trailers().Get(trail.RunTrailer)) != a.run {
			continue
		}
		step, parents := trail.StepOf(commit), commit.Parents
		if step.Agent != "" && len(parents) > 1 {
			parents = parents[:1] // of its children, it has adopted those that count
		}
		if err := a.visit(parents); err != nil {
			return err
		}
		if step.ID != "" {
			a.steps = append(a.steps, string(step.ID))
		}
	}
	return nil
}
