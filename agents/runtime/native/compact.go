package native

import (
	_ "embed"
	"fmt"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
)

const (
	// Compacting spoils the provider's prompt cache, so it starts late and
	// frees enough to be rare.
	compactAbove, compactTo = 0.8, 0.5
	// keptBytes is the start of an output that survives, as a reminder of it.
	keptBytes = 200
	// worthDropping is well above keptBytes and the note that follows them.
	worthDropping = 500
)

//go:embed compacted.md
var compactedNote string

// makeRoom shrinks messages that nearly fill a context of so many tokens, and reports whether it did.
func makeRoom(meter *runtime.Meter, messages []models.Message, tokens int) bool {
	capacity := float64(tokens) / meter.TokensPerByte()
	size := meter.Size(messages)
	if tokens <= 0 || float64(size) <= compactAbove*capacity {
		return false
	}
	// Output that the model has yet to see is cut only as far as it must be.
	seen := messages
	for len(seen) > 0 && seen[len(seen)-1].Role != models.Assistant {
		seen = seen[:len(seen)-1]
	}
	cut := dropOutput(seen, size-int(compactTo*capacity))
	return dropOutput(messages, meter.Size(messages)-int(compactAbove*capacity)) || cut
}

// dropOutput cuts about excess bytes of tool output in place, oldest first, and
// reports whether it cut any. The session file keeps it all.
func dropOutput(messages []models.Message, excess int) (cut bool) {
	for i, m := range messages {
		if excess <= 0 {
			break
		}
		text := m.Text()
		if m.Role != models.ToolResult || len(text) < worthDropping {
			continue
		}
		kept := strings.ToValidUTF8(text[:max(len(text)-excess-worthDropping, keptBytes)], "")
		kept += "\n" + fmt.Sprintf(strings.TrimSpace(compactedNote), len(text)-len(kept))
		messages[i].Parts = []models.Part{{Kind: models.Text, Text: kept}}
		excess -= len(text) - len(kept)
		cut = true
	}
	return cut
}
