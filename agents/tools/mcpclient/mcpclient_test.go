package mcpclient

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/sandboxtest"
	"gitbaton/agents/secrets"
	"gitbaton/agents/tools"
	"gitbaton/gitops/gittest"
)

const testKey = "sk-test-0123456789"

func newWorkspace(t *testing.T, files map[string]string) (w *tools.Workspace, dir string) {
	dir = gittest.New(t, files).Dir
	masker := &secrets.Masker{}
	masker.AddKey(testKey)
	w = tools.Open(tools.Config{
		Root: dir, Checkout: dir, Sandbox: sandboxtest.Host(t, sandbox.Config{}),
		Secrets: masker,
	})
	t.Cleanup(func() {
		if err := w.Close(); err != nil {
			t.Error(err)
		}
	})
	return w, dir
}

func echoServer() *mcp.Server {
	type input struct {
		Text string `json:"text"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "echo"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "say-it"}, func(_ context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.Text}}}, nil, nil
	})
	return server
}

func TestMCP(t *testing.T) {
	if os.Getenv("SERVE_MCP") == "token" {
		_ = echoServer().Run(t.Context(), &mcp.StdioTransport{})
		return
	}
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return echoServer() }, nil)
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(remote.Close)
	t.Setenv("TOKEN", "token")
	w, dir := newWorkspace(t, map[string]string{
		"user.json":    fmt.Sprintf(`{"mcpServers":{"far":{"url":%q,"headers":{"Authorization":"Bearer ${TOKEN}"}},"old":{"type":"sse"}}}`, remote.URL),
		"project.json": fmt.Sprintf(`{"mcpServers":{"near":{"command":%q,"args":["-test.run=^TestMCP$"],"env":{"SERVE_MCP":"$TOKEN"}}}}`, os.Args[0]),
	})
	m, err := Load(dir+"/user.json", dir+"/project.json")
	if err != nil || m.FromProject([]string{"mcp:far"}) || !m.FromProject([]string{"mcp:Near/say-it"}) {
		t.Fatalf("loaded %+v, %v", m, err)
	}
	found, missing, err := Connect(t.Context(), w, m, []string{"mcp:far", "mcp:near/say-it", "mcp:near/no", "mcp:none"})
	if err != nil || len(found) != 2 || found[1].Name != "mcp__near__say_it" || !slices.Equal(missing, []string{"mcp:near/no", "mcp:none"}) {
		t.Fatal(found, missing, err)
	}
	for _, tool := range found {
		if got, err := tool.Call(t.Context(), []byte(`{"text":"hi `+testKey+`"}`)); got != "hi [masked]" {
			t.Errorf("%s: %q, %v", tool.Name, got, err)
		}
	}
	if _, _, err := Connect(t.Context(), w, m, []string{"mcp:old"}); err == nil {
		t.Error("an SSE server was accepted")
	}
}

func TestMCPSession(t *testing.T) {
	server := echoServer()
	mcp.AddTool(server, &mcp.Tool{Name: "slow"}, func(ctx context.Context, r *mcp.CallToolRequest, in struct{ Quiet bool }) (*mcp.CallToolResult, any, error) {
		for range 15 {
			if time.Sleep(100 * time.Millisecond); !in.Quiet {
				_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()})
			}
		}
		roots, err := r.Session.ListRoots(ctx, nil) //nolint:staticcheck // as an older server does
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: roots.Roots[0].URI}}}, nil, nil
	})
	serve := func(stateless bool) string {
		handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: stateless})
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			switch method := gjson.GetBytes(body, "method").Str; {
			case method == "server/discover" && !stateless:
				t.Error("an older server was sent a request that it does not know")
			case method == "initialize" && stateless:
				w.Header().Set("Content-Type", "application/json")
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"no such method"}}`, gjson.GetBytes(body, "id").Raw)
			default:
				handler.ServeHTTP(w, r)
			}
		}))
		t.Cleanup(site.Close)
		return site.URL
	}
	config := fmt.Sprintf(`{"mcpServers":{"old":{"url":%q,"timeout":1,"toolExposure":{"s*":"hidden","slow":"direct"}},"new":{"url":%q}}}`, serve(false), serve(true))
	w, dir := newWorkspace(t, map[string]string{"user.json": config})
	m, err := Load(dir+"/user.json", "")
	if err != nil {
		t.Fatal(err)
	}
	found, _, err := Connect(t.Context(), w, m, []string{"mcp:old", "mcp:new/say-it"})
	if err != nil || len(found) != 2 || found[0].Name != "mcp__old__slow" {
		t.Fatal(found, err)
	}
	if got, err := found[0].Call(t.Context(), []byte(`{"Quiet":false}`)); got != "file://"+dir {
		t.Errorf("a tool that shows progress: %q, %v", got, err)
	}
	if _, err := found[0].Call(t.Context(), []byte(`{"Quiet":true}`)); err == nil || !strings.Contains(err.Error(), "silent for 1s") {
		t.Errorf("a silent tool: %v", err)
	}
}
