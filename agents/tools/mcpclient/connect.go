package mcpclient

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gitbaton/agents/tools"
)

func (s entry) timeout() time.Duration {
	if s.Timeout <= 0 {
		return time.Minute
	}
	return time.Duration(s.Timeout * float64(time.Second))
}

// The last revision of MCP that opens with "initialize", and the first without.
const lastWithHandshake, firstStateless = "2025-11-25", "2026-07-28"

// session is a connection to a server.
type session struct {
	client  *mcp.ClientSession
	timeout time.Duration
	// waiting holds the timer of each call under way, by its progress token.
	waiting sync.Map
	process *tools.Server // nil over HTTP
}

// call gives up on a tool once it has shown no progress for the time-out.
func (s *session) call(ctx context.Context, params *mcp.CallToolParams) (*mcp.CallToolResult, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(s.timeout, func() { cancel(fmt.Errorf("the server was silent for %s", s.timeout)) })
	defer timer.Stop()
	token := rand.Text()
	s.waiting.Store(token, timer)
	defer s.waiting.Delete(token)
	params.SetProgressToken(token)
	result, err := s.client.CallTool(ctx, params)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

func (s *session) progressed(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
	token, _ := note.Params.ProgressToken.(string)
	if timer, ok := s.waiting.Load(token); ok {
		timer.(*time.Timer).Reset(s.timeout)
	}
}

// openSession opens a session that lasts until the workspace is closed. Like Pi it
// tries the handshake first: older servers hang on a request they do not know.
func openSession(ctx context.Context, w *tools.Workspace, server entry) (*session, error) {
	if server.Protocol == firstStateless {
		return dial(ctx, w, server, firstStateless)
	}
	s, err := dial(ctx, w, server, lastWithHandshake)
	if _, rejected := errors.AsType[*jsonrpc.Error](err); rejected {
		return dial(ctx, w, server, firstStateless)
	}
	return s, err
}

func dial(ctx context.Context, w *tools.Workspace, server entry, revision string) (_ *session, err error) {
	s := &session{timeout: server.timeout()}
	var transport mcp.Transport
	if server.Command == "" {
		transport, err = httpTransport(ctx, w, server)
	} else if s.process, err = w.Start(ctx, server.Program); err == nil {
		transport = &mcp.IOTransport{Reader: onlyMessages(s.process.Stdout), Writer: s.process.Stdin}
	}
	if err != nil {
		return nil, err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "git-baton", Version: "1"}, &mcp.ClientOptions{ProgressNotificationHandler: s.progressed})
	// Servers that work on files ask where those are.
	if !server.OwnFolder() {
		client.AddRoots(&mcp.Root{URI: (&url.URL{Scheme: "file", Path: w.Root()}).String()}) //nolint:staticcheck // servers of the earlier revisions still ask
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if s.client, err = client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision}); err != nil {
		return nil, errors.Join(err, s.process.Err())
	}
	w.OnShutdown(func() { _ = s.client.Close() })
	return s, nil
}

func httpTransport(ctx context.Context, w *tools.Workspace, server entry) (mcp.Transport, error) {
	endpoint, err := url.Parse(server.URL)
	if err != nil {
		return nil, err
	}
	sender := withHeaders{origin: endpoint, header: http.Header{}}
	for name, written := range server.Headers {
		value, err := w.ResolveValue(ctx, name, written)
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
		maps.Copy(request.Header, h.header)
	}
	return http.DefaultTransport.RoundTrip(request)
}
