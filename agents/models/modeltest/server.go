// Package modeltest is a model provider that follows a script. It listens on
// loopback and streams all four wire protocols, so tests and the demo run the
// real adapters, and other clients such as Pi can be pointed at it.
package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

// Reply is what the server answers to one request.
type Reply struct {
	Text string
	// Reasoning comes before the text, signed where the protocol signs it.
	Reasoning string
	Calls     []Call
	// Delay passes before anything is sent.
	Delay time.Duration
	// Until, if set, holds the reply back until it reports true.
	Until func() bool `json:"-"`
	// Length ends the reply as if at the token limit.
	Length bool
	// Finish, if set, is the reason given for the reply's end, in the protocol's own word.
	Finish string
	// Input and Output are the tokens reported: by default, one per four bytes.
	// NoUsage reports none.
	Input, Output int
	NoUsage       bool

	// Status, if set, is an HTTP failure. Its message is Error, or else Text,
	// and RetryAfter is its Retry-After header.
	Status            int
	Error, RetryAfter string
	// PlanResets, if set, is the end of a subscription's usage limit, which refuses the request.
	PlanResets time.Time
	// Cut ends the stream before its finish frame; Stall goes silent there.
	Cut, Stall bool
	// KeepAlive fills a Stall with comments, pings and blank deltas.
	KeepAlive bool
	// Times limits Status, Cut and Stall to that many attempts at the same
	// request, after which the reply is whole. Zero means always.
	Times int
}

// Call is a tool call. Args is sent as it is, so it may be malformed, except in
// Google's protocol, which can carry only an object.
type Call struct{ Name, Args string }

// Server is a running scripted provider. It is safe for concurrent use.
type Server struct {
	// URL is the server's root, with no trailing slash.
	URL string

	http *http.Server

	mu       sync.Mutex
	rules    []rule
	handler  func(Request) Reply
	requests []Request
	attempts map[string]int
}

type rule struct {
	match   string
	replies []Reply
}

// Start listens on a free loopback port.
func Start() (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start the scripted model: %w", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String(), attempts: map[string]int{}}
	s.http = &http.Server{Handler: http.HandlerFunc(s.serve)}
	go s.http.Serve(listener) //nolint:errcheck // It returns only once Close is called.
	return s, nil
}

// Close stops the server and drops its connections.
func (s *Server) Close() { s.http.Close() }

// On scripts the conversations whose system prompt or first user message holds
// match. The newest matching rule wins. Its nth reply answers a request with n
// assistant turns, and the last one repeats.
func (s *Server) On(match string, replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, rule{match, replies})
}

// Handle answers the requests that no rule matches, which otherwise fail with
// status 400. The handler may block, and runs concurrently with itself.
func (s *Server) Handle(handler func(Request) Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// Requests returns every request so far, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

func (s *Server) choose(req Request) Reply {
	s.mu.Lock()
	s.requests = append(s.requests, req)
	rules, handler := s.rules, s.handler
	s.mu.Unlock()

	first := ""
	if i := slices.IndexFunc(req.Messages, func(m Message) bool { return m.Role == "user" }); i >= 0 {
		first = req.Messages[i].Text
	}
	first = OwnText(first)
	for _, r := range slices.Backward(rules) {
		if len(r.replies) > 0 && (strings.Contains(OwnText(req.System), r.match) || strings.Contains(first, r.match)) {
			return r.replies[min(req.Turn, len(r.replies)-1)]
		}
	}
	if handler != nil {
		return handler(req)
	}
	return Reply{Status: http.StatusBadRequest, Error: fmt.Sprintf("no scripted reply for %.200q", first)}
}

var background = regexp.MustCompile(`(?s)<run-task>.*?</run-task>|<environment>.*?</environment>| from="[^\n]*">|The earlier output in this task is from [^\n]*`)

// OwnText returns a prompt less what it tells of the whole run and of other
// steps' tasks, by which a rule for one step would match the others too.
func OwnText(prompt string) string { return background.ReplaceAllString(prompt, "") }

// recovered counts an attempt, and reports whether the reply's faults are over.
func (s *Server) recovered(req Request, reply Reply) bool {
	if reply.Times == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.attempts[string(req.Body)]++
	return s.attempts[string(req.Body)] > reply.Times
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if serveProgram(w, r) {
		return
	}
	api, render := protocolAt(r.URL.Path)
	if render == nil {
		fail(w, http.StatusNotFound, "no such endpoint: "+r.URL.Path)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	req, err := parseRequest(api, r, body)
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	reply := s.choose(req)
	if s.recovered(req, reply) {
		reply.Status, reply.Cut, reply.Stall = 0, false, false
	}
	for reply.Until != nil && !reply.Until() && r.Context().Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	select {
	case <-time.After(reply.Delay):
	case <-r.Context().Done():
		return
	}
	if !reply.PlanResets.IsZero() {
		refuseForPlan(w, reply.PlanResets)
		return
	}
	if reply.Status != 0 {
		if reply.RetryAfter != "" {
			w.Header().Set("Retry-After", reply.RetryAfter)
		}
		fail(w, reply.Status, cmp.Or(reply.Error, reply.Text, http.StatusText(reply.Status)))
		return
	}

	written := len(reply.Text) + len(reply.Reasoning)
	for _, call := range reply.Calls {
		written += len(call.Name) + len(call.Args)
	}
	reply.Input, reply.Output = cmp.Or(reply.Input, len(body)/4), cmp.Or(reply.Output, written/4+1)
	content, finish := render(req, reply)
	w.Header().Set("Content-Type", "text/event-stream")
	io.WriteString(w, strings.Join(content, "")) //nolint:errcheck // A client may hang up.
	switch {
	case reply.Stall:
		stall(w, r, api, reply.KeepAlive)
	case !reply.Cut:
		io.WriteString(w, strings.Join(finish, "")) //nolint:errcheck // As above.
	}
}

// stall holds a stream open until the client leaves.
func stall(w http.ResponseWriter, r *http.Request, api string, keepAlive bool) {
	for {
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
			return
		case <-time.After(20 * time.Millisecond):
		}
		if keepAlive {
			io.WriteString(w, keepAlives(api)) //nolint:errcheck // A client may hang up.
		}
	}
}

// fail writes an error in a shape that every maker's client understands.
func fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	io.WriteString(w, encode(object{"type": "error", "error": object{"type": "scripted_error", "message": message}})) //nolint:errcheck // A client may hang up.
}

// object is JSON written in place: a struct for each frame of four protocols
// would hide their shape.
type object = map[string]any

func encode(o object) string {
	text, err := json.Marshal(o)
	if err != nil {
		panic(err) // Frames hold only strings, numbers and decoded JSON.
	}
	return string(text)
}

// Key is the API key of the providers that WriteHome sets up.
const Key = "scripted-key-0123456789"

// WriteHome points a Pi folder (~/.pi/agent) at the server, replacing its
// models.json and settings.json. Retries there wait only milliseconds.
//
// The default provider, "scripted", speaks openai-completions and has the models
// "default", "fast", "smart", "backup", "unpriced" and "small" (8,000 tokens of
// context). "scripted-anthropic/claude", "scripted-responses/gpt" and
// "scripted-google/gemini" speak the other protocols. A million tokens cost $1
// in and $5 out. All but "unpriced" take images.
func (s *Server) WriteHome(piDir string) error {
	model := func(id string, window int) object {
		return object{"id": id, "reasoning": true, "input": []string{"text", "image"}, "contextWindow": window, "maxTokens": window / 8,
			"cost": object{"input": 1, "output": 5, "cacheRead": 0.1, "cacheWrite": 1.25}}
	}
	provider := func(api, path string, models ...object) object {
		return object{"api": api, "baseUrl": s.URL + path, "apiKey": Key, "models": models}
	}
	const window = 200_000
	models := object{"providers": object{
		"scripted": provider(completionsAPI, "/v1", model("default", window), model("fast", window), model("smart", window),
			model("backup", window), model("small", 8000), object{"id": "unpriced"}),
		"scripted-anthropic": provider(anthropicAPI, "", model("claude", window)),
		"scripted-responses": provider(responsesAPI, "/v1", model("gpt", window)),
		"scripted-google":    provider(googleAPI, "/v1beta", model("gemini", window)),
	}}
	settings := object{"defaultProvider": "scripted", "defaultModel": "default", "retry": object{"baseDelayMs": 2}}
	return errors.Join(
		os.MkdirAll(piDir, 0o700),
		os.WriteFile(filepath.Join(piDir, "models.json"), []byte(encode(models)+"\n"), 0o600),
		os.WriteFile(filepath.Join(piDir, "settings.json"), []byte(encode(settings)+"\n"), 0o600),
	)
}
