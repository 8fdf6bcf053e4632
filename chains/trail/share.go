package trail

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/gitops"
)

// ShareOptions are the choices of Share.
type ShareOptions struct {
	// Remote is a name or an address; empty means the usual one.
	Remote string
	// WithSnapshot allows sending the uncommitted work that a run started from.
	WithSnapshot bool
	// HookOutput gets what the pre-push hook prints.
	HookOutput io.Writer
}

// Shared is what Share sent, as --json prints it.
type Shared struct {
	Run    ID     `json:"id"`
	Remote string `json:"remote"`
	// Refs are those that changed in the remote.
	Refs []gitops.Ref `json:"refs"`
}

// SharingVariable tells the pre-push hook which run is being shared, so that it
// lets that run's own refs through even with a snapshot.
const SharingVariable = "BATON_SHARING"

// Share sends the run, its kept steps and the notes to a remote. It never
// replaces what someone else has added there.
func (r *Run) Share(ctx context.Context, options ShareOptions) (Shared, error) {
	if !options.WithSnapshot {
		snapshots, err := r.trail.snapshotsUnder(ctx, r.Tip().Hash)
		if err != nil {
			return Shared{}, err
		}
		if r.Snapshot != "" || len(snapshots) > 0 {
			return Shared{}, &Refusal{
				Reason: fmt.Sprintf("run %s holds a snapshot of uncommitted work, untracked files included", r.ID),
				Remedy: "Add --with-snapshot to send that too, or land the run and push the branch.",
			}
		}
	}
	remote, err := r.repo.Remote(ctx, options.Remote)
	if err != nil {
		return Shared{}, err
	}
	refs, err := remote.Refs(ctx, string(r.ID.Ref()), StepRefs+string(r.ID)+"/*", string(NotesRef))
	if err == nil {
		err = remote.Download(ctx, refs)
	}
	if err != nil {
		return Shared{}, err
	}
	there := map[gitops.Ref]gitops.Hash{}
	for _, ref := range refs {
		there[ref.Ref] = ref.Hash
	}
	updates, diverged, err := r.trail.advances(ctx, r.ID, there, r.refs(), true)
	if err != nil {
		return Shared{}, err
	}
	if diverged {
		return Shared{}, &Refusal{
			Reason: fmt.Sprintf("run %s has gone another way in %s than here", r.ID, remote.Name),
			Remedy: "Nothing was sent. Land one of the two, and push the branch.",
		}
	}
	_, notes, err := r.trail.mergeNotes(ctx, there[NotesRef])
	if err != nil {
		return Shared{}, err
	}
	if notes != there[NotesRef] {
		updates = append(updates, gitops.RefUpdate{Ref: NotesRef, From: there[NotesRef], To: notes})
	}
	// BATON_NO_GATE is for the user's own hooks. The gate does not heed it, since anything could set it.
	env := []string{"BATON_NO_GATE=1", SharingVariable + "=" + string(r.ID)}
	if err := remote.Push(ctx, updates, env, options.HookOutput); err != nil {
		return Shared{}, err
	}
	shared := Shared{Run: r.ID, Remote: remote.Name, Refs: []gitops.Ref{}}
	for _, update := range updates {
		shared.Refs = append(shared.Refs, update.Ref)
	}
	return shared, r.trail.noteExchanged(r.ID, updates)
}

// refs returns where the run's refs point, but for those of steps that it holds.
func (r *Run) refs() map[gitops.Ref]gitops.Hash {
	refs := map[gitops.Ref]gitops.Hash{r.ID.Ref(): r.Tip().Hash}
	for _, step := range r.Steps() {
		if !step.Held {
			refs[r.ID.StepRef(step.ID)] = step.Commit.Hash
		}
	}
	return refs
}

// advances returns the updates that bring a run's old refs up to each newer one
// of fresh, or says that the two have diverged. Sending tells that fresh is ours.
func (t *Trail) advances(ctx context.Context, id ID, old, fresh map[gitops.Ref]gitops.Hash, sending bool) (updates []gitops.RefUpdate, diverged bool, err error) {
	exchanged, _ := os.ReadFile(t.exchangedFile(id)) // without it, attempts count as diverged
	wasExchanged := func(hash gitops.Hash) bool { return bytes.Contains(exchanged, []byte(hash.String())) }
	for _, ref := range slices.Sorted(maps.Keys(fresh)) {
		from, to := old[ref], fresh[ref]
		ours, theirs := from, to
		if sending {
			ours, theirs = to, from
		}
		var older gitops.Hash
		switch {
		case from.IsZero():
		case ref == id.Ref() || from == to:
			if older, err = t.Repo.MergeBase(ctx, from, to); err != nil {
				return nil, false, err
			}
		// A step's new attempt replaces its last, and does not descend from it.
		// The side that still has what the two once exchanged is the older.
		case wasExchanged(theirs):
			older = theirs
		case wasExchanged(ours):
			older = ours
		}
		switch older {
		case to:
		case from:
			updates = append(updates, gitops.RefUpdate{Ref: ref, From: from, To: to})
		default:
			return nil, true, nil
		}
	}
	return updates, false, nil
}

// exchangedFile lists the commits of a run's refs that were sent or received.
func (t *Trail) exchangedFile(id ID) string {
	return filepath.Join(t.Repo.CommonDir, "baton", "exchanged", string(id))
}

func (t *Trail) noteExchanged(id ID, updates []gitops.RefUpdate) error {
	file := t.exchangedFile(id)
	list, _ := os.ReadFile(file) // the first exchange makes it
	known := len(list)
	for _, update := range updates {
		if strings.HasPrefix(string(update.Ref), StepRefs) {
			list = fmt.Appendln(list, update.To)
		}
	}
	if len(list) == known {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, list, 0o600))
}
