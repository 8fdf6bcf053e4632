package step

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// provide gives the step's commands their dependency folders. The sandbox
// calls it as it starts, so a step that runs no command pays nothing.
func (w *workspace) provide(ctx context.Context, needs sandbox.Needs) (provided sandbox.Provided, err error) {
	layers, err := w.startingLayers()
	if err != nil {
		return provided, err
	}
	lease := w.files.lease
	view, err := w.runner.layers.Provide(ctx, string(w.files.id), lease.Index(), layers, deps.Sandbox(needs))
	if err != nil {
		return provided, err
	}
	if err := lease.NoteProvided(view.Folders); err != nil {
		return provided, err
	}
	if view.BuildOutput {
		if err := lease.Redate(ctx); err != nil {
			return provided, fmt.Errorf("date the sources later than the build output: %w", err)
		}
	}
	provided.Env, provided.Writable = view.Env, view.Writable
	for _, overlay := range view.Overlays {
		provided.Overlays = append(provided.Overlays, confine.Overlay(overlay))
	}
	return provided, nil
}

// sealLease moves what a step's ended commands have installed from its worktree
// into a layer, and captures the files that remain.
func sealLease(ctx context.Context, store *deps.Store, id chains.StepID, lease *worktree.Lease) (worktree.Captured, error) {
	captured, err := lease.Capture(ctx)
	if err != nil {
		return captured, err
	}
	changed, err := store.Seal(ctx, string(id), lease.Index())
	if err != nil || !changed {
		return captured, err
	}
	return lease.Capture(ctx)
}

// adoptLayers gives a step what others have installed.
func adoptLayers(store *deps.Store, id chains.StepID, others ...trail.Step) error {
	for _, other := range others {
		layers, err := store.Layers(string(other.ID))
		if err == nil {
			err = store.Adopt(string(id), layers)
		}
		if err != nil {
			return fmt.Errorf("take over the dependencies of %s: %w", other.ID, err)
		}
	}
	return nil
}

// startingLayers returns the layers of all the steps that this one descends
// from, in its run and along its line, and then its own, oldest first.
func (w *workspace) startingLayers() ([]string, error) {
	run := w.runner.Run
	starts := []gitops.Hash{w.spec.Base.Hash}
	for _, side := range w.spec.Sides() {
		starts = append(starts, side.Commit.Hash)
	}
	earlier, err := w.runner.ancestorLayers.get(fmt.Sprint(starts), func() ([]string, error) {
		steps, err := appendAncestors(nil, run, starts, map[gitops.Hash]bool{})
		if err != nil {
			return nil, fmt.Errorf("list the steps before %s: %w", w.files.id, err)
		}
		return w.runner.layersOf(steps...)
	})
	if err != nil {
		return nil, err
	}
	own, err := w.runner.layersOf(installer{run.ID, w.files.id})
	return list.Distinct(slices.Concat(earlier, own)), err
}

func (r *Runner) layersOf(steps ...installer) (layers []string, err error) {
	for _, step := range steps {
		added, err := r.layers.For(ownersOf(r.Run, step.run)).Layers(string(step.id))
		if err != nil {
			return nil, err
		}
		layers = append(layers, added...)
	}
	return list.Distinct(layers), nil
}

// installer is a step that may have left layers.
type installer struct {
	run trail.ID
	id  chains.StepID
}

// appendAncestors adds the line's steps that commits are or descend from: each after
// those that it started from, and the members of a group in their declared order.
func appendAncestors(steps []installer, run *trail.Run, commits []gitops.Hash, seen map[gitops.Hash]bool) ([]installer, error) {
	for _, hash := range commits {
		if seen[hash] {
			continue
		}
		seen[hash] = true
		commit, err := run.Repo.ReadCommit(hash)
		if err != nil {
			return nil, err
		}
		owner := trail.RunOf(commit)
		if !slices.ContainsFunc(run.Line(), func(r *trail.Run) bool { return r.ID == owner }) {
			continue
		}
		step, parents := trail.StepOf(commit), commit.Parents
		if step.Agent != "" && len(parents) > 1 {
			parents = parents[:1] // the others are children, and it has adopted the layers of those it merged
		}
		if steps, err = appendAncestors(steps, run, parents, seen); err != nil {
			return nil, err
		}
		if step.ID != "" {
			steps = append(steps, installer{owner, step.ID})
		}
	}
	return steps, nil
}
