package trail

import (
	"context"
	"errors"
	"maps"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"gitbaton/gitops"
)

// Summaries says where the newest limit runs (0: all) that have a ref stand,
// newest first. One that cannot be read is listed as failed, with the reason.
func (t *Trail) Summaries(ctx context.Context, limit int) ([]Summary, error) {
	l := t.newLister(limit == 0)
	heads, err := t.Heads(ctx)
	if err != nil {
		return nil, err
	}
	defer l.save(heads)
	if limit > 0 {
		heads = heads[:min(limit, len(heads))]
	}
	summaries := make([]Summary, 0, len(heads))
	for _, head := range heads {
		summaries = append(summaries, l.read(ctx, head, false).Summary)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	return summaries, nil
}

// Logged is a run in the log.
type Logged struct {
	Summary
	// Landed is set when a branch holds the run.
	Landed bool `json:"landed"`
}

// Log lists the newest limit runs (0: all) that pass the filter, those that
// are known only from landed history included. More says that there are others.
func (t *Trail) Log(ctx context.Context, filter Filter, limit int) (runs []Logged, more bool, err error) {
	l := t.newLister(limit == 0 || filter != Filter{})
	var heads []Head
	var landed map[ID]Landing
	var both errgroup.Group
	both.Go(func() (err error) { heads, err = t.Heads(ctx); return err })
	both.Go(func() (err error) { landed, err = t.Landings(ctx); return err })
	if err := both.Wait(); err != nil {
		return nil, false, err
	}
	heads = withLanded(heads, landed)
	defer l.save(heads)
	runs = []Logged{}
	for _, head := range heads {
		entry := l.read(ctx, head, filter.Path != "")
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		if !filter.admits(entry) {
			continue
		}
		if limit > 0 && len(runs) == limit {
			return runs, true, nil
		}
		_, isLanded := landed[head.ID]
		runs = append(runs, Logged{Summary: entry.Summary, Landed: isLanded})
	}
	return runs, false, nil
}

// listing is what a list needs of a run that no process is working on.
type listing struct {
	Head    Head
	Summary Summary
	// Paths is what it changed, once HasPaths.
	Paths    []string
	HasPaths bool
}

// lister reads runs for a list. A short list is quicker without the cache.
type lister struct {
	trail  *Trail
	began  time.Time
	cache  func() map[ID]listing
	update bool
}

func (t *Trail) newLister(cached bool) *lister {
	// The cache is decoded while git lists the refs.
	var cache map[ID]listing
	ready := make(chan struct{})
	go func() {
		defer close(ready)
		if cached {
			cache = map[ID]listing{}
			for _, entry := range ReadCache[[]listing](t, listingCache) {
				cache[entry.Head.ID] = entry
			}
		}
	}()
	return &lister{trail: t, began: time.Now(), cache: func() map[ID]listing { <-ready; return cache }}
}

func (l *lister) read(ctx context.Context, head Head, paths bool) listing {
	cache := l.cache()
	entry := cache[head.ID]
	current := entry.Head.Tip == head.Tip && maps.Equal(entry.Head.Kept, head.Kept) && (entry.HasPaths || !paths)
	if current && entry.Summary.Status == Done {
		return entry
	}
	liveness, err := l.trail.Liveness(head.ID)
	atRest := !liveness.Alive && !liveness.Died && !l.justEnded(head.ID)
	if current && atRest && err == nil {
		return entry
	}
	var run *Run
	if err == nil {
		run, err = l.trail.load(head)
	}
	if err == nil && !atRest && !run.Complete() {
		// The refs were listed before the liveness was taken, and may have moved.
		run, err = l.trail.Reload(ctx, head.ID)
	}
	entry = listing{Head: head, HasPaths: paths}
	if err == nil {
		entry.Summary, err = run.Summarize(liveness)
	}
	if err == nil && paths {
		entry.Paths, err = run.pathsBetween(run.Start.Tree, run.Tip().Tree)
	}
	if only, ok := errors.AsType[*squashedError](err); ok {
		entry.Summary, entry.HasPaths = squashed(only.commit, only.squash), true
		entry.Paths, err = l.trail.newRun(Record{ID: head.ID}).changedBy(Step{Commit: only.commit})
	}
	if err != nil {
		return listing{Summary: unreadable(head, err)}
	}
	// A review's state can change while its refs stay as they are.
	if cache != nil && (run == nil || !run.Options.Review) && (atRest || entry.Summary.Commit == head.Tip.String() && entry.Summary.Status == Done) {
		cache[head.ID], l.update = entry, true
	}
	return entry
}

// justEnded reports whether the run may have ended since the list was begun.
// Releasing a run changes its folder; the margin is for coarse file times.
func (l *lister) justEnded(id ID) bool {
	info, err := os.Stat(l.trail.Local(id))
	return err == nil && info.ModTime().After(l.began.Add(-2*time.Second))
}

// save writes the cache, without the runs that are gone.
func (l *lister) save(heads []Head) {
	if !l.update {
		return
	}
	var entries []listing
	for _, head := range heads {
		if entry, ok := l.cache()[head.ID]; ok {
			entries = append(entries, entry)
		}
	}
	WriteCache(l.trail, listingCache, entries)
}

func unreadable(head Head, why error) Summary {
	created, _ := time.Parse("20060102", string(head.ID[:8]))
	return Summary{
		ID: head.ID, Ref: string(head.ID.Ref()), Commit: head.Tip.String(), Status: Failed, Error: new(why.Error()),
		Steps: []StepSummary{}, Task: "(unreadable)", Created: created,
	}
}

// squashed is what a squash commit tells of its run. It keeps no usage.
func squashed(commit gitops.Commit, squash Squash) Summary {
	summary := Summary{
		ID: squash.Run, Ref: string(squash.Run.Ref()), Commit: commit.Hash.String(), Status: Done,
		Steps: []StepSummary{}, Task: squash.Task, Created: commit.When,
	}
	for _, step := range squash.Steps {
		if step.Agent != "" {
			summary.Steps = append(summary.Steps, StepSummary{ID: step.ID, Agent: step.Agent, Model: step.Model, Status: Done, Title: Title(step.Task)})
		}
	}
	return summary
}
