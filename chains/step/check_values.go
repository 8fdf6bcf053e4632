package step

import (
	"errors"
	"io/fs"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// checkValuesSuffix names the local file that holds the variables of a step's verify
// commands. Only the walk of the chain knows its item and the outputs before it.
const checkValuesSuffix = ".checks"

// keepCheckValues stores them, so that a landing can repeat the step's checks.
func (w *workspace) keepCheckValues() error {
	values, places := map[string]string{}, false
	for _, command := range w.spec.Step.Verify {
		for _, name := range chains.Variables(command) {
			places = true
			if value, known := w.lookup(name); known {
				values[name] = value
			}
		}
	}
	if !places {
		return nil
	}
	return writeLocal(w.runner.Run.LocalFile(w.files.id, checkValuesSuffix), values)
}

// CheckValues returns the variables with which a step of the run's line ran its
// verify commands, or nil if it did not run in this clone.
func CheckValues(run *trail.Run, done trail.Step) (values map[string]string, err error) {
	line := run.Line()
	at := slices.IndexFunc(line, func(r *trail.Run) bool { return r.ID == done.DoneIn() })
	if at < 0 {
		return nil, nil
	}
	err = readLocal(line[at].LocalFile(done.ID, checkValuesSuffix), &values)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return values, err
}
