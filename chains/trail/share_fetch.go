package trail

import (
	"context"
	"maps"
	"slices"
	"strings"

	"gitbaton/chains"
	"gitbaton/gitops"
)

// Arrival is what fetching did with a run.
type Arrival string

// The arrivals. With the last four, the run here is left as it is.
const (
	Added      Arrival = "added"
	Updated    Arrival = "updated"
	Ahead      Arrival = "ahead"
	Diverged   Arrival = "diverged"
	Busy       Arrival = "running"
	Unreadable Arrival = "unreadable"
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
	ID     ID      `json:"id"`
	Result Arrival `json:"result"`
	// Error says why it is Unreadable.
	Error string `json:"error,omitempty"`
}

// Fetch brings a remote's runs and notes. A run here only ever moves forward.
func (t *Trail) Fetch(ctx context.Context, name string) (Fetched, error) {
	remote, err := t.Repo.Remote(ctx, name)
	if err != nil {
		return Fetched{}, err
	}
	refs, err := remote.Refs(ctx, RunRefs+"*", StepRefs+"*", string(NotesRef))
	if err == nil {
		err = remote.Download(ctx, refs)
	}
	if err != nil {
		return Fetched{}, err
	}
	heads, err := t.Heads(ctx)
	if err != nil {
		return Fetched{}, err
	}
	local := map[ID]Head{}
	for _, head := range heads {
		local[head.ID] = head
	}
	fetched := Fetched{Remote: remote.Name, Runs: []FetchedRun{}}
	for _, head := range remoteHeads(refs) {
		run, err := t.receive(ctx, local[head.ID], head)
		if err != nil {
			return fetched, err
		}
		if run.Result != "" {
			fetched.Runs = append(fetched.Runs, run)
		}
	}
	if at := slices.IndexFunc(refs, func(p gitops.Pointer) bool { return p.Ref == NotesRef }); at >= 0 {
		before, after, err := t.mergeNotes(ctx, refs[at].Hash)
		fetched.Notes = before != after
		return fetched, err
	}
	return fetched, nil
}

func remoteHeads(refs []gitops.Pointer) (heads []Head) {
	kept := map[ID]map[chains.StepID]gitops.Hash{}
	for _, ref := range refs {
		if id, ok := strings.CutPrefix(string(ref.Ref), RunRefs); ok && ID(id).Valid() {
			kept[ID(id)] = map[chains.StepID]gitops.Hash{}
			heads = append(heads, Head{ID: ID(id), Tip: ref.Hash, Kept: kept[ID(id)]})
		}
	}
	for _, ref := range refs {
		if id, step, _ := strings.Cut(strings.TrimPrefix(string(ref.Ref), StepRefs), "/"); kept[ID(id)] != nil {
			kept[ID(id)][chains.StepID(step)] = ref.Hash
		}
	}
	sortHeads(heads)
	return heads
}

// receive moves our refs of a run, which may be none, forward to theirs.
func (t *Trail) receive(ctx context.Context, ours, theirs Head) (FetchedRun, error) {
	result := FetchedRun{ID: theirs.ID}
	if ours.Tip == theirs.Tip && maps.Equal(ours.Kept, theirs.Kept) {
		return result, nil
	}
	fresh, err := t.Load(theirs)
	if err != nil {
		return FetchedRun{ID: theirs.ID, Result: Unreadable, Error: err.Error()}, nil //nolint:nilerr // one bad run does not stop the others
	}
	old, wanted := map[gitops.Ref]gitops.Hash{theirs.ID.Ref(): ours.Tip}, fresh.refs()
	for step, hash := range ours.Kept {
		old[ours.ID.StepRef(step)] = hash
	}
	if !ours.Tip.IsZero() {
		run, err := t.Load(ours)
		if err != nil {
			return result, err
		}
		for _, step := range run.Steps() {
			if step.Held {
				delete(wanted, run.ID.StepRef(step.ID))
			}
		}
	}
	updates, diverged, err := t.advances(ctx, theirs.ID, old, wanted, false)
	if err != nil {
		return result, err
	}
	pulse, err := t.Pulse(theirs.ID)
	switch {
	case err != nil:
	case diverged:
		result.Result = Diverged
	case len(updates) == 0 && ours.Tip != theirs.Tip:
		result.Result = Ahead
	case len(updates) == 0:
	case pulse.Alive:
		result.Result = Busy
	default:
		if result.Result = Updated; ours.Tip.IsZero() {
			result.Result = Added
		}
		if err = t.Repo.UpdateRefs(updates...); err == nil {
			err = t.noteExchanged(theirs.ID, updates)
		}
	}
	return result, err
}
