package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
)

// reviewModel finds nothing, at once, and keeps the requests that it is sent.
type reviewModel struct {
	// plain serves open-code-review, which does not take a stream.
	plain *httptest.Server

	mu     sync.Mutex
	bodies [][]byte
}

func newReviewModel(streaming *modeltest.Server) *reviewModel {
	m := &reviewModel{}
	streaming.Handle(func(request modeltest.Request) modeltest.Reply {
		m.keep(request.Body)
		return modeltest.Reply{Text: noFindings}
	})
	m.plain = httptest.NewServer(http.HandlerFunc(m.servePlain))
	return m
}

func (m *reviewModel) keep(body []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bodies = append(m.bodies, body)
}

// take returns the requests since it was last called.
func (m *reviewModel) take() (bodies [][]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	bodies, m.bodies = m.bodies, nil
	return bodies
}

// listedFile matches a file that open-code-review asks to have put in a group.
var listedFile = regexp.MustCompile(`(?m)^\[(\d+)\] [A-Z]+ `)

// servePlain gives the answers that cost open-code-review least: all files in one group, a plan of one word, and no comment.
func (m *reviewModel) servePlain(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	m.keep(body)
	var files []string
	for _, match := range listedFile.FindAllStringSubmatch(textOf(gjson.GetBytes(body, "messages")), -1) {
		files = append(files, match[1])
	}
	message := `"content": "None."`
	switch {
	case gjson.GetBytes(body, `tools.#(function.name=="task_done")`).Exists():
		message = `"tool_calls": [{"id": "1", "type": "function", "function": {"name": "task_done", "arguments": "{\"state\": \"DONE\"}"}}]`
	case len(files) > 0:
		message = fmt.Sprintf(`"content": "[{\"label\": \"all\", \"files\": [%s]}]"`, strings.Join(files, ","))
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", %s}}]}`, message)
}
