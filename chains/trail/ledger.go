package trail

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
)

// The ledger keeps what removed runs cost, a line for each. It has what Filter
// and CostsOf read, and no text of the run's. Unlike a cache it cannot be rebuilt.
type ledgerEntry struct {
	Run   Summary  `json:"run"`
	Paths []string `json:"paths,omitempty"`
}

func (t *Trail) ledgerFile() string { return filepath.Join(t.Repo.CommonDir, "baton", "spent.jsonl") }

// NoteSpending adds runs to the ledger. It comes before their refs are deleted:
// a crash in between leaves a run in both places, where it counts once.
func (t *Trail) NoteSpending(ctx context.Context, heads []Head) error {
	lister := t.newLister(false)
	lines := bytes.NewBufferString("\n") // ends a line that a crash has torn
	for _, head := range heads {
		entry := ledgerEntryOf(lister.read(ctx, head, true))
		if len(entry.Run.Steps) == 0 {
			continue
		}
		if err := json.NewEncoder(lines).Encode(entry); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(t.ledgerFile()), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(t.ledgerFile(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

func ledgerEntryOf(listed listing) ledgerEntry {
	run := listed.Summary
	kept := Summary{ID: run.ID, Status: run.Status, Branch: run.Branch, Created: run.Created, Usage: run.Usage}
	for _, step := range run.Steps {
		if step.usedModel() {
			kept.Steps = append(kept.Steps, StepSummary{ID: step.ID, Agent: step.Agent, Model: step.Model, Usage: step.Usage})
		}
	}
	return ledgerEntry{Run: kept, Paths: listed.Paths}
}

// readLedger returns the last entry for each run.
func (t *Trail) readLedger() (map[ID]ledgerEntry, error) {
	text, err := os.ReadFile(t.ledgerFile())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the costs of removed runs: %w", err)
	}
	entries := map[ID]ledgerEntry{}
	for line := range bytes.Lines(text) {
		var entry ledgerEntry
		if json.Unmarshal(line, &entry) == nil && entry.Run.ID.Valid() {
			entries[entry.Run.ID] = entry
		}
	}
	return entries, nil
}

// Spenders lists the runs that pass the filter as Log does, with those that
// have been removed. A removed run that git has again, or still has in landed
// history, is listed once, from whichever knows more: a squash keeps no usage.
func (t *Trail) Spenders(ctx context.Context, filter Filter) ([]Logged, error) {
	runs, _, err := t.Log(ctx, filter, 0)
	if err != nil {
		return nil, err
	}
	removed, err := t.readLedger()
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(removed, func(_ ID, entry ledgerEntry) bool {
		return !filter.admits(listing{Summary: entry.Run, Paths: entry.Paths})
	})
	for i, run := range runs {
		if entry, ok := removed[run.ID]; ok && entry.Run.Usage.InputTokens > run.Usage.InputTokens {
			runs[i].Summary = entry.Run
		}
		delete(removed, run.ID)
	}
	for _, id := range slices.Sorted(maps.Keys(removed)) {
		runs = append(runs, Logged{Summary: removed[id].Run})
	}
	return runs, nil
}

// Spender sums up the run that name stands for, though it may have been removed.
func (t *Trail) Spender(ctx context.Context, name string) (Summary, error) {
	run, liveness, missing := t.Inspect(ctx, name)
	if missing == nil {
		return run.Summarize(liveness)
	}
	if only, ok := errors.AsType[*squashedError](missing); ok {
		name = string(only.squash.Run)
	} else if !errors.Is(missing, ErrNoRun) {
		return Summary{}, missing
	}
	removed, err := t.readLedger()
	var heads []Head
	for id := range removed {
		heads = append(heads, Head{ID: id})
	}
	SortHeads(heads)
	head, err := choose(heads, name, err)
	if errors.Is(err, ErrNoRun) {
		return Summary{}, missing
	}
	return removed[head.ID].Run, err
}
