package step

import (
	"cmp"
	"errors"
	"fmt"

	"gitbaton/chains/redact"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// failedAttempt is what a member is told of its attempt in the parent run.
type failedAttempt struct {
	Error string
	// Kept says that the member starts with that attempt's changes.
	Kept bool
}

// takeUpFailed returns the edits that give a retried member the work that it
// left in the parent run. It gives none if this clone lacks that work, or if
// one of its files has changed since.
func (t *attempt) takeUpFailed() (gitops.Edits, error) {
	retried, err := t.runner.retried()
	missing, found := retried[t.id]
	if err != nil || !found {
		return gitops.Edits{}, err
	}
	t.failed = &failedAttempt{Error: missing.Error}
	commit, err := t.run.Repo.ReadCommit(gitops.ParseHash(missing.Commit))
	if errors.Is(err, gitops.ErrNotFound) {
		return gitops.Edits{}, nil
	} else if err != nil {
		return nil, fmt.Errorf("read its failed attempt: %w", err)
	}
	earlier := trail.StepOf(commit)
	reason, err := t.run.StepText(earlier, trail.ErrorFile)
	if err != nil {
		return nil, err
	}
	t.failed.Error = t.spec.shorten(cmp.Or(reason, missing.Error), readsLimit/4, "the check's own output")
	changes, err := t.run.ChangesOf(earlier)
	edits := gitops.Edits{}
	for _, change := range changes {
		if redact.IsNote(trail.RunOf(commit), change.Path) || !t.runner.inScope(t.spec, change.Path) {
			continue
		}
		now, err := t.run.Repo.Lookup(t.spec.given(), change.Path)
		if err != nil || now != change.Old {
			return gitops.Edits{}, err
		}
		edits[change.Path] = change.New
	}
	t.failed.Kept = len(edits) > 0
	return edits, err
}
