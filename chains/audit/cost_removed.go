package audit

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/chains/trail"
)

// removedRun is a line of the file that keeps what removed runs cost. It has
// what Filter and CostsOf read, and no text of the run's. Unlike a cache, the
// file cannot be rebuilt.
type removedRun struct {
	Run   Summary  `json:"run"`
	Paths []string `json:"paths,omitempty"`
}

func removedFile(runs *trail.Trail) string {
	return filepath.Join(runs.Repo.CommonDir, "baton", "spent.jsonl")
}

// SaveCosts keeps what runs have cost. Call it before deleting their refs: a
// crash in between leaves a run in both places, where it counts once.
func SaveCosts(ctx context.Context, runs *trail.Trail, heads []trail.Head) error {
	lister := newLister(runs)
	lines := bytes.NewBufferString("\n") // ends a line that a crash has torn
	for _, head := range heads {
		listed := lister.read(ctx, head, true)
		run := listed.Summary
		kept := Summary{ID: run.ID, Status: run.Status, Branch: run.Branch, Created: run.Created, Usage: run.Usage, Line: run.Line}
		for _, step := range run.Steps {
			if step.usedModel() {
				kept.Steps = append(kept.Steps, StepSummary{ID: step.ID, Agent: step.Agent, Model: step.Model, Usage: step.Usage})
			}
		}
		if len(kept.Steps) == 0 && len(kept.Line) == 0 {
			continue
		}
		if err := json.NewEncoder(lines).Encode(removedRun{Run: kept, Paths: listed.Paths}); err != nil {
			return fmt.Errorf("save the cost of run %s: %w", run.ID, err)
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(removedFile(runs)), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(removedFile(runs), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

// readRemoved returns the last line for each run.
func readRemoved(runs *trail.Trail) (map[trail.ID]removedRun, error) {
	text, err := os.ReadFile(removedFile(runs))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the costs of removed runs: %w", err)
	}
	removed := map[trail.ID]removedRun{}
	for line := range bytes.Lines(text) {
		var entry removedRun
		if json.Unmarshal(line, &entry) == nil && entry.Run.ID.Valid() {
			removed[entry.Run.ID] = entry
		}
	}
	return removed, nil
}

// ListWithRemoved lists the runs that pass the filter as Log does, and those
// that have been removed. One that is in both places is listed once, from
// whichever knows more: a squash keeps no usage.
func ListWithRemoved(ctx context.Context, runs *trail.Trail, filter Filter) ([]Summary, error) {
	logged, _, err := Log(ctx, runs, filter, 0)
	if err != nil {
		return nil, err
	}
	removed, err := readRemoved(runs)
	maps.DeleteFunc(removed, func(_ trail.ID, entry removedRun) bool { return !filter.admits(entry.Run, entry.Paths) })
	all := summariesOf(logged)
	for i, run := range all {
		if saved := removed[run.ID].Run; saved.Usage.InputTokens > run.Usage.InputTokens {
			all[i] = saved
		}
		delete(removed, run.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(removed)) {
		all = append(all, removed[id].Run)
	}
	return all, err
}

// LineWithRemoved sums up the run that name stands for and those that it follows,
// each with the steps that a redo has replaced, though they may have been removed.
// One that this clone knows nothing of is there as unreadable.
func LineWithRemoved(ctx context.Context, runs *trail.Trail, name string) ([]Summary, error) {
	newest, err := findWithRemoved(ctx, runs, name)
	if err != nil {
		return nil, err
	}
	return withEarlier(ctx, runs, newest)
}

func withEarlier(ctx context.Context, runs *trail.Trail, newest Summary) ([]Summary, error) {
	line := []Summary{newest}
	for _, id := range newest.Line {
		earlier, err := findWithRemoved(ctx, runs, string(id))
		if isAbsent(err) {
			earlier, err = summarizeAsTaken(ctx, runs, newest.ID, id)
		}
		if isAbsent(err) {
			earlier = Summary{ID: id, Error: new(fmt.Sprintf("this clone lacks run %s; `git baton fetch` brings it if it was shared", id))}
		} else if err != nil {
			return nil, err
		}
		line = append(line, earlier)
	}
	return line, nil
}

// summarizeAsTaken sums up an ancestor from the commits of its descendant.
func summarizeAsTaken(ctx context.Context, runs *trail.Trail, descendant, ancestor trail.ID) (Summary, error) {
	run, err := runs.Find(ctx, string(descendant))
	if err != nil {
		return Summary{}, err
	}
	for _, earlier := range run.Line() {
		if earlier.ID == ancestor {
			return Summarize(earlier, trail.Liveness{})
		}
	}
	return Summary{}, trail.ErrNoRun
}

func findWithRemoved(ctx context.Context, runs *trail.Trail, name string) (Summary, error) {
	_, summary, missing := lookUp(ctx, runs, name)
	if squashed, ok := errors.AsType[*trail.SquashedError](missing); ok {
		name = string(squashed.Squash.Run)
	} else if !errors.Is(missing, trail.ErrNoRun) {
		return summary, missing
	}
	removed, err := readRemoved(runs)
	if err != nil {
		return Summary{}, err
	}
	var heads []trail.Head
	for id := range removed {
		heads = append(heads, trail.Head{ID: id})
	}
	trail.SortHeads(heads)
	head, err := trail.Choose(heads, name)
	if errors.Is(err, trail.ErrNoRun) {
		err = missing
	}
	return removed[head.ID].Run, err
}
