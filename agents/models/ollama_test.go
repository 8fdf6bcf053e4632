package models

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestAnAnswerToPartOfARequestIsNoAnswer(t *testing.T) {
	long := Request{Messages: []Message{say(strings.Repeat("some changed code\n", 5000))}}
	for name, test := range map[string]struct {
		fingerprint string
		tokens      int
		request     Request
		cut         bool
	}{
		"cut":            {"fp_ollama", 2050, long, true},
		"whole":          {"fp_ollama", 20000, long, false},
		"not counted":    {"fp_ollama", 0, long, false},
		"mostly spaces":  {"fp_ollama", 2050, Request{Messages: []Message{say(strings.Repeat(" ", 90000) + "x")}}, false},
		"another server": {"fp_other", 2050, long, false},
	} {
		r := served(t, OpenAICompletions, "", "", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, events(
				`{"system_fingerprint":"`+test.fingerprint+`","choices":[{"delta":{"content":"No fault."},"finish_reason":"stop"}]}`,
				fmt.Sprintf(`{"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":3}}`, test.tokens)))
		})
		_, err := ask(t, r, "m", test.request)
		refused := errors.Is(err, ErrUnavailable) && strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH")
		if refused != test.cut || err != nil && !refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
