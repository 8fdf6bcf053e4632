package audit

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"gitbaton/chains/trail"
)

// Filter picks runs. A field that is zero picks all.
type Filter struct {
	// Agent has a step in the run, and Branch is where the run lands.
	Agent, Branch string
	Status        trail.Status
	// The run started at or after Since, and before Until.
	Since, Until time.Time
	// Path is a file, folder or glob that the run changed, from the root.
	Path string
}

func (f Filter) admits(run Summary, changed []string) bool {
	return (f.Agent == "" || slices.ContainsFunc(run.Steps, func(step StepSummary) bool { return step.Agent == f.Agent })) &&
		(f.Branch == "" || run.Branch == f.Branch) &&
		(f.Status == "" || run.Status == f.Status) &&
		!run.Created.Before(f.Since) && (f.Until.IsZero() || run.Created.Before(f.Until)) &&
		(f.Path == "" || slices.ContainsFunc(changed, f.covers))
}

func (f Filter) covers(path string) bool {
	return f.Path == "." || strings.HasPrefix(path+"/", f.Path+"/") || doublestar.MatchUnvalidated(f.Path, path)
}

// Logged is a run in the log.
type Logged struct {
	Summary
	// Landed is set when a branch holds the run.
	Landed bool `json:"landed"`
}

// Log lists the newest limit runs (0: all) that pass the filter, those that
// are known only from landed history included. More says that there are others.
// A run that cannot be read is listed as failed, with the reason.
func Log(ctx context.Context, runs *trail.Trail, filter Filter, limit int) (logged []Logged, more bool, err error) {
	return newLister(runs).list(ctx, filter, limit, true)
}

// Summaries is Log for the runs that have a ref. It searches the history only if one of them has changes.
func Summaries(ctx context.Context, runs *trail.Trail, limit int) ([]Summary, error) {
	logged, _, err := newLister(runs).list(ctx, Filter{}, limit, false)
	return summariesOf(logged), err
}

func summariesOf(logged []Logged) []Summary {
	summaries := make([]Summary, len(logged))
	for i, run := range logged {
		summaries[i] = run.Summary
	}
	return summaries
}

// listingCache holds a listing for each run that no process is working on.
const listingCache = "runs.4"

// listing is what a list needs of a run.
type listing struct {
	Head    trail.Head
	Summary Summary
	// Changes says that it is done, and that its line changed code or memory.
	Changes bool
	// Paths is what it changed, if HasPaths.
	Paths    []string
	HasPaths bool
}

// lister reads runs for one list.
type lister struct {
	runs  *trail.Trail
	began time.Time
	// cache is nil for a short list, which is quicker without it.
	cache   map[trail.ID]listing
	changed bool
}

func newLister(runs *trail.Trail) *lister { return &lister{runs: runs, began: time.Now()} }

func (l *lister) list(ctx context.Context, filter Filter, limit int, withLanded bool) (logged []Logged, more bool, err error) {
	var heads []trail.Head
	landings := sync.OnceValues(func() (map[trail.ID]trail.Landing, error) { return l.runs.Landings(ctx) })
	var landed map[trail.ID]trail.Landing
	var git errgroup.Group
	git.Go(func() (err error) { heads, err = l.runs.Heads(ctx); return err })
	if withLanded {
		git.Go(func() (err error) { landed, err = landings(); return err })
	}
	if limit == 0 || filter != (Filter{}) {
		l.loadCache()
	}
	if err := git.Wait(); err != nil {
		return nil, false, err
	}
	heads = trail.WithLanded(heads, landed)
	defer l.saveCache(heads)
	logged = []Logged{}
	followers := map[trail.ID][]trail.ID{}
	for _, head := range heads {
		entry := l.read(ctx, head, filter.Path != "")
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
		for _, ancestor := range entry.Summary.Line {
			followers[ancestor] = append(followers[ancestor], head.ID)
		}
		if !filter.admits(entry.Summary, entry.Paths) {
			continue
		}
		if limit > 0 && len(logged) == limit {
			return logged, true, nil
		}
		summary := entry.Summary
		summary.FollowedBy = followers[head.ID]
		summary.Work, err = workOf(l.runs, summary, entry.Changes, landings)
		if err != nil {
			return nil, false, err
		}
		logged = append(logged, Logged{Summary: summary, Landed: summary.Work == Landed || landed[head.ID].Whole()})
	}
	return logged, false, nil
}

func (l *lister) loadCache() {
	l.cache = map[trail.ID]listing{}
	for _, entry := range trail.ReadCache[[]listing](l.runs, listingCache) {
		l.cache[entry.Head.ID] = entry
	}
}

func (l *lister) read(ctx context.Context, head trail.Head, paths bool) listing {
	entry := l.cache[head.ID]
	current := entry.Head.Tip == head.Tip && maps.Equal(entry.Head.Kept, head.Kept) && (entry.HasPaths || !paths)
	if current && entry.Summary.Status.HasResult() {
		return entry
	}
	liveness, err := l.runs.Liveness(head.ID)
	idle := !liveness.Alive && !liveness.Died && !l.justEnded(head.ID)
	if current && idle && err == nil {
		return entry
	}
	var run *trail.Run
	if err == nil {
		run, err = l.runs.Load(head)
	}
	if err == nil && !idle && !run.Complete() {
		// The refs were listed before the liveness was taken, and may have moved.
		run, err = l.runs.Reload(ctx, head.ID)
	}
	entry = listing{Head: head, HasPaths: paths}
	if err == nil {
		entry.Summary, err = Summarize(run, liveness)
	}
	if err == nil {
		entry.Changes, err = hasChanges(run)
	}
	if err == nil && paths {
		entry.Paths, err = changedPaths(run.Repo, run.ID, run.Start.Tree, run.Tip().Tree)
	}
	if squashed, ok := errors.AsType[*trail.SquashedError](err); ok {
		entry.Summary, entry.Changes, entry.HasPaths = summarizeSquash(head, squashed), true, true
		entry.Paths, err = changedBy(l.runs.Repo, head.ID, trail.Step{Commit: squashed.Commit})
	}
	if err != nil {
		unreadable := bareSummary(head, trail.Failed, "(unreadable)", head.ID.Day())
		unreadable.Error = new(err.Error())
		return listing{Summary: unreadable}
	}
	// A review's state can change while its refs stay as they are.
	review := run != nil && run.Options.Review
	final := entry.Summary.Commit == head.Tip.String() && entry.Summary.Status.HasResult()
	if l.cache != nil && !review && (idle || final) {
		l.cache[head.ID], l.changed = entry, true
	}
	return entry
}

// justEnded reports whether the run may have ended since the list was begun.
// Releasing a run changes its folder; the margin is for coarse file times.
func (l *lister) justEnded(id trail.ID) bool {
	info, err := os.Stat(l.runs.Local(id))
	return err == nil && info.ModTime().After(l.began.Add(-2*time.Second))
}

// saveCache writes the cache, without the runs that are gone.
func (l *lister) saveCache(heads []trail.Head) {
	if !l.changed {
		return
	}
	var entries []listing
	for _, head := range heads {
		if entry, ok := l.cache[head.ID]; ok {
			entries = append(entries, entry)
		}
	}
	trail.WriteCache(l.runs, listingCache, entries)
}

// bareSummary stands for a run whose record cannot be loaded.
func bareSummary(head trail.Head, status trail.Status, task string, created time.Time) Summary {
	return Summary{ID: head.ID, Ref: string(head.ID.Ref()), Commit: head.Tip.String(), Status: status, Steps: []StepSummary{}, Task: task, Created: created}
}

// summarizeSquash returns what a squash commit tells of its run. It keeps no usage.
func summarizeSquash(head trail.Head, squashed *trail.SquashedError) Summary {
	summary := bareSummary(head, trail.Done, squashed.Squash.Task, squashed.Commit.When)
	if squashed.Squash.Lacks > 0 {
		summary.Status = trail.Incomplete
	}
	for _, step := range squashed.Squash.Steps {
		if step.Agent != "" {
			summary.Steps = append(summary.Steps, StepSummary{ID: step.ID, Agent: step.Agent, Model: step.Model, Status: trail.Done, Title: trail.Title(step.Task)})
		}
	}
	return summary
}
