package share

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Outcome is what fetching did with a run.
type Outcome string

// The outcomes. With the last four, the run here is left as it is.
const (
	Added      Outcome = "added"
	Updated    Outcome = "updated"
	Ahead      Outcome = "ahead"
	Diverged   Outcome = "diverged"
	Busy       Outcome = "running"
	Unreadable Outcome = "unreadable"
)

// Fetched is what Fetch found, as --json prints it.
type Fetched struct {
	Remote string `json:"remote"`
	// Runs leaves out those that are the same in both.
	Runs []FetchedRun `json:"runs"`
	// Notes says that notes were added.
	Notes bool `json:"notes"`
}

// FetchedRun is a run of the remote.
type FetchedRun struct {
	ID     trail.ID `json:"id"`
	Result Outcome  `json:"result"`
	// Error says why it is Unreadable.
	Error string `json:"error,omitempty"`
}

// Fetch brings the runs and notes of a remote, by default the usual one.
func Fetch(ctx context.Context, runs *trail.Trail, name string) (Fetched, error) {
	remote, refs, err := download(ctx, runs.Repo, name, "*")
	if err != nil {
		return Fetched{}, err
	}
	heads, err := runs.Heads(ctx)
	if err != nil {
		return Fetched{}, err
	}
	local := map[trail.ID]trail.Head{}
	for _, head := range heads {
		local[head.ID] = head
	}
	fetched := Fetched{Remote: remote.Name, Runs: []FetchedRun{}}
	for _, head := range trail.HeadsOf(refs) {
		outcome, err := receive(ctx, runs, local[head.ID], head)
		if outcome == Unreadable { // one bad run does not stop the others
			fetched.Runs = append(fetched.Runs, FetchedRun{ID: head.ID, Result: outcome, Error: err.Error()})
		} else if err != nil {
			return fetched, fmt.Errorf("receive run %s: %w", head.ID, err)
		} else if outcome != "" {
			fetched.Runs = append(fetched.Runs, FetchedRun{ID: head.ID, Result: outcome})
		}
	}
	if at := slices.IndexFunc(refs, func(p gitops.Pointer) bool { return p.Ref == trail.NotesRef }); at >= 0 {
		before, after, err := mergeNotes(ctx, runs.Repo, refs[at].Hash)
		fetched.Notes = before != after
		return fetched, err
	}
	return fetched, nil
}

// receive moves our refs of a run, which may be none, forward to theirs. The
// outcome is empty if theirs has nothing new, and Unreadable comes with an error.
func receive(ctx context.Context, runs *trail.Trail, ours, theirs trail.Head) (Outcome, error) {
	if ours.Tip == theirs.Tip && maps.Equal(ours.Kept, theirs.Kept) {
		return "", nil
	}
	fresh, err := runs.Load(theirs)
	if err != nil {
		return Unreadable, err
	}
	outcome, wanted := Added, refsOf(fresh)
	if !ours.Tip.IsZero() {
		outcome = Updated
		run, err := runs.Load(ours)
		if err != nil {
			return "", err
		}
		for _, step := range run.Steps() {
			if step.InTip {
				delete(wanted, run.ID.StepRef(step.ID))
			}
		}
	}
	updates, err := advances(ctx, runs.Repo, theirs.ID, ours.Refs(), wanted, false)
	switch {
	case errors.Is(err, errDiverged):
		return Diverged, nil
	case err != nil || len(updates) == 0 && ours.Tip == theirs.Tip:
		return "", err
	case len(updates) == 0:
		return Ahead, nil
	}
	if liveness, err := runs.Liveness(theirs.ID); err != nil || liveness.Alive {
		return Busy, err
	}
	if err := runs.Repo.UpdateRefs(updates...); err != nil {
		return "", err
	}
	return outcome, noteExchanged(runs.Repo, theirs.ID, updates)
}
