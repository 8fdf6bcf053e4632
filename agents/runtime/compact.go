package runtime

import (
	"strings"

	"gitbaton/agents/models"
)

const (
	usualTokensPerByte = 0.25
	// Compacting spoils the provider's prompt cache, so it starts late and
	// frees enough to be rare.
	compactAbove, compactTo = 0.8, 0.5
	// keptBytes is the start of an output that survives, as a reminder of it.
	keptBytes = 200
	// worthDropping is well above keptBytes and the note that follows them.
	worthDropping = 500
)

// window estimates how much of the model's context a request fills.
type window struct{ tokensPerByte float64 }

// measure learns from what the provider counted, since some text, such as
// minified code or hashes, takes far more tokens than prose.
func (w *window) measure(req models.Request, usage models.Usage) {
	w.tokensPerByte = min(float64(usage.InputTotal())/float64(max(size(req), 1)), 1)
}

func (w *window) density() float64 { return max(w.tokensPerByte, usualTokensPerByte) }

// tokens estimates the input of a request.
func (w *window) tokens(req models.Request) int { return int(float64(size(req)) * w.density()) }

// makeRoom shrinks a request that nearly fills a context of so many tokens.
func (w *window) makeRoom(req models.Request, tokens int) bool {
	capacity := float64(tokens) / w.density()
	if tokens <= 0 || float64(size(req)) <= compactAbove*capacity {
		return false
	}
	// Output that the model has yet to see is cut only as far as it must be.
	seen := req
	for len(seen.Messages) > 0 && seen.Messages[len(seen.Messages)-1].Role != models.Assistant {
		seen.Messages = seen.Messages[:len(seen.Messages)-1]
	}
	cut := shrink(seen, int(compactTo*capacity)-(size(req)-size(seen)))
	return shrink(req, int(compactAbove*capacity)) || cut
}

// shrink cuts tool output in place, oldest first, until the request has about
// target bytes, and reports whether it cut any. The session file keeps it all.
func shrink(req models.Request, target int) (cut bool) {
	excess := size(req) - target
	for i, m := range req.Messages {
		if excess <= 0 {
			break
		}
		if m.Role != models.ToolResult {
			continue
		}
		text := m.Text()
		if len(text) < worthDropping {
			continue
		}
		kept := head(text, max(len(text)-excess-worthDropping, keptBytes))
		kept += "\n" + noteCompacted.text(len(text)-len(kept))
		req.Messages[i].Parts = []models.Part{{Kind: models.Text, Text: kept}}
		excess -= len(text) - len(kept)
		cut = true
	}
	return cut
}

func size(req models.Request) int {
	n := len(req.System)
	for _, tool := range req.Tools {
		n += len(tool.Description) + len(tool.Schema)
	}
	for _, m := range req.Messages {
		for _, part := range m.Parts {
			n += len(part.Text)
			if part.Call != nil {
				n += len(part.Call.Args)
			}
		}
	}
	return n
}

// head returns at most the first n bytes of text, in whole characters.
func head(text string, n int) string {
	return strings.ToValidUTF8(text[:min(n, len(text))], "")
}
