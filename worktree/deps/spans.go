package deps

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gitbaton/gitops/disk"
)

// Writer is who writes in a step's worktree. The zero Writer is the project's
// tools: installers, builds and generators.
type Writer struct {
	// ByHand says that it may edit an installed package in a way that no commit repeats.
	ByHand bool `json:",omitzero"`
	// Script is a file that the step wrote and now runs. It counts as a tool while the worktree has it.
	Script string `json:",omitzero"`
}

// span is the time of one writer, up to the next span. A file's change time tells whose it is.
type span struct {
	Writer
	From int64
}

type spans []span

// Begin records who writes for owner from now on.
func (s *Store) Begin(owner string, writer Writer) error {
	file := s.recordFile(owner) + ".clock"
	now, err := nextTick(file)
	if err != nil {
		return fmt.Errorf("read the file system's clock: %w", err)
	}
	return s.update(owner, func(r *record) { r.Spans = append(r.Spans, span{writer, now}) })
}

// nextTick returns a change time that is later than any file's so far, and no
// later than any to come. File systems have a coarse clock of their own.
func nextTick(file string) (int64, error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return 0, err
	}
	defer os.Remove(file)
	var first int64
	for {
		if err := os.WriteFile(file, []byte{0}, 0o600); err != nil {
			return 0, err
		}
		now, err := stateOf(file, 0)
		switch {
		case err != nil || first != 0 && now.Changed != first:
			return now.Changed, err
		case first != 0:
			time.Sleep(time.Millisecond)
		}
		first = now.Changed
	}
}

// in returns the spans with ByHand set for the scripts that the worktree at root no longer has.
func (all spans) in(root string) spans {
	all = slices.Clone(all)
	for i, s := range all {
		all[i].ByHand = s.ByHand || s.Script != "" && !disk.Exists(filepath.Join(root, s.Script))
	}
	return all
}

// at returns the number of the span in which a file was last changed, or -1 before the first.
func (all spans) at(file state) int {
	after, _ := slices.BinarySearchFunc(all, file.Changed, func(s span, changed int64) int {
		if s.From <= changed {
			return -1
		}
		return 1
	})
	return after - 1
}
