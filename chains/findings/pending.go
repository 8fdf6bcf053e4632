package findings

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

const pendingSuffix = ".findings"

// SavePending keeps the findings of an answer that goes back for correction, so
// that neither the next answer nor a stop in between can lose them.
func SavePending(run *trail.Run, step chains.StepID, list []Finding) error {
	text, err := json.Marshal(list)
	if err != nil {
		return err
	}
	return trail.ReplaceLocal(run.LocalFile(step, pendingSuffix), text)
}

// Pending returns what SavePending kept for a step, if anything.
func Pending(run *trail.Run, step chains.StepID) (list []Finding, err error) {
	text, err := os.ReadFile(run.LocalFile(step, pendingSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = json.Unmarshal(text, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("read the findings that %s was asked to correct: %w", step, err)
	}
	return list, nil
}
