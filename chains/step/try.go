package step

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"gitbaton/agents/tools"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/worktree"
)

// Edits is what the user changed while trying a run.
type Edits struct {
	Files []gitops.FileStat
	// Patch is the file that keeps them, if there are any.
	Patch string
}

// Try calls use with the tools of a scratch worktree at spec's base, and saves
// the edits made there, without secrets, also with an error. It takes the place
// of Start, and needs no lock on the run, which it does not change.
func (r *Runner) Try(ctx context.Context, spec Spec, use func(*tools.Workspace) error) (edits Edits, err error) {
	r.layers, r.sandbox = r.Worktrees.layers(r.Run), sync.OnceValue(r.newSandbox)
	if err := r.salvage(ctx, nil); err != nil {
		return edits, err
	}
	scratch := &Scratch{Runner: r, Spec: spec, tried: true}
	err = scratch.use(ctx, spec, spec.given(), func(w *workspace) error {
		useErr := use(w.files.tools)
		var saveErr error
		// Edits are saved also when the terminal has gone away.
		edits, saveErr = saveEdits(context.WithoutCancel(ctx), w.files)
		return errors.Join(useErr, saveErr)
	})
	return edits, errors.Join(err, scratch.Close(ctx, trail.Done, ""))
}

// saveEdits writes to the run's local folder how the files differ from those that were tried.
func saveEdits(ctx context.Context, files *checkout) (Edits, error) {
	run := files.run
	left, err := files.finalCapture(ctx)
	if err != nil {
		return Edits{}, err
	}
	before, err := run.Code(files.given)
	if err != nil {
		return Edits{}, err
	}
	after, err := run.Code(left.Tree)
	if err != nil || before == after {
		return Edits{}, err
	}
	var patch bytes.Buffer
	if err := run.Repo.BinaryPatch(ctx, &patch, before, after); err != nil {
		return Edits{}, err
	}
	edits := Edits{Patch: filepath.Join(run.Local(), fmt.Sprintf("try-%.10s.patch", after))}
	if err := errors.Join(os.MkdirAll(run.Local(), 0o700), trail.ReplaceLocal(edits.Patch, patch.Bytes())); err != nil {
		return Edits{}, fmt.Errorf("save the edits, which `git diff %s %s` still shows: %w", before, after, err)
	}
	edits.Files, err = run.Repo.DiffStat(ctx, before, after)
	return edits, err
}

// saveAbandonedTry saves the edits of a `try` that was killed, and tells where.
func (w *Worktrees) saveAbandonedTry(ctx context.Context, who owner, lease *worktree.Lease, tell func(string)) error {
	// A run that is only in a branch's history has no ref to read it by.
	run, err := w.Runs.Find(ctx, string(who.Run))
	if errors.Is(err, trail.ErrNoRun) || errors.As(err, new(*trail.SquashedError)) {
		return nil // the user has removed the run
	} else if err != nil {
		return err
	}
	files, _, err := w.abandoned(run, who, lease)
	if err != nil {
		return err
	}
	edits, err := saveEdits(ctx, files)
	if err != nil {
		return err
	}
	if edits.Patch != "" {
		tell(fmt.Sprintf("a `try` of run %s was killed; the edits made there are saved for `git apply` in %s", run.ID, edits.Patch))
	}
	return files.layers.Forget(string(who.Step))
}
