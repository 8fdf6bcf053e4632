package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/trail"
)

// mcpClient is the official client, talking to the real binary.
type mcpClient struct {
	*playground
	session  *sdk.ClientSession
	progress chan string
}

func connectMCP(t *testing.T) *mcpClient {
	m := &mcpClient{playground: newPlayground(t, map[string]string{"a.txt": "a\n"}), progress: make(chan string, 1000)}
	client := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *sdk.ProgressNotificationClientRequest) { m.progress <- r.Params.Message },
	})
	var err error
	if m.session, err = client.Connect(t.Context(), &sdk.CommandTransport{Command: m.command("mcp")}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.session.Close() })
	return m
}

func (m *mcpClient) try(ctx context.Context, arguments string) (*sdk.CallToolResult, error) {
	params := &sdk.CallToolParams{Name: "subagent", Arguments: json.RawMessage(arguments)}
	params.SetProgressToken("token")
	return m.session.CallTool(ctx, params)
}

func (m *mcpClient) expect(arguments string, isError bool, want string) {
	m.t.Helper()
	result, err := m.try(m.t.Context(), arguments)
	if err != nil {
		m.t.Fatal(err)
	}
	if text := result.Content[0].(*sdk.TextContent).Text; result.IsError != isError || !strings.Contains(text, want) {
		m.t.Fatalf("%s: isError is %v, and %q is wanted in:\n%s", arguments, result.IsError, want, text)
	}
}

// stallModel makes every request hang, and returns what tells of each.
func stallModel(server *modeltest.Server) <-chan struct{} {
	asked := make(chan struct{}, 100)
	server.Handle(func(modeltest.Request) modeltest.Reply { asked <- struct{}{}; return modeltest.Reply{Stall: true} })
	return asked
}

func TestMCPRunsWithProgress(t *testing.T) {
	t.Parallel()
	m := connectMCP(t)
	m.server.On("You are the scout", modeltest.Reply{Calls: []modeltest.Call{{Name: "read", Args: `{"path":"a.txt"}`}}}, modeltest.Reply{Text: "Found."})
	listed, err := m.session.ListTools(t.Context(), nil)
	if text, _ := json.Marshal(listed); err != nil || len(listed.Tools) != 1 || len(text) > 4000 {
		t.Fatalf("%v: %s", err, text)
	}
	m.expect(`{"agent":"scuot","task":"look"}`, true, `did you mean "scout"`)
	m.expect(`{"agent":"scout","task":"look"}`, false, "Found.")
	<-m.progress // the run's id
	for _, want := range []string{"1-scout: started", "1-scout: read a.txt", "1-scout: done"} {
		for got := <-m.progress; got != want; got = <-m.progress {
			if got == "1-scout: done" {
				t.Fatalf("no progress said %q", want)
			}
		}
	}
}

func TestMCPCancelsStopsAndDetaches(t *testing.T) {
	t.Parallel()
	m := connectMCP(t)
	asked := stallModel(m.server)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-asked; cancel() }()
	if _, err := m.try(ctx, `{"agent":"scout","task":"look"}`); err == nil {
		t.Fatal("the cancelled call was answered")
	}
	m.expect(`{"action":"status","wait":true}`, false, ": stopped")

	// One call reaches the run of another.
	ended := make(chan error)
	go func() { _, err := m.try(t.Context(), `{"action":"resume"}`); ended <- err }()
	<-asked
	m.expect(`{"action":"resume"}`, true, "steer it")
	m.expect(`{"action":"stop"}`, false, ": stopped")
	if err := <-ended; err != nil {
		t.Fatal(err)
	}

	m.expect(`{"agent":"oracle","task":"think","async":true}`, false, ": running")
	<-asked
	m.expect(`{"action":"steer","message":"Be brief."}`, false, "Sent to")
	m.session.Close()
	if run, _ := m.baton("status", "last"); run.Status != trail.Running {
		t.Errorf("after its host, the background run is %s", run.Status)
	}
	m.baton("stop", "last")
}

func TestMCPOutlivesBadLinesAndCommitsAsItEnds(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"input closes", "SIGTERM"} {
		t.Run(ending, func(t *testing.T) {
			p := newPlayground(t, map[string]string{"a.txt": "a\n"})
			asked := stallModel(p.server)
			server := p.command("mcp")
			in, _ := server.StdinPipe()
			out, _ := server.StdoutPipe()
			if err := server.Start(); err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(out)
			const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"subagent","arguments":%s}}`
			for _, exchange := range [][3]string{
				{`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`, "result.serverInfo.name", "git-baton"},
				{"\r\nnot JSON", "error.code", "-32700"},
				{`{"jsonrpc":"2.0","id":2,"method":"tools/ca`, "id", "2"},
				{`[]`, "error.code", "-32600"},
				{`{"id":3}`, "error.code", "-32600"},
				{fmt.Sprintf(call, 4, `"`+strings.Repeat("x", 17<<20)+`"`), "id", "4"},
				{fmt.Sprintf(call, 5, `"scout"`), "result.isError", "true"},
				{fmt.Sprintf(call, 6, `null`), "result.isError", "true"},
			} {
				fmt.Fprintln(in, exchange[0])
				if lines.Scan(); gjson.Get(lines.Text(), exchange[1]).String() != exchange[2] {
					t.Fatalf("%.80s: want %s = %s in %s", exchange[0], exchange[1], exchange[2], lines.Text())
				}
			}
			fmt.Fprintf(in, call+"\n", 7, `{"agent":"scout","task":"look"}`)
			if <-asked; ending == "SIGTERM" {
				_ = server.Process.Signal(syscall.SIGTERM)
			} else {
				in.Close()
			}
			for lines.Scan() {
				if !gjson.Valid(lines.Text()) {
					t.Errorf("stdout has %q", lines.Text())
				}
			}
			if err := server.Wait(); err != nil && ending != "SIGTERM" {
				t.Error(err)
			}
			if run, _ := p.baton("status", "last"); run.Status != trail.Stopped || run.Steps[0].Commit == "" {
				t.Errorf("the run was left as %+v", run)
			}
		})
	}
}
