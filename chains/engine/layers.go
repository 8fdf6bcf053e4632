package engine

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// runLayers is what the steps of a run have changed in their dependency folders.
type runLayers struct {
	store *deps.Store

	mu     sync.Mutex
	setups map[string]*sync.Once // by the name of the mark that each leaves
}

func layersDir(pool *worktree.Pool) string { return filepath.Join(pool.Dir(), "layers") }

func (e *Engine) openLayers(pool *worktree.Pool, run trail.ID) *runLayers {
	store := deps.Open(filepath.Join(layersDir(pool), string(run)), &e.Repo.Checkout, e.Settings.Worktree.Keep)
	return &runLayers{store: store, setups: map[string]*sync.Once{}}
}

// removeSpentLayers removes the layers of the runs that are complete or gone.
func (e *Engine) removeSpentLayers(pool *worktree.Pool) error {
	runs, _ := os.ReadDir(layersDir(pool)) // there is none until a step has run a command
	var errs []error
	for _, item := range runs {
		run := trail.ID(item.Name())
		spent, err := e.isSpent(run)
		if spent {
			err = e.openLayers(pool, run).store.Remove()
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (e *Engine) isSpent(run trail.ID) (bool, error) {
	if !run.Valid() {
		return false, nil
	}
	tip, err := e.Repo.ReadRef(run.Ref())
	if err != nil || tip.IsZero() {
		return err == nil, err
	}
	commit, err := e.Repo.ReadCommit(tip)
	return commit.Trailers().Get(trail.ResultTrailer) == string(trail.Done), err
}

// closeLayers ends a process's work on the run.
func (x *Execution) closeLayers() {
	if err := x.removeSpentLayers(x.pool); err != nil {
		x.board.warn("%v", err)
	}
}

// captureAndSeal returns the files of a step whose commands have ended, and
// stores what those have installed.
func (e *Engine) captureAndSeal(ctx context.Context, run trail.ID, step chains.StepID, lease *worktree.Lease) (worktree.Captured, error) {
	captured, err := lease.Capture(ctx)
	if err != nil {
		return captured, err
	}
	// A pool that is only asked for its folder holds nothing to close.
	changed, err := e.openLayers(e.Pool(), run).store.Seal(ctx, string(step), lease.Index())
	if err != nil || !changed {
		return captured, err
	}
	return lease.Capture(ctx)
}
