package runtime

import (
	"embed"
	"fmt"
	"strings"
)

//go:embed prompts/*.md
var prompts embed.FS

// A note is something that the runtime itself tells the model.
type note string

const (
	noteEmpty       note = "empty"
	noteLostCall    note = "lost-call"
	noteCutAnswer   note = "cut-answer"
	noteCutCall     note = "cut-call"
	noteInterrupted note = "interrupted"
	noteRejected    note = "rejected"
	noteSteer       note = "steer"
	noteLastTurns   note = "last-turns"
	noteToolsSoft   note = "tools-soft"
	noteToolsHard   note = "tools-hard"
	noteBudgetTurns note = "budget-turns"
	noteBudgetTools note = "budget-tools"
	noteRepeating   note = "repeating"
)

func (n note) text(args ...any) string {
	format, err := prompts.ReadFile("prompts/" + string(n) + ".md")
	if err != nil {
		panic(err)
	}
	return fmt.Sprintf(strings.TrimSpace(string(format)), args...)
}
