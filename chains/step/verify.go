package step

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// HasChecks reports whether a run has --verify, or a step with a verify of its own.
func HasChecks(run *trail.Run) bool {
	hasVerify := func(slot chains.Slot) bool { return len(slot.Step.Verify) > 0 }
	return slices.Contains(run.Inputs, "verify") || slices.ContainsFunc(run.Chain.Slots(), hasVerify)
}

// verify runs the step's verify commands, and returns the first that fails.
// If none does, the step's capture is then a tree that they passed on.
//
// Checks that change files, as formatters do, are run once more on the result.
// If they change it again, it is committed as they found it.
func (w *workspace) verify(ctx context.Context) (failure, err error) {
	if len(w.spec.Step.Verify) == 0 {
		captured, err := w.files.capture(ctx)
		return captured.Unrestored, err
	}
	if err := w.files.readyToWrite(ctx); err != nil {
		return nil, err
	}
	if err := w.keepCheckValues(); err != nil {
		return nil, fmt.Errorf("store the variables of its checks: %w", err)
	}
	first, err := w.checkOnce(ctx)
	if err != nil || first.failure != nil {
		return first.failure, err
	}
	if len(first.changed) == 0 {
		return nil, w.files.markPassed(ctx, first.after)
	}
	second, err := w.checkOnce(ctx)
	switch {
	case err != nil:
		return nil, err
	case second.failure != nil:
		return fmt.Errorf("the check passed but changed %s, and on those files %w", list.Brief(first.changed), second.failure), nil
	case len(second.changed) == 0:
		w.notice("the check changed " + list.Brief(first.changed) + ", and passed again on the result")
		return nil, w.files.markPassed(ctx, second.after)
	}
	w.runner.Report.Warn("%s: the check changes %s each time; what it last passed on is committed", w.files.id, list.Brief(second.changed))
	return nil, w.files.markPassed(ctx, second.before)
}

// checkResult is how one run of a step's checks went.
type checkResult struct {
	failure       error
	before, after gitops.Hash
	// changed is how those trees differ, apart from handoffs and memory.
	changed []string
}

// checkOnce only peeks at the files: a capture would end a server that the step started for its checks.
func (w *workspace) checkOnce(ctx context.Context) (checkResult, error) {
	before, err := w.files.peek(ctx)
	if err == nil && len(w.files.patched) > 0 {
		err = w.files.seal(ctx) // which takes those edits back
	}
	if err != nil {
		return checkResult{}, err
	}
	failure, err := w.checkRedacted(ctx, before)
	w.files.captured = nil
	if err != nil || failure != nil {
		return checkResult{failure: failure}, err
	}
	after, err := w.files.peek(ctx)
	if err != nil {
		return checkResult{}, err
	}
	changes, err := w.runner.Run.Repo.Changes(before.Tree, after.Tree)
	changed := slices.DeleteFunc(list.Paths(changes), func(name string) bool { return redact.IsNote(w.runner.Run.ID, name) })
	return checkResult{before: before.Tree, after: after.Tree, changed: changed}, err
}

// checkRedacted runs the checks on what will be committed: with the user's
// secrets back in their places, and new ones masked.
func (w *workspace) checkRedacted(ctx context.Context, captured redact.Files) (failure, err error) {
	if captured.Unrestored != nil {
		return captured.Unrestored, nil
	}
	if err := captured.WriteBack(w.runner.Run.Repo, w.files.lease.Dir()); err != nil {
		return nil, fmt.Errorf("mask secrets in the worktree: %w", err)
	}
	note := struct{ Masked, Withheld string }{list.Brief(captured.Masked), list.Brief(captured.Withheld)}
	if note.Masked != "" {
		w.runner.Report.Warn("%s: its checks run with a secret masked in %s", w.files.id, note.Masked)
	}
	if note.Withheld != "" {
		w.runner.Report.Warn("%s: its checks run without %s, whose secrets are not committed", w.files.id, note.Withheld)
	}
	failure, err = w.checkWithoutLeftovers(ctx)
	if failure != nil && note.Masked+note.Withheld != "" {
		failure = fmt.Errorf("%w\n%s", failure, prompt("masked.md", note))
	}
	return failure, err
}

// checkWithoutLeftovers runs the checks without the files that the step made and that
// will not be committed. If they fail so, they run again with those that its builds
// made. If they pass then, every later capture names the files.
func (w *workspace) checkWithoutLeftovers(ctx context.Context) (failure, err error) {
	lease := w.files.lease
	lacking, failure, err := w.checkWithout(ctx, nil)
	if failure == nil || err != nil {
		return failure, err
	}
	// A folder stands for many files, which a build may have put there whoever made the folder.
	built := slices.DeleteFunc(slices.Clone(lacking), func(name string) bool {
		return (w.files.hand.wrote(name) || lease.Wrote(name)) && !disk.IsDir(filepath.Join(lease.Dir(), name))
	})
	handmade := lacking
	if len(built) > 0 {
		if handmade, failure, err = w.checkWithout(ctx, w.files.hand.wrote); err != nil {
			return nil, err
		}
	}
	if failure == nil {
		return nil, lease.NoteNeeded(built)
	}
	note := struct{ Patched, Ignored string }{list.Brief(w.files.takenBack), list.Brief(handmade)}
	if note.Patched+note.Ignored != "" {
		failure = fmt.Errorf("%w\n%s", failure, prompt("handmade.md", note))
	}
	return failure, nil
}

// checkWithout runs the checks without the uncommitted files that only selects, or
// for nil without all. It returns those that the checks did not make again.
func (w *workspace) checkWithout(ctx context.Context, only func(name string) bool) (lacking []string, failure, err error) {
	lease := w.files.lease
	if err := lease.HideOnly(ctx, only); err != nil {
		return nil, nil, err
	}
	failure, err = w.runChecks(ctx, w.spec.Step.Verify...)
	lacking, unhideErr := lease.Unhide()
	return lacking, failure, errors.Join(err, unhideErr)
}

// markPassed ends what commands left running, and makes tree the step's capture,
// whatever they have written since the checks.
func (c *checkout) markPassed(ctx context.Context, tree gitops.Hash) error {
	if _, err := c.capture(ctx); err != nil {
		return err
	}
	c.captured.Tree = tree
	c.passed = c.captured
	return nil
}
