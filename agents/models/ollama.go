package models

import (
	"fmt"
	"strings"
)

// ollamaFingerprint is the system_fingerprint of Ollama's replies.
const ollamaFingerprint = "fp_ollama"

// checkReadWhole fails if a server has counted too few tokens to have read all of a
// request. Ollama cuts one down to its context, by default of a few thousand
// tokens, and answers as if nothing were missing.
func checkReadWhole(request Request, usage Usage) error {
	// Prose and code come to about 4, so a whole request never reaches this.
	const mostBytesInToken = 8
	sent := printedBytes(request.System)
	for _, message := range request.Messages {
		sent += printedBytes(message.Text())
	}
	read := usage.InputTotal()
	if read == 0 || sent <= read*mostBytesInToken {
		return nil
	}
	return &failure{
		remedy:  fallBack,
		message: fmt.Sprintf("Ollama read only %d tokens of a request of about %d", read, sent/4),
		advice:  "; start it with a larger OLLAMA_CONTEXT_LENGTH, and give the model that contextWindow in models.json",
	}
}

// printedBytes leaves out white space, of which one token can hold a long run.
func printedBytes(text string) (n int) {
	for word := range strings.FieldsSeq(text) {
		n += len(word)
	}
	return n
}
