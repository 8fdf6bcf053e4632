// Package share exchanges runs and review notes with a remote. On either side
// their refs only ever move forward.
//
// A remote also holds all the state of a fan-out that is spread: an [Offer] of
// its items, and for each shard a [Log] of what workers have done of them.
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

	withoutNotes bool
}

// Sent is what Send changed in the remote, as --json prints it.
type Sent struct {
	Run    trail.ID `json:"id"`
	Remote string   `json:"remote"`
	// Refs are those that changed in the remote.
	Refs []gitops.Ref `json:"refs"`
}

// RunVariable tells the pre-push hook which runs are being shared, so that it
// lets their own refs through even with a snapshot. Spaces part the ids.
const RunVariable = "BATON_SHARING"

// IsSending reports, in a pre-push hook, whether a ref is one of a run that
// git-baton is sending, having made its own check for snapshots.
func IsSending(ref string) bool {
	return slices.ContainsFunc(strings.Fields(os.Getenv(RunVariable)), func(name string) bool {
		id := trail.ID(name)
		return id.Valid() && (ref == string(id.Ref()) || strings.HasPrefix(ref, string(id.StepRef(""))) || strings.HasPrefix(ref, shardRefs(id)))
	})
}

// Send is SendAll for one run.
func Send(ctx context.Context, run *trail.Run, request Request) (Sent, error) {
	sent, err := SendAll(ctx, run.Repo, []*trail.Run{run}, request)
	sent.Run = run.ID
	return sent, err
}

// SendAll sends runs, their kept steps, the runs that they follow and the notes
// in one push, or none if the remote has it all. It never replaces what someone
// else has added there.
func SendAll(ctx context.Context, repo *gitops.Repo, runs []*trail.Run, request Request) (Sent, error) {
	for _, run := range runs {
		if err := checkPublic(ctx, run, request); err != nil {
			return Sent{}, err
		}
	}
	all, err := withAncestors(ctx, runs)
	if err != nil {
		return Sent{}, err
	}
	ids := make([]string, len(all))
	for i, run := range all {
		ids[i] = string(run.ID)
	}
	remote, refs, err := download(ctx, repo, request.Remote, ids...)
	if err != nil {
		return Sent{}, err
	}
	there := map[gitops.Ref]gitops.Hash{}
	for _, ref := range refs {
		there[ref.Ref] = ref.Hash
	}
	var updates []gitops.RefUpdate
	byRun := map[trail.ID][]gitops.RefUpdate{}
	for i, run := range all {
		byRun[run.ID], err = advances(ctx, repo, run.ID, there, refsOf(run), true)
		switch {
		case errors.Is(err, errDiverged) && i >= len(runs): // its child's commits hold all that the child needs of it
		case errors.Is(err, errDiverged):
			return Sent{}, &trail.Refusal{
				Reason: fmt.Sprintf("run %s has gone another way in %s than here", run.ID, remote.Name),
				Remedy: "Nothing was sent. Land one of the two, and push the branch.",
			}
		case err != nil:
			return Sent{}, err
		}
		updates = append(updates, byRun[run.ID]...)
	}
	notes := there[trail.NotesRef]
	if !request.withoutNotes {
		if _, notes, err = mergeNotes(ctx, repo, notes); err != nil {
			return Sent{}, fmt.Errorf("merge the notes of %s: %w", remote.Name, err)
		}
	}
	if notes != there[trail.NotesRef] {
		updates = append(updates, gitops.RefUpdate{Ref: trail.NotesRef, From: there[trail.NotesRef], To: notes})
	}
	if err := remote.Push(ctx, updates, hookEnv(ids...), request.HookOutput); err != nil {
		return Sent{}, err
	}
	sent := Sent{Remote: remote.Name, Refs: []gitops.Ref{}}
	for _, update := range updates {
		sent.Refs = append(sent.Refs, update.Ref)
	}
	for id, updates := range byRun {
		if err := noteExchanged(repo, id, updates); err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// hookEnv returns the variables that tell the pre-push hook which runs are being sent.
func hookEnv(ids ...string) []string {
	// BATON_NO_GATE is for the user's own hooks. The gate does not heed it, since anything could set it.
	return []string{"BATON_NO_GATE=1", RunVariable + "=" + strings.Join(ids, " ")}
}

// checkPublic refuses a run that would publish uncommitted work unasked.
func checkPublic(ctx context.Context, run *trail.Run, request Request) error {
	if request.WithSnapshot {
		return nil
	}
	private, err := run.HoldsUncommitted(ctx)
	if err != nil || !private {
		return err
	}
	return &trail.Refusal{
		Reason: fmt.Sprintf("run %s holds a snapshot of uncommitted work, untracked files included", run.ID),
		Remedy: "Add --with-snapshot to send that too, or land the run and push the branch.",
	}
}

// withAncestors returns runs, and after them those of their ancestors that have a ref.
func withAncestors(ctx context.Context, runs []*trail.Run) ([]*trail.Run, error) {
	all := slices.Clone(runs)
	for _, run := range runs {
		for _, ancestor := range run.Ancestors() {
			if slices.ContainsFunc(all, func(r *trail.Run) bool { return r.ID == ancestor.Run }) {
				continue
			}
			earlier, err := run.Trail.Reload(ctx, ancestor.Run)
			if errors.Is(err, gitops.ErrNotFound) {
				continue
			} else if err != nil {
				return nil, err
			}
			// A record can name any run as its ancestor. One of the line has the same snapshot.
			if earlier.Base == run.Base && earlier.Snapshot == run.Snapshot {
				all = append(all, earlier)
			}
		}
	}
	return all, nil
}

// download finds a remote, lists its notes and the refs of the runs whose ids
// match the globs, and fetches their commits. No ref here moves.
func download(ctx context.Context, repo *gitops.Repo, name string, ids ...string) (*gitops.Remote, []gitops.Pointer, error) {
	remote, err := repo.Remote(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	patterns := []string{string(trail.NotesRef)}
	for _, id := range ids {
		patterns = append(patterns, trail.RunRefs+id, trail.StepRefs+id+"/*")
	}
	refs, err := remote.Refs(ctx, patterns...)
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
