// Package prune removes runs: one that is named, old ones, and all but the newest reviews.
package prune

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"gitbaton/chains/audit"
	"gitbaton/chains/land"
	"gitbaton/chains/share"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

const (
	// keptReviews is how many of the newest review runs are never trimmed.
	keptReviews = 20
	// reviewCache says of each run whether it is a review, which never changes.
	reviewCache = "reviews.1"
	// batchSize is how many runs go in one transaction, each of which rewrites packed-refs.
	batchSize = 100
)

// Request says which runs to remove besides old reviews, whose verdicts stay.
type Request struct {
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

// Result is what Runs did.
type Result struct {
	Removed []trail.ID `json:"removed"`
	Spared  []Spared   `json:"spared"`
}

// Spared is a run that was old enough to go, and why it stays.
type Spared struct {
	ID  trail.ID `json:"id"`
	Why string   `json:"why"`
}

// The reasons for sparing a run.
const (
	SparedRunning  = "running"
	SparedUnlanded = "unlanded"
	SparedDamaged  = "unreadable"
	// SparedSquashed is a run whose refs are the only record of a squashed landing.
	SparedSquashed = "squashed"
	// SparedIncomplete is a run whose refs alone hold the work of items that were set aside.
	SparedIncomplete = "incomplete"
	// SparedFollowed is a run that a later one, which stays, goes on from.
	SparedFollowed = "followed"
)

// Runs removes runs: their refs, their steps' branches and their transcripts.
// What they cost is kept. It never removes one that is running, and a line of
// runs goes only as a whole.
func Runs(ctx context.Context, runs *trail.Trail, request Request) (Result, error) {
	result := Result{Removed: []trail.ID{}, Spared: []Spared{}}
	heads, err := runs.Heads(ctx)
	if err != nil {
		return result, err
	}
	surplus := surplusReviews(runs, heads)
	var landings map[trail.ID]trail.Landing
	if !request.Before.IsZero() && !request.Force {
		if landings, err = runs.Landings(ctx); err != nil {
			return result, err
		}
	}
	var removable []trail.Head
	// The newest come first, so a run's fate is known before that of its ancestors.
	needed, replaced := map[trail.ID]bool{}, map[trail.ID]bool{}
	for _, head := range heads {
		if !surplus[head.ID] && request.Before.IsZero() {
			continue
		}
		run, err := runs.Load(head)
		var why string
		var young bool
		switch {
		case err != nil && !head.ID.Day().AddDate(0, 0, 1).Before(request.Before):
			continue
		case err != nil && !request.Force:
			why = SparedDamaged
		case err != nil:
		case !surplus[head.ID] && !lastActive(run).Before(request.Before):
			young = true
		case needed[head.ID]:
			why = SparedFollowed
		default:
			if why, err = reasonToSpare(ctx, run, landings, replaced[head.ID], request); err != nil {
				return result, fmt.Errorf("examine run %s: %w", head.ID, err)
			}
		}
		if err == nil {
			for _, ancestor := range run.Ancestors() {
				needed[ancestor.Run] = needed[ancestor.Run] || young || why != ""
				// Another chain on its result has not done the items that it set aside.
				lacked := slices.ContainsFunc(run.Lacked, func(m trail.Missing) bool { return m.Run == ancestor.Run })
				replaced[ancestor.Run] = replaced[ancestor.Run] || !lacked && land.IsLanded(run.Repo, run.ID, landings)
			}
		}
		switch {
		case young:
		case why != "":
			result.Spared = append(result.Spared, Spared{head.ID, why})
		case request.DryRun:
			result.Removed = append(result.Removed, head.ID)
		default:
			removable = append(removable, head)
		}
	}
	for batch := range slices.Chunk(removable, batchSize) {
		if err := remove(ctx, runs, batch, &result); err != nil {
			return result, err
		}
	}
	return result, nil
}

// surplusReviews finds the reviews older than the newest keptReviews. It reads
// only the runs that are new since it was last called.
func surplusReviews(runs *trail.Trail, heads []trail.Head) map[trail.ID]bool {
	if len(heads) <= keptReviews {
		return nil
	}
	known, now := trail.ReadCache[map[trail.ID]bool](runs, reviewCache), make(map[trail.ID]bool, len(heads))
	surplus, reviews, learnt := map[trail.ID]bool{}, 0, false
	for _, head := range heads {
		review, ok := known[head.ID]
		if !ok {
			run, err := runs.Load(head)
			review, learnt = err == nil && run.Options.Review, true
		}
		now[head.ID] = review
		if review {
			reviews++
			surplus[head.ID] = reviews > keptReviews
		}
	}
	if learnt {
		trail.WriteCache(runs, reviewCache, now)
	}
	return surplus
}

// reasonToSpare says why a run that is old enough must stay, or returns "".
// Replaced says that a run which follows it has landed.
func reasonToSpare(ctx context.Context, run *trail.Run, landings map[trail.ID]trail.Landing, replaced bool, request Request) (string, error) {
	liveness, err := run.Trail.Liveness(run.ID)
	if err != nil || liveness.Alive {
		return SparedRunning, err
	}
	missing, err := run.Missing()
	switch {
	case !request.Force && !replaced && (len(missing) > 0 || err != nil):
		return SparedIncomplete, err
	case !request.Force && landings[run.ID].OnlySquashed():
		return SparedSquashed, nil
	case request.Force || run.Options.Review || replaced || land.IsLanded(run.Repo, run.ID, landings):
		return "", nil
	case liveness.Died && !request.Salvaged:
		return SparedUnlanded, nil
	}
	if awaits, err := awaitsShards(ctx, run); awaits || err != nil {
		return SparedUnlanded, err
	}
	// A run that changed neither code nor memory has nothing to land.
	start, err := run.Code(run.Start.Tree)
	if err != nil {
		return "", err
	}
	trees := []gitops.Hash{run.Tip().Tree}
	for _, step := range run.Kept() {
		if !run.Out(step) {
			trees = append(trees, step.Commit.Tree)
		}
	}
	for _, tree := range trees {
		if code, err := run.Code(tree); code != start || err != nil {
			return SparedUnlanded, err
		}
	}
	return "", nil
}

func lastActive(run *trail.Run) time.Time {
	last := run.Created
	for _, step := range run.Steps() {
		if step.Commit.Committed.After(last) {
			last = step.Commit.Committed
		}
	}
	return last
}

// remove deletes runs under their locks, so that none is resumed meanwhile.
func remove(ctx context.Context, runs *trail.Trail, heads []trail.Head, result *Result) error {
	var updates []gitops.RefUpdate
	var ids []trail.ID
	var folders []string
	// Costs are read first, since a run whose lock is held is listed as running.
	if err := audit.SaveCosts(ctx, runs, heads); err != nil {
		return fmt.Errorf("keep the costs of the runs to remove: %w", err)
	}
	for _, head := range heads {
		locked, unlock, err := lockAll(runs, head.ID)
		if errors.Is(err, trail.ErrRunning) {
			result.Spared = append(result.Spared, Spared{head.ID, SparedRunning})
			continue
		} else if err != nil {
			return err
		}
		defer unlock()
		ids, folders = append(ids, head.ID), append(folders, locked...)
		for ref, hash := range head.Refs() {
			updates = append(updates, gitops.RefUpdate{Ref: ref, From: hash})
		}
	}
	if len(ids) == 0 {
		return nil
	}
	shards, err := shardRefs(ctx, runs.Repo, ids...)
	if err != nil {
		return err
	}
	for _, ref := range shards {
		updates = append(updates, gitops.RefUpdate{Ref: ref.Ref, From: ref.Hash})
	}
	branches, err := stepBranches(ctx, runs.Repo, ids)
	if err == nil {
		err = runs.Repo.UpdateRefs(append(updates, branches...)...)
	}
	if err != nil {
		return fmt.Errorf("delete the refs of runs: %w", err)
	}
	result.Removed = append(result.Removed, ids...)
	for _, folder := range folders {
		err = errors.Join(err, os.RemoveAll(folder))
	}
	for _, id := range ids {
		err = errors.Join(err, os.RemoveAll(land.AppliedMark(runs.Repo, id)), os.RemoveAll(share.ExchangedFile(runs.Repo, id)))
	}
	return err
}

// stepBranches returns the deletions of the runs' step branches. It leaves those
// that the user has checked out or added commits to.
func stepBranches(ctx context.Context, repo *gitops.Repo, ids []trail.ID) (deletions []gitops.RefUpdate, err error) {
	patterns := make([]string, len(ids))
	for i, id := range ids {
		patterns[i] = string(id.StepBranch(""))
	}
	branches, err := repo.Refs(ctx, patterns...)
	if err != nil || len(branches) == 0 {
		return nil, err
	}
	used, err := repo.BranchesInUse(ctx)
	if err != nil {
		return nil, err
	}
	for _, branch := range branches {
		commit, err := repo.ReadCommit(branch.Hash)
		if err != nil {
			return nil, err
		}
		if used[branch.Ref] == "" && slices.Contains(ids, trail.RunOf(commit)) {
			deletions = append(deletions, gitops.RefUpdate{Ref: branch.Ref, From: branch.Hash})
		}
	}
	return deletions, nil
}
