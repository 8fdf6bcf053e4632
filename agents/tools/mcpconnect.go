package tools

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitbaton/agents/models"
	"gitbaton/agents/sandbox/confine"
)

// mcpFarewell is how long a server has to end by itself when the step ends.
const mcpFarewell = time.Second

func (s mcpServer) timeout() time.Duration {
	if s.Timeout <= 0 {
		return time.Minute
	}
	return time.Duration(s.Timeout * float64(time.Second))
}

// The last revision of MCP that opens with "initialize", and the first without.
const mcpHandshake, mcpStateless = "2025-11-25", "2026-07-28"

// mcpSession is a connection to a server.
type mcpSession struct {
	*mcp.ClientSession
	timeout time.Duration
	// waiting holds the timer of each call under way, by its progress token.
	waiting sync.Map
	// complaints is what the server says beside its answers.
	complaints *lastWords
}

// call gives up on a tool once it has shown no progress for the time-out.
func (s *mcpSession) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(s.timeout, func() { cancel(fmt.Errorf("the server was silent for %s", s.timeout)) })
	defer timer.Stop()
	token := rand.Text()
	s.waiting.Store(token, timer)
	defer s.waiting.Delete(token)
	params.SetProgressToken(token)
	result, err := s.CallTool(ctx, params)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

func (s *mcpSession) progressed(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
	token, _ := note.Params.ProgressToken.(string)
	if timer, ok := s.waiting.Load(token); ok {
		timer.(*time.Timer).Reset(s.timeout)
	}
}

// connect opens a session that lasts until the workspace is closed. Like Pi it
// tries the handshake first: older servers hang on a request they do not know.
func (w *Workspace) connect(ctx context.Context, server mcpServer) (*mcpSession, error) {
	if server.Protocol == mcpStateless {
		return w.dial(ctx, server, mcpStateless)
	}
	session, err := w.dial(ctx, server, mcpHandshake)
	if _, rejected := errors.AsType[*jsonrpc.Error](err); rejected {
		return w.dial(ctx, server, mcpStateless)
	}
	return session, err
}

func (w *Workspace) dial(ctx context.Context, server mcpServer, revision string) (*mcpSession, error) {
	var transport mcp.Transport
	var complaints lastWords
	var err error
	if server.Command != "" {
		transport, err = w.stdioTransport(ctx, server, &complaints)
	} else {
		transport, err = w.httpTransport(ctx, server)
	}
	if err != nil {
		return nil, err
	}
	session := &mcpSession{timeout: server.timeout(), complaints: &complaints}
	client := mcp.NewClient(&mcp.Implementation{Name: "git-baton", Version: "1"}, &mcp.ClientOptions{ProgressNotificationHandler: session.progressed})
	// Servers that work on files ask where those are.
	if !server.ownFolder() {
		client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: w.config.Root}).String()}) //nolint:staticcheck // servers of the earlier revisions still ask
	}
	ctx, cancel := context.WithTimeout(ctx, session.timeout)
	defer cancel()
	if session.ClientSession, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		return nil, errors.Join(err, complaints.err())
	}
	w.onClose(func() { within(mcpFarewell, func() { _ = session.Close() }) })
	return session, nil
}

// stdioTransport starts a server. One that works in the worktree may come to
// run what an agent wrote there, so it is confined. One with a folder of its
// own runs as the user would run it, and is told nothing of the worktree.
func (w *Workspace) stdioTransport(ctx context.Context, server mcpServer, complaints *lastWords) (mcp.Transport, error) {
	if err := w.ready(ctx); err != nil {
		return nil, err
	}
	var words []string
	for i, word := range append([]string{server.Command}, server.Args...) {
		// Data, such as a database, stays the worktree's: the server may write it.
		word = expandHome(word)
		if i == 0 && strings.Contains(word, "/") || slices.Contains(strings.Fields(scriptEndings), filepath.Ext(word)) {
			word = w.usersScript(server, word)
		}
		words = append(words, word)
	}
	// The shell finds the program on the PATH that the server has.
	command := confine.Command{Args: append([]string{"/bin/sh", "-c", `exec "$0" "$@"`}, words...), Dir: expandHome(server.Cwd)}
	var variables []string
	for name, written := range server.Env {
		value, err := w.resolve(ctx, name, written)
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		variables, words = append(variables, name+"="+value), append(words, value)
	}
	var box starter
	if server.ownFolder() {
		unconfined, err := confine.New(confine.Off, confine.Policy{})
		if err != nil {
			return nil, err
		}
		w.onClose(unconfined.Close)
		box, command.Env = unconfined, w.environ().With(variables...)
	} else {
		confined, err := w.openServerSandbox(ctx, namedFiles(words), words)
		if err != nil {
			return nil, err
		}
		complaints.explain = func(text string) string { return w.refusals(confined, text) }
		box, command.Env, command.Dir = confined, confined.Env.With(variables...), filepath.Join(w.config.Root, command.Dir)
	}
	return w.startServer(box, command, complaints)
}

const scriptEndings = ".js .mjs .cjs .ts .mts .py .rb .pl .php .sh .jar .go"

// usersScript returns the checkout's copy of a script that the worktree lacks
// or has changed. A server holds tokens, which an agent's edit must not get at.
func (w *Workspace) usersScript(server mcpServer, name string) string {
	if filepath.IsAbs(name) || server.ownFolder() {
		return name
	}
	original := filepath.Join(w.config.Checkout, server.Cwd, name)
	users, err := os.ReadFile(original)
	steps, _ := os.ReadFile(filepath.Join(w.config.Root, server.Cwd, name)) // if it is missing, it differs
	if err != nil || bytes.Equal(users, steps) || slices.Contains(strings.Split(name, "/"), "node_modules") {
		return name
	}
	return original
}

// ownFolder reports whether the server starts outside the worktree.
func (s mcpServer) ownFolder() bool { return s.Command != "" && filepath.IsAbs(expandHome(s.Cwd)) }

// namedFiles returns the files that a server's entry names by a full path.
func namedFiles(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		info, err := os.Stat(word)
		return !filepath.IsAbs(word) || err != nil || !info.Mode().IsRegular()
	})
}

func (w *Workspace) startServer(box starter, command confine.Command, complaints *lastWords) (mcp.Transport, error) {
	var p pipes
	input, requests := p.add()
	replies, output := p.add()
	logged, log := p.add()
	command.Files = []*os.File{input, output, log}
	wait, err := p.start(context.Background(), box, command) // it ends with its box
	if err != nil {
		return nil, err
	}
	collected := make(chan struct{})
	go collect(logged, complaints, collected)
	complaints.exited = sync.OnceFunc(func() {
		_, _ = wait() // what it last said tells more than its status
		_ = logged.SetReadDeadline(time.Now().Add(lingering))
		<-collected
	})
	w.onClose(func() { within(mcpFarewell, complaints.exited) })
	return &mcp.IOTransport{Reader: replies, Writer: requests}, nil
}

// resolve gives the value of a server's variable or header.
func (w *Workspace) resolve(ctx context.Context, name, written string) (string, error) {
	value, err := models.Value(ctx, written)
	if err == nil && w.config.Learn != nil {
		w.config.Learn(name, value)
	}
	return value, err
}

func (w *Workspace) httpTransport(ctx context.Context, server mcpServer) (mcp.Transport, error) {
	endpoint, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	sender := withHeaders{origin: endpoint, header: http.Header{}}
	for name, written := range server.Headers {
		value, err := w.resolve(ctx, name, written)
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		sender.header.Set(name, value)
	}
	return &mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{Transport: sender}, DisableStandaloneSSE: true}, nil
}

// withHeaders adds a server's headers to the requests that go to that server,
// and not to those that it redirects elsewhere.
type withHeaders struct {
	origin *url.URL
	header http.Header
}

func (h withHeaders) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme == h.origin.Scheme && request.URL.Host == h.origin.Host {
		request = request.Clone(request.Context())
		for name, values := range h.header {
			request.Header[name] = values
		}
	}
	return http.DefaultTransport.RoundTrip(request)
}

// lastWords keeps the end of a server's stderr, which says why it failed.
type lastWords struct {
	exited func() // returns once the server has ended and all of it is read
	// explain, if set, adds to a text what the server's sandbox has refused.
	explain func(string) string
	mu      sync.Mutex
	text    []byte
}

func (l *lastWords) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.text = append(l.text, p...)
	l.text = l.text[max(len(l.text)-2048, 0):]
	return len(p), nil
}

func (l *lastWords) err() error {
	if l.exited != nil {
		within(mcpFarewell, l.exited)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if text := l.explained(strings.TrimSpace(string(l.text))); text != "" {
		return errors.New(text)
	}
	return nil
}

// explained adds to a server's text what its sandbox has refused, and the way round it.
func (l *lastWords) explained(text string) string {
	if l.explain == nil {
		return text
	}
	if told := l.explain(text); told != text {
		return withNote(told, `A server with a full "cwd" in mcp.json runs outside the sandbox`)
	}
	return text
}

// within waits for f no longer than limit. What f waits for is killed by Close.
func within(limit time.Duration, f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(os.Getenv("HOME"), rest)
	}
	return path
}
