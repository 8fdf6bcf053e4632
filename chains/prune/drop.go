package prune

import (
	"context"
	"fmt"

	"gitbaton/chains/audit"
	"gitbaton/chains/land"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Dropped is the run that Drop removed, as --json prints it.
type Dropped struct {
	ID trail.ID `json:"id"`
	// Refs are those that it had, with their commits.
	Refs map[gitops.Ref]string `json:"refs"`
}

// Drop removes one run as Runs does, whether or not it has landed or can be
// read. Without force it refuses one that something else still needs.
func Drop(ctx context.Context, runs *trail.Trail, name string, force bool) (Dropped, error) {
	head, err := runs.FindHead(ctx, name)
	if err != nil {
		return Dropped{}, err
	}
	tip, err := runs.Repo.ReadRef(head.ID.Ref())
	if err != nil {
		return Dropped{}, err
	}
	if tip.IsZero() {
		return Dropped{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s is only in the history of a branch, so there is nothing to drop", head.ID),
			Remedy: "`git baton undo` takes back the last landing.",
		}
	}
	if !force {
		if err := checkUnneeded(ctx, runs, head); err != nil {
			return Dropped{}, err
		}
	}
	shards, err := shardRefs(ctx, runs.Repo, head.ID)
	if err != nil {
		return Dropped{}, err
	}
	var result Result
	if err := remove(ctx, runs, []trail.Head{head}, &result); err != nil {
		return Dropped{}, err
	}
	if len(result.Removed) == 0 {
		return Dropped{}, &trail.Refusal{
			Reason: fmt.Sprintf("run %s is running", head.ID), Remedy: fmt.Sprintf("Stop it first, with `git baton stop %s`.", head.ID.Short()),
		}
	}
	dropped := Dropped{ID: head.ID, Refs: map[gitops.Ref]string{}}
	for ref, hash := range head.Refs() {
		dropped.Refs[ref] = hash.String()
	}
	for _, ref := range shards {
		dropped.Refs[ref.Ref] = ref.Hash.String()
	}
	return dropped, nil
}

func checkUnneeded(ctx context.Context, runs *trail.Trail, head trail.Head) error {
	id := head.ID
	followers, err := audit.Followers(ctx, runs, id)
	if err != nil {
		return err
	}
	if len(followers) > 0 {
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s goes on from %s", followers[0], id),
			Remedy: "Drop that one first. With --force it keeps its code and the steps that it builds on, but loses their conversations and any steps that it replaced.",
		}
	}
	landings, err := runs.Landings(ctx)
	if err != nil {
		return err
	}
	if missing := setAsideIn(runs, head); len(missing) > 0 && land.IsLanded(runs.Repo, id, landings) {
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s landed without the items that failed, and only its refs hold their work:", id), Paths: trail.ItemsOf(missing),
			Remedy: fmt.Sprintf("`git baton continue %s` tries them again. Add --force to drop that work.", id.Short()),
		}
	}
	if landings[id].OnlySquashed() {
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s landed squashed, so its refs are the only record of how that commit came about", id),
			Remedy: fmt.Sprintf("`git baton share %s` keeps a copy in a remote. Add --force to drop it here.", id.Short()),
		}
	}
	return nil
}

// setAsideIn returns what a run's result lacks, or nothing if the run cannot be read.
func setAsideIn(runs *trail.Trail, head trail.Head) []trail.Missing {
	run, err := runs.Load(head)
	if err != nil {
		return nil
	}
	missing, _ := run.Missing() // a damaged run can be dropped
	return missing
}
