package source

import (
	"encoding/json"
	"errors"
	"iter"
	"strings"
)

// JSONValues yields where each JSON object or list in a text starts and ends.
// It reads the text once, so one that lies inside a broken one is not found.
func JSONValues(text string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for at := 0; ; {
			skipped := strings.IndexAny(text[at:], "{[")
			if skipped < 0 {
				return
			}
			at += skipped
			var value json.RawMessage
			err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value)
			if broken, ok := errors.AsType[*json.SyntaxError](err); ok {
				at += max(int(broken.Offset)-1, 1)
				continue
			}
			if err != nil || !yield(at, at+len(value)) {
				return
			}
			at += len(value)
		}
	}
}
