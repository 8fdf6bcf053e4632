package trail

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"gitbaton/gitops"
)

const (
	// keptReviews is how many of the newest review runs are never trimmed.
	keptReviews = 20
	// reviewCache says of each run whether it is a review, which never changes.
	reviewCache = "reviews.1"
	// pruneBatch runs go in one transaction, since each rewrites packed-refs.
	pruneBatch = 100
)

// PruneOptions say which runs to remove, besides old reviews.
type PruneOptions struct {
	// Before, unless zero, selects the runs that have done nothing since.
	Before time.Time
	// Force removes those with work that has not landed too.
	Force bool
	// DryRun removes nothing.
	DryRun bool
	// Salvaged says that what killed runs left in worktrees has been committed.
	// Otherwise they may have changes that no commit shows.
	Salvaged bool
}

// Pruned is what Prune did.
type Pruned struct {
	Removed []ID     `json:"removed"`
	Spared  []Spared `json:"spared"`
}

// Spared is a run that was old enough to go, and why it stays.
type Spared struct {
	ID  ID     `json:"id"`
	Why string `json:"why"`
}

// The reasons for sparing a run.
const (
	SparedRunning  = "running"
	SparedUnlanded = "unlanded"
	SparedDamaged  = "unreadable"
)

// TrimReviews removes all but the newest review runs. Their verdicts stay.
func (t *Trail) TrimReviews(ctx context.Context) error {
	_, err := t.Prune(ctx, PruneOptions{})
	return err
}

// Prune removes runs: their refs, their steps' branches and their transcripts.
// What they cost is kept. It never removes one that is running.
func (t *Trail) Prune(ctx context.Context, options PruneOptions) (Pruned, error) {
	pruned := Pruned{Removed: []ID{}, Spared: []Spared{}}
	heads, err := t.Heads(ctx)
	if err != nil {
		return pruned, err
	}
	surplus := t.surplusReviews(heads)
	var landed map[ID]arrival
	if !options.Before.IsZero() && !options.Force {
		if landed, err = t.landed(ctx); err != nil {
			return pruned, err
		}
	}
	var doomed []Head
	for _, head := range heads {
		if !surplus[head.ID] && options.Before.IsZero() {
			continue
		}
		old, why, err := t.judge(head, surplus[head.ID], landed, options)
		if err != nil {
			return pruned, err
		}
		if old && why != "" {
			pruned.Spared = append(pruned.Spared, Spared{head.ID, why})
		} else if old && options.DryRun {
			pruned.Removed = append(pruned.Removed, head.ID)
		} else if old {
			doomed = append(doomed, head)
		}
	}
	for batch := range slices.Chunk(doomed, pruneBatch) {
		if err := t.remove(ctx, batch, &pruned); err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

// surplusReviews reads only the runs that are new since it was last called.
func (t *Trail) surplusReviews(heads []Head) map[ID]bool {
	if len(heads) <= keptReviews {
		return nil
	}
	known, now := readCache[map[ID]bool](t, reviewCache), make(map[ID]bool, len(heads))
	surplus, reviews, learnt := map[ID]bool{}, 0, false
	for _, head := range heads {
		review, ok := known[head.ID]
		if !ok {
			run, err := t.Load(head)
			review, learnt = err == nil && run.Options.Review, true
		}
		if now[head.ID] = review; review {
			reviews++
			surplus[head.ID] = reviews > keptReviews
		}
	}
	if learnt {
		writeCache(t, reviewCache, now)
	}
	return surplus
}

// judge says whether a run is due to go and, if it must stay all the same, why.
func (t *Trail) judge(head Head, surplus bool, landed map[ID]arrival, options PruneOptions) (due bool, spared string, err error) {
	run, err := t.Load(head)
	if err != nil {
		day, _ := time.Parse("20060102", string(head.ID[:8]))
		if !options.Force {
			spared = SparedDamaged
		}
		return day.AddDate(0, 0, 1).Before(options.Before), spared, nil
	}
	if !surplus && !run.lastActive().Before(options.Before) {
		return false, "", nil
	}
	pulse, err := t.Pulse(head.ID)
	switch {
	case err != nil:
		return false, "", err
	case pulse.Alive:
		return true, SparedRunning, nil
	case options.Force || run.Options.Review || run.isAmong(landed):
		return true, "", nil
	case pulse.Died && !options.Salvaged:
		return true, SparedUnlanded, nil
	}
	if changed, err := run.hasChanges(); changed || err != nil {
		return true, SparedUnlanded, err
	}
	return true, "", nil
}

func (r *Run) lastActive() time.Time {
	last := r.Created
	for _, step := range r.Steps() {
		if end := step.Commit.When.Add(step.Duration); end.After(last) {
			last = end
		}
	}
	return last
}

// hasChanges reports whether the tip or a kept step changed code or memory.
func (r *Run) hasChanges() (bool, error) {
	start, err := r.Code(r.Start.Tree)
	if err != nil {
		return false, err
	}
	for _, hash := range r.refs() {
		commit, err := r.repo.ReadCommit(hash)
		if err != nil {
			return false, err
		}
		if code, err := r.Code(commit.Tree); code != start || err != nil {
			return true, err
		}
	}
	return false, nil
}

// remove deletes runs under their locks, so that none is resumed meanwhile.
func (t *Trail) remove(ctx context.Context, heads []Head, pruned *Pruned) error {
	var updates []gitops.RefUpdate
	var ids []ID
	// Under its lock a run would be listed as running.
	if err := t.noteSpending(ctx, heads); err != nil {
		return fmt.Errorf("keep the costs of the runs to remove: %w", err)
	}
	for _, head := range heads {
		// A run that was only fetched has no lock, and must not look like ours.
		if _, err := os.Stat(t.Local(head.ID)); err == nil {
			lock, err := t.newRun(Record{ID: head.ID}).lock(0)
			if errors.Is(err, ErrRunning) {
				pruned.Spared = append(pruned.Spared, Spared{head.ID, SparedRunning})
				continue
			} else if err != nil {
				return err
			}
			defer lock.unlock()
		}
		ids, updates = append(ids, head.ID), append(updates, gitops.RefUpdate{Ref: head.ID.Ref(), From: head.Tip})
		for step, hash := range head.Kept {
			updates = append(updates, gitops.RefUpdate{Ref: head.ID.StepRef(step), From: hash})
		}
	}
	if len(ids) == 0 {
		return nil
	}
	branches, err := t.stepBranches(ctx, ids)
	if err == nil {
		err = t.Repo.UpdateRefs(append(updates, branches...)...)
	}
	if err != nil {
		return err
	}
	pruned.Removed = append(pruned.Removed, ids...)
	for _, id := range ids {
		err = errors.Join(err, os.RemoveAll(t.Local(id)), os.RemoveAll(t.appliedMark(id)), os.RemoveAll(t.exchangedFile(id)))
	}
	return err
}

// stepBranches deletes the branches that runs kept, but for those that the user
// has checked out or added commits to.
func (t *Trail) stepBranches(ctx context.Context, ids []ID) (deletions []gitops.RefUpdate, err error) {
	patterns := make([]string, len(ids))
	for i, id := range ids {
		patterns[i] = string(id.StepBranch(""))
	}
	branches, err := t.Repo.Refs(ctx, patterns...)
	if err != nil || len(branches) == 0 {
		return nil, err
	}
	used, err := t.Repo.BranchesInUse(ctx)
	if err != nil {
		return nil, err
	}
	for _, branch := range branches {
		commit, err := t.Repo.ReadCommit(branch.Hash)
		if err != nil {
			return nil, err
		}
		if used[branch.Ref] == "" && slices.Contains(ids, ID(commit.Trailers().Get(RunTrailer))) {
			deletions = append(deletions, gitops.RefUpdate{Ref: branch.Ref, From: branch.Hash})
		}
	}
	return deletions, nil
}
