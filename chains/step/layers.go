package step

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"gitbaton/chains/trail"
	"gitbaton/worktree"
	"gitbaton/worktree/deps"
)

// finishedLines is how many lines of finished runs keep their layers, for a
// follow-up or a check to start with.
const finishedLines = 5

func (w *Worktrees) layersDir() string { return filepath.Join(w.Pool.Dir(), "layers") }

// layers opens what the steps of a run's line have changed in their dependency folders.
func (w *Worktrees) layers(run *trail.Run) *deps.Store {
	return w.lineLayers(firstOf(run)).For(ownersOf(run, run.ID))
}

func (w *Worktrees) lineLayers(first trail.ID) *deps.Store {
	return deps.Open(filepath.Join(w.layersDir(), string(first)), &w.Repo.Checkout, w.Settings.Worktree.Keep)
}

// firstOf returns the run that began a line, after which its store is named.
func firstOf(run *trail.Run) trail.ID {
	if ancestors := run.Ancestors(); len(ancestors) > 0 {
		return ancestors[0].Run
	}
	return run.ID
}

// ownersOf returns the name by which the store of run's line knows one of its runs.
func ownersOf(run *trail.Run, member trail.ID) string {
	if member == firstOf(run) {
		return ""
	}
	return string(member)
}

// AdoptKeptLayers gives a redo's copies of steps what the originals installed.
func (w *Worktrees) AdoptKeptLayers(run *trail.Run) error {
	store := w.layers(run)
	for _, step := range run.Steps() {
		if step.KeptFrom == "" {
			continue
		}
		layers, err := store.For(ownersOf(run, step.KeptFrom)).Layers(string(step.ID))
		if err == nil {
			err = store.Adopt(string(step.ID), layers)
		}
		if err != nil {
			return fmt.Errorf("take over the dependencies of %s: %w", step.ID, err)
		}
	}
	return nil
}

// RemoveUnusedLayers removes the layers of the lines whose runs are gone, of
// finished reviews, and of all but the finished lines that were used last.
func (w *Worktrees) RemoveUnusedLayers() (err error) {
	items, _ := os.ReadDir(w.layersDir()) // there is none until a step has run a command
	var stores []fs.FileInfo
	for _, item := range items {
		if info, err := item.Info(); err == nil && trail.ID(item.Name()).Valid() {
			stores = append(stores, info)
		}
	}
	slices.SortFunc(stores, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	room := finishedLines
	if len(stores) == 0 {
		return nil
	}
	slots, err := w.Pool.List()
	if err != nil {
		return err
	}
	leased := map[trail.ID]bool{}
	for _, slot := range slots {
		if slot.State == worktree.Leased {
			leased[parseOwner(slot.Owner).Run] = true
		}
	}
	for _, info := range stores {
		first := trail.ID(info.Name())
		switch inUse, followable, readErr := w.lineState(first, leased); {
		case inUse || readErr != nil:
			err = errors.Join(err, readErr)
		case followable && room > 0:
			room--
		default:
			err = errors.Join(err, w.lineLayers(first).Remove())
		}
	}
	return err
}

// lineState reports whether a run of a line has yet to finish or has a worktree, and whether one can be followed up.
func (w *Worktrees) lineState(first trail.ID, leased map[trail.ID]bool) (inUse, followable bool, err error) {
	for _, name := range append(w.lineLayers(first).Runs(), string(first)) {
		id := trail.ID(name)
		hash, err := w.Repo.ReadRef(id.Ref())
		if err != nil || leased[id] {
			return true, false, err
		}
		if hash.IsZero() {
			continue
		}
		tip, err := w.Repo.ReadCommit(hash)
		if err != nil || !trail.IsLast(tip) {
			return true, false, err
		}
		record, err := trail.ReadRecord(w.Repo, id, tip)
		followable = followable || err == nil && !record.Options.Review
	}
	return false, followable, nil
}
