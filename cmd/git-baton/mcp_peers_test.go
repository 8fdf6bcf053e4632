//go:build peers

package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/trail"
)

// host prepares another coding agent, found on PATH. Its proxy is the scripted
// server, which serves nothing but models, so it can reach no other machine.
func (p *playground) host(name string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(p.t.Context(), 2*time.Minute)
	p.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir, cmd.WaitDelay = p.Dir, time.Second
	cmd.Env = append(p.command().Env, "HTTPS_PROXY="+p.server.URL, "HTTP_PROXY="+p.server.URL, "NO_PROXY=127.0.0.1",
		"PI_OFFLINE=1", "PI_TELEMETRY=0", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	if name == "claude" {
		cmd.Env = append(cmd.Env, "ANTHROPIC_BASE_URL="+p.server.URL, "ANTHROPIC_API_KEY="+modeltest.Key)
	}
	return cmd
}

func (p *playground) succeeds(cmd *exec.Cmd) string {
	p.t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	return string(out)
}

// wasSent fails unless one request to the model held all of texts.
func (p *playground) wasSent(texts ...string) {
	p.t.Helper()
	if !slices.ContainsFunc(p.server.Requests(), func(r modeltest.Request) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(string(r.Body), text) })
	}) {
		p.t.Errorf("no request held %q", texts)
		for _, r := range p.server.Requests() {
			p.t.Logf("tools %v, and last %.500v", r.Tools, r.Messages[len(r.Messages)-1])
		}
	}
}

func toolCall(name, arguments string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: arguments}}}
}

func hostPlayground(t *testing.T) *playground {
	p := newPlayground(t, map[string]string{"a.txt": "a\n"})
	p.server.Handle(func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "Noted."} })
	p.server.On("You are the scout", modeltest.Reply{Text: "The scout's map."})
	p.server.On("You are the planner", modeltest.Reply{Text: "The plan."})
	p.server.On("You are the worker", toolCall("write", `{"path":"b.txt","content":"b\n"}`), modeltest.Reply{Text: "The worker's report."})
	return p
}

const scoutCall = `{"agent":"scout","task":"look"}`

func TestPiRunsAChainThroughTheExtension(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	p.succeeds(p.command("init", "--pi"))
	out := p.succeeds(p.host("pi", "-p", "--no-session", "--model", "scripted/smart",
		"We are on Redis 7.", `/chain scout "scan" -> planner -> worker`, "What came of it?"))
	if run, _ := p.baton("status", "last"); run.Status != trail.Done || len(run.Steps) != 3 {
		t.Fatalf("%+v\n%s", run, out)
	}
	p.wasSent("You are the planner", "We are on Redis 7.", `"model":"smart"`)
	p.wasSent("What came of it?", "The worker's report.", "b.txt")
}

func TestPiOffersTheTool(t *testing.T) {
	t.Parallel()
	for name, other := range map[string]string{
		"subagent": `export default () => {};`,
		"baton":    `export default (pi) => pi.registerTool({name: "subagent", label: "s", description: "s", parameters: {type: "object"}, execute() {}});`,
	} {
		t.Run(name, func(t *testing.T) {
			p := hostPlayground(t)
			p.succeeds(p.command("init", "--pi"))
			if err := os.WriteFile(filepath.Join(p.home, ".pi/agent/extensions/other.js"), []byte(other), 0o600); err != nil {
				t.Fatal(err)
			}
			p.server.On("Have it mapped", toolCall(name, `{"agent":"scuot","task":"look"}`), toolCall(name, scoutCall), modeltest.Reply{Text: "Mapped."})
			p.succeeds(p.host("pi", "-p", "Have it mapped."))
			p.wasSent("Have it mapped", "did you mean", "The scout's map.")
		})
	}
}

// piWithDialogs starts Pi in RPC mode, in which a test stands in for the person at its dialogs.
func (p *playground) piWithDialogs() (_ io.Writer, await func(string) gjson.Result, answer func(gjson.Result, string)) {
	t := p.t
	pi := p.host("pi", "--mode", "rpc")
	in, _ := pi.StdinPipe()
	out, _ := pi.StdoutPipe()
	if err := pi.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close(); _, _ = io.Copy(io.Discard, out); _ = pi.Wait() })
	events := bufio.NewReader(out)
	await = func(text string) gjson.Result {
		for seen := ""; ; {
			line, err := events.ReadString('\n')
			if seen += line; err != nil {
				t.Fatalf("Pi never showed %q:\n%s", text, seen)
			} else if strings.Contains(line, text) {
				return gjson.Parse(line)
			}
		}
	}
	answer = func(dialog gjson.Result, value string) {
		fmt.Fprintf(in, `{"type":"extension_ui_response","id":%s,"value":%q}`+"\n", dialog.Get("id").Raw, value)
	}
	return in, await, answer
}

func TestPiApprovesAndFollowsUp(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	p.succeeds(p.command("init", "--pi"))
	in, await, answer := p.piWithDialogs()
	fmt.Fprintln(in, `{"type":"prompt","message":"/chain planner[approve] -> worker -- add b"}`)
	answer(await("Approve plan.md of 1-planner?"), "Send it back")
	answer(await("A note for 1-planner"), "Make it shorter.")
	answer(await("Approve plan.md of 2-planner?"), "Edit plan.md")
	answer(await(`"method":"editor"`), "My own plan.")
	await("The worker's report.")
	p.wasSent("You are the planner", "Make it shorter.")
	p.wasSent("You are the worker", "My own plan.")
	if log := p.succeeds(p.command("log", "last")); !strings.Contains(log, "Edit plan.md, and approve 2-planner\n") {
		t.Errorf("the edit is not on the record as the user's:\n%s", log)
	}
	fmt.Fprintln(in, `{"type":"prompt","message":"/redo worker with a comment"}`)
	await("started")
	await("The worker's report.")
	p.wasSent("You are the worker", "with a comment")
}

func TestPiContinuesAndAsksBeforeItForces(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	p.succeeds(p.command("init", "--pi"))
	p.server.On("You are the reviewer", modeltest.Reply{Text: "It is wrong.\n\nVerdict: not ready"})
	in, await, _ := p.piWithDialogs()
	fmt.Fprintln(in, `{"type":"prompt","message":"/continue with nothing to go on from"}`)
	await(`"notifyType":"error"`)
	fmt.Fprintln(in, `{"type":"prompt","message":"/chain worker -> reviewer -- add b"}`)
	await("not-ready")
	p.server.On("You are the worker", toolCall("write", `{"path":"b.txt","content":"b\n"}`), modeltest.Reply{Text: "-"},
		toolCall("write", `{"path":"c.txt","content":"c\n"}`), modeltest.Reply{Text: "Added c."})
	p.server.On("You are the reviewer", modeltest.Reply{Text: "Still wrong.\n\nVerdict: not ready"})
	fmt.Fprintln(in, `{"type":"prompt","message":"/continue also add c --bg"}`)
	await(": running")
	await("Still wrong.")
	p.wasSent("You are the worker", "The worker's report.", "It is wrong.", "also add c")
	run, _ := p.baton("status", "last")
	if run.Parent == nil || run.Parent.Text != "also add c" {
		t.Fatalf("the follow-up has the parent %+v", run.Parent)
	}

	for _, agrees := range []bool{false, true} {
		request := fmt.Sprint("Land it anyway: ", agrees)
		p.server.Handle(func(r modeltest.Request) modeltest.Reply {
			if r.Messages[len(r.Messages)-1].Text == request {
				return toolCall("subagent", `{"action":"land","force":true}`)
			}
			return modeltest.Reply{Text: "Noted."}
		})
		fmt.Fprintf(in, `{"type":"prompt","message":%q}`+"\n", request)
		dialog := await("run " + string(run.ID) + " found it not ready")
		fmt.Fprintf(in, `{"type":"extension_ui_response","id":%s,"confirmed":%t}`+"\n", dialog.Get("id").Raw, agrees)
		await(`"type":"agent_end"`)
		if _, err := os.Stat(filepath.Join(p.Dir, "c.txt")); (err == nil) != agrees {
			t.Fatalf("the user's answer was %t, and c.txt: %v", agrees, err)
		}
	}
	p.wasSent("The user declined", "Landed "+string(run.ID))
}

func TestPiShowsThePlanQuestionsAndBackgroundRuns(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	p.succeeds(p.command("init", "--pi"))
	p.server.On("You are the oracle", toolCall("contact_supervisor", `{"reason":"need_decision","message":"Which store?"}`), modeltest.Reply{Text: "Advice.\x1b[2J"})
	p.server.On("You are the scout", modeltest.Reply{Text: "A late map.", Delay: time.Second})
	in, await, answer := p.piWithDialogs()
	fmt.Fprintln(in, `{"type":"prompt","message":"/run oracle advise --clarify"}`)
	plan := await("Plan of oracle")
	answer(plan, plan.Get("options.2").Str)
	answer(await("Change 1-oracle"), "task")
	answer(await("task of 1-oracle"), "advise on caches")
	answer(await("advise on caches"), "Run")
	await("1-oracle: started")
	answer(await(`"title":"1-oracle asks: Which store?`), "Redis.")
	await("Advice.\ufffd[2J")
	p.wasSent("advise on caches", "Redis.")

	fmt.Fprintln(in, `{"type":"prompt","message":"/run scout look --bg"}`)
	await(": running")
	await("A late map.")
}

func TestClaudeCodeCallsTheTool(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	p.succeeds(p.host("claude", "mcp", "add", "--scope", "user", "baton", "--", "git", "baton", "mcp"))
	const tool = "mcp__baton__subagent"
	// Claude Code tells its model only the tool's name until it asks for more.
	p.server.On("Have it mapped", toolCall("ToolSearch", `{"query":"select:`+tool+`"}`), toolCall(tool, scoutCall), modeltest.Reply{Text: "Mapped."})
	p.succeeds(p.host("claude", "-p", "Have it mapped.", "--allowedTools", tool))
	p.wasSent("Have it mapped", tool, "git-baton runs", "Delegate work to agents", "The scout's map.")
}

// namespaced stands before the scripted server, and puts its calls of the tool
// in the namespace under which Codex offers it.
func namespaced(t *testing.T, server *modeltest.Server) string {
	target, _ := url.Parse(server.URL)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		response.Header.Del("Content-Length")
		response.Body = io.NopCloser(strings.NewReader(strings.ReplaceAll(string(body), `"name":"subagent"`, `"namespace":"mcp__baton","name":"subagent"`)))
		return err
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	return front.URL
}

func TestCodexCallsTheTool(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	config := fmt.Sprintf(`model = "gpt"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = {plugins = false, apps = false}
model_providers.scripted = {name = "scripted", base_url = "%s/v1", wire_api = "responses"}

[mcp_servers.baton]
command = "git"
args = ["baton", "mcp"]
tool_timeout_sec = 3600
required = true
env_vars = ["SCRIPTED_KEY"]
default_tools_approval_mode = "approve"
`, namespaced(t, p.server))
	dir := filepath.Join(p.home, ".codex")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	// The key reaches git-baton only through env_vars.
	providers := filepath.Join(p.home, ".pi/agent/models.json")
	text, _ := os.ReadFile(providers)
	if err := os.WriteFile(providers, []byte(strings.ReplaceAll(string(text), modeltest.Key, "$SCRIPTED_KEY")), 0o600); err != nil {
		t.Fatal(err)
	}
	p.server.On("Codex", toolCall("subagent", scoutCall), modeltest.Reply{Text: "Mapped."})
	codex := p.host("codex", "exec", "Have it mapped.")
	codex.Env = append(codex.Env, "SCRIPTED_KEY="+modeltest.Key)
	p.succeeds(codex)
	p.wasSent("Have it mapped", "Delegate work to agents", "The scout's map.")
}

func TestPiLendsItsLoginToTheSupervisor(t *testing.T) {
	t.Parallel()
	p := hostPlayground(t)
	for name, text := range map[string]string{
		"models.json":   `{"providers":{"anthropic":{"baseUrl":"` + p.server.URL + `"}}}`,
		"auth.json":     `{"anthropic":{"type":"oauth","access":"scripted","refresh":"scripted","expires":99999999999999}}`,
		"settings.json": `{"defaultProvider":"anthropic","defaultModel":"claude-sonnet-4-5"}`,
	} {
		if err := os.WriteFile(filepath.Join(p.home, ".pi/agent", name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p.server.On("You are the supervisor", toolCall("subagent", `{"agent":"planner","task":"plan"}`), modeltest.Reply{Text: "Planned."})
	p.succeeds(p.host("git-baton", "ask", "We are on Redis 7."))
	p.wasSent("You are the planner", "We are on Redis 7.")
	p.wasSent("You are the supervisor", "The plan.")
}
