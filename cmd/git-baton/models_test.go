package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
)

// TestProviders runs the scripts about models, budgets and tools.
func TestProviders(t *testing.T) { runProviderScripts(t, "testdata/providers") }

// TestSandbox runs the scripts about what commands can reach.
func TestSandbox(t *testing.T) {
	runProviderScripts(t, "testdata/sandbox")
}

// bounded is a reply that a request over MaxBytes, if set, does not get.
type bounded struct {
	modeltest.Reply
	MaxBytes int
}

func runProviderScripts(t *testing.T, dir string) {
	var byModel sync.Map // of modelKey to []bounded
	type modelKey struct {
		server *modeltest.Server
		model  string
	}
	runScripts(t, dir, scriptCommands{
		// answers MODEL REPLY... scripts one model, whoever asks it. Each reply is
		// a bounded as JSON, and the nth answers a request with n turns.
		"answers": func(ts *testscript.TestScript, _ bool, args []string) {
			var replies []bounded
			ts.Check(json.Unmarshal([]byte("["+strings.Join(args[1:], ",")+"]"), &replies))
			server := scriptServer(ts)
			byModel.Store(modelKey{server, args[0]}, replies)
			server.Handle(func(r modeltest.Request) modeltest.Reply {
				if found, ok := byModel.Load(modelKey{server, r.Model}); ok {
					replies := found.([]bounded)
					reply := replies[min(r.Turn, len(replies)-1)]
					if reply.MaxBytes > 0 && len(r.Body) > reply.MaxBytes {
						return modeltest.Reply{Status: http.StatusBadRequest, Error: "prompt is too long"}
					}
					return reply.Reply
				}
				return modeltest.Reply{Status: http.StatusNotFound, Error: "no such model"}
			})
		},
		"wire": scriptWire, "services": scriptServices, "rustup": scriptRustup,
	})
}

// wire MODEL prints "requests: N" for that model, and the last as it was sent.
func scriptWire(ts *testscript.TestScript, _ bool, args []string) {
	count, last := 0, ""
	for _, r := range scriptServer(ts).Requests() {
		if r.Model == args[0] {
			count, last = count+1, fmt.Sprintf("%s\n%v\n%s\n", r.API, r.Header, r.Body)
		}
	}
	fmt.Fprintf(ts.Stdout(), "requests: %d\n%s", count, last)
}

// services FILE... serves SearXNG, a page and MCP at $SERVICES, and expands the
// variables in the files. The MCP tool tells the Authorization that it was sent.
func scriptServices(ts *testscript.TestScript, _ bool, args []string) {
	server := mcp.NewServer(&mcp.Implementation{Name: "tickets"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "whoami"}, func(_ context.Context, r *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "you sent " + r.Extra.Header.Get("Authorization")}}}, nil, nil
	})
	mux := http.NewServeMux()
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	mux.HandleFunc("/page", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "an internal page") })
	mux.HandleFunc("/search", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"results":[{"title":"About %s","url":"https://example.com/a","content":"A snippet."}]}`, r.FormValue("q"))
	})
	site := httptest.NewServer(mux)
	ts.Defer(site.Close)
	ts.Setenv("SERVICES", site.URL)
	for _, name := range args {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(strings.ReplaceAll(ts.ReadFile(name), "$SERVICES", site.URL)), 0o600))
	}
}

// rustup shows the script where the toolchain is, which is not under its HOME.
func scriptRustup(ts *testscript.TestScript, _ bool, _ []string) {
	root, err := exec.Command("rustc", "--print", "sysroot").Output()
	ts.Check(err)
	ts.Setenv("RUSTUP_HOME", filepath.Dir(filepath.Dir(strings.TrimSpace(string(root)))))
	ts.Setenv("RUSTUP_AUTO_INSTALL", "0")
}
