package step

import (
	"context"
	"errors"
	"sync"

	"gitbaton/agents/tools"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Try calls use with the tools of a scratch worktree at spec's base, and returns
// the files as it left them, without secrets. It takes the place of Start, and
// needs no lock on the run, which it does not change.
func (r *Runner) Try(ctx context.Context, spec Spec, use func(*tools.Workspace) error) (left gitops.Hash, err error) {
	r.layers, r.sandbox = r.Worktrees.layers(r.Run), sync.OnceValue(r.newSandbox)
	scratch := &Scratch{Runner: r, Spec: spec}
	err = scratch.use(ctx, spec, spec.given(), func(w *workspace) error {
		useErr := use(w.files.tools)
		// Edits are saved also when the terminal has gone away.
		files, err := w.files.finalCapture(context.WithoutCancel(ctx))
		left = files.Tree
		return errors.Join(useErr, err)
	})
	return left, errors.Join(err, scratch.Close(ctx, trail.Done, ""))
}
