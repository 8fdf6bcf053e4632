package step

import (
	"strings"

	"gitbaton/chains/trail"
	"gitbaton/gitops/disk"
)

// Asks reports whether a step has paused with a question.
func Asks(step trail.Step) bool {
	return step.Status == trail.Paused && strings.HasPrefix(step.Error, QuestionPrefix)
}

// Told reports whether the user has answered or corrected a step in this clone,
// which alone then holds their words.
func Told(run *trail.Run, step trail.Step) bool {
	return disk.Exists(run.LocalFile(step.ID, decisionsSuffix))
}
