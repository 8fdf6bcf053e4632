// Package share exchanges runs and review notes with a remote. On either side a
// ref only ever moves forward.
package share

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

	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Request holds the choices of Send.
type Request struct {
	// Remote is a name or an address; empty means the usual one.
	Remote string
	// WithSnapshot allows sending the uncommitted work that a run started from.
	WithSnapshot bool
	// HookOutput gets what the pre-push hook prints.
	HookOutput io.Writer
}

// Sent is what Send changed in the remote, as --json prints it.
type Sent struct {
	Run    trail.ID `json:"id"`
	Remote string   `json:"remote"`
	// Refs are those that changed in the remote.
	Refs []gitops.Ref `json:"refs"`
}

// RunVariable tells the pre-push hook which run is being shared, so that it
// lets that run's own refs through even with a snapshot.
const RunVariable = "BATON_SHARING"

// Send pushes the run, its kept steps and the notes to a remote. It never
// replaces what someone else has added there.
func Send(ctx context.Context, run *trail.Run, request Request) (Sent, error) {
	if !request.WithSnapshot {
		if private, err := run.HoldsUncommitted(ctx); err != nil {
			return Sent{}, err
		} else if private {
			return Sent{}, &trail.Refusal{
				Reason: fmt.Sprintf("run %s holds a snapshot of uncommitted work, untracked files included", run.ID),
				Remedy: "Add --with-snapshot to send that too, or land the run and push the branch.",
			}
		}
	}
	remote, refs, err := download(ctx, run.Repo, request.Remote, string(run.ID))
	if err != nil {
		return Sent{}, err
	}
	there := map[gitops.Ref]gitops.Hash{}
	for _, ref := range refs {
		there[ref.Ref] = ref.Hash
	}
	updates, err := advances(ctx, run.Repo, run.ID, there, refsOf(run), true)
	if errors.Is(err, errDiverged) {
		return Sent{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s has gone another way in %s than here", run.ID, remote.Name),
			Remedy: "Nothing was sent. Land one of the two, and push the branch.",
		}
	} else if err != nil {
		return Sent{}, err
	}
	_, notes, err := mergeNotes(ctx, run.Repo, there[trail.NotesRef])
	if err != nil {
		return Sent{}, fmt.Errorf("merge the notes of %s: %w", remote.Name, err)
	}
	if notes != there[trail.NotesRef] {
		updates = append(updates, gitops.RefUpdate{Ref: trail.NotesRef, From: there[trail.NotesRef], To: notes})
	}
	// BATON_NO_GATE is for the user's own hooks. The gate does not heed it, since anything could set it.
	env := []string{"BATON_NO_GATE=1", RunVariable + "=" + string(run.ID)}
	if err := remote.Push(ctx, updates, env, request.HookOutput); err != nil {
		return Sent{}, err
	}
	sent := Sent{Run: run.ID, Remote: remote.Name, Refs: []gitops.Ref{}}
	for _, update := range updates {
		sent.Refs = append(sent.Refs, update.Ref)
	}
	return sent, noteExchanged(run.Repo, run.ID, updates)
}

// download finds a remote, lists its notes and the refs of the runs whose ids
// match a glob, and fetches their commits. No ref here moves.
func download(ctx context.Context, repo *gitops.Repo, name, ids string) (*gitops.Remote, []gitops.Pointer, error) {
	remote, err := repo.Remote(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	refs, err := remote.Refs(ctx, trail.RunRefs+ids, trail.StepRefs+ids+"/*", string(trail.NotesRef))
	if err != nil {
		return nil, nil, err
	}
	return remote, refs, remote.Download(ctx, refs)
}

// refsOf returns the refs that hold all of a run's work: its tip, and one for each
// step that the tip lacks.
func refsOf(run *trail.Run) map[gitops.Ref]gitops.Hash {
	refs := map[gitops.Ref]gitops.Hash{run.ID.Ref(): run.Tip().Hash}
	for _, step := range run.Kept() {
		refs[run.ID.StepRef(step.ID)] = step.Commit.Hash
	}
	return refs
}

var errDiverged = errors.New("the run has gone two ways")

// advances returns the updates that bring a run's old refs up to each newer one
// of fresh, or fails with errDiverged. Sending says that fresh is this clone's.
func advances(ctx context.Context, repo *gitops.Repo, id trail.ID, old, fresh map[gitops.Ref]gitops.Hash, sending bool) (updates []gitops.RefUpdate, err error) {
	exchanged, _ := os.ReadFile(ExchangedFile(repo, id)) // without it, attempts count as diverged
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
			if older, err = repo.MergeBase(ctx, from, to); err != nil {
				return nil, err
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
			return nil, errDiverged
		}
	}
	return updates, nil
}

// ExchangedFile returns the file that lists the commits of a run's kept steps
// that were sent or received.
func ExchangedFile(repo *gitops.Repo, id trail.ID) string {
	return filepath.Join(repo.CommonDir, "baton", "exchanged", string(id))
}

func noteExchanged(repo *gitops.Repo, id trail.ID, updates []gitops.RefUpdate) error {
	file := ExchangedFile(repo, id)
	list, _ := os.ReadFile(file) // the first exchange makes it
	known := len(list)
	for _, update := range updates {
		if strings.HasPrefix(string(update.Ref), trail.StepRefs) {
			list = fmt.Appendln(list, update.To)
		}
	}
	if len(list) == known {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, list, 0o600))
}
