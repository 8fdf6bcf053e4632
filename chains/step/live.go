package step

import (
	"context"
	"slices"

	"gitbaton/chains/list"
	"gitbaton/chains/redact"
)

// showLatest reports the last line of a command or a reply, until the step next reports anything.
func (w *workspace) showLatest(line string) {
	activity := w.activity
	activity.Latest = w.files.clean(line)
	w.runner.Report.Changed(activity)
}

// changedSoFar lists the files that the step has changed, by any means, other than the run's own.
func (w *workspace) changedSoFar(ctx context.Context) ([]string, error) {
	now, err := w.files.peek(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := w.runner.Run.Repo.Changes(w.files.given, now.Tree)
	return slices.DeleteFunc(list.Paths(changes), func(name string) bool { return redact.IsNote(w.runner.Run.ID, name) }), err
}
