package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Every line that is not blank is passed on as a message, or answered in JSON.
func FuzzLineFilter(f *testing.F) {
	for _, seed := range []string{`{"jsonrpc":"2.0","id":1,"method":"ping"}` + "\r\n\n", `{"id":"a\u0000`, "[]\n7\n{\"id\":1e}", `{"id":2}`, strings.Repeat("x", 4096)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		var answers bytes.Buffer
		passed, err := io.ReadAll(&lineFilter{in: bufio.NewReader(strings.NewReader(input)), out: &answers})
		if err != nil {
			t.Fatal(err)
		}
		unanswered := 0
		for line := range strings.Lines(input) {
			unanswered += min(len(strings.TrimSpace(line)), 1)
		}
		for line := range bytes.Lines(passed) {
			unanswered--
			if _, err := jsonrpc.DecodeMessage(line); err != nil {
				t.Errorf("%q is passed on: %v", line, err)
			}
		}
		for line := range bytes.Lines(answers.Bytes()) {
			unanswered--
			if !json.Valid(line) {
				t.Errorf("the answer is %q", line)
			}
		}
		if unanswered != 0 {
			t.Errorf("passed on %q, and answered %q", passed, &answers)
		}
	})
}
