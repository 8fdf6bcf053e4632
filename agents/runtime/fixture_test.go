package runtime_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/runtime/program"
	"gitbaton/agents/spend"
	"gitbaton/agents/tools"
	"gitbaton/gitops/must"
)

type reply = modeltest.Reply

// runtimes are those that the shared tests run on. The peers tag adds Pi, Claude Code and Codex.
var runtimes = []runtime.Runtime{native.Runtime{}}

type fixture struct {
	runtime.Job
	t      *testing.T
	server *modeltest.Server
	home   string
	// program is the provider's name of the program that the job runs in, if it does.
	program string

	mu     sync.Mutex
	ran    []string
	events []runtime.Event
}

func eachRuntime(t *testing.T, test func(*testing.T, *fixture)) {
	for _, rt := range runtimes {
		t.Run(rt.Name(), func(t *testing.T) { test(t, newFixture(t, rt)) })
	}
}

func newFixture(t *testing.T, rt runtime.Runtime) *fixture {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); name != "PATH" && name != "TMPDIR" {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	f := &fixture{t: t, home: t.TempDir()}
	t.Setenv("HOME", f.home)
	t.Setenv("PI_OFFLINE", "1")
	t.Setenv("PI_TELEMETRY", "0")
	var err error
	f.server, err = modeltest.Start()
	must.Succeed(t, err)
	t.Cleanup(f.server.Close)
	piDir := filepath.Join(f.home, ".pi", "agent")
	must.Succeed(t, f.server.WriteHome(piDir))
	registry, err := models.Open(models.Config{Dir: piDir, DefaultProvider: "scripted", DefaultModel: "default", Programs: models.FindPrograms()})
	must.Succeed(t, err)
	f.Job = runtime.Job{
		Agent: &agents.Agent{Name: "tester"}, System: "You are the tester.", Prompt: "Do the task.",
		Registry: registry, Runtime: rt, Dir: t.TempDir(), ProjectDir: t.TempDir(),
		Transcript: filepath.Join(t.TempDir(), "steps", "1.jsonl"),
		OnEvent:    func(e runtime.Event) { f.events = append(f.events, e) },
	}
	f.use("scripted/default")
	if outside, ok := rt.(program.Runtime); ok {
		f.logIn(outside)
	}
	return f
}

// logIn has the job run in a program, on a made-up subscription.
func (f *fixture) logIn(rt program.Runtime) {
	env, err := f.server.WriteLogins(f.home, time.Now().AddDate(1, 0, 0))
	must.Succeed(f.t, err)
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		f.t.Setenv(name, value)
	}
	rt.Program, _ = f.Registry.Program(rt.Name())
	f.Runtime, f.program = rt, rt.Program.Provider
	f.use(f.program + "/")
}

// protocols returns a model for each protocol that the runtime speaks, and "" for the others.
func (f *fixture) protocols() []string {
	switch f.Runtime.Name() {
	case models.ClaudeCode:
		return []string{1: "claude-code/sonnet"}
	case models.Codex:
		return []string{2: "codex/default"}
	}
	return protocols
}

func (f *fixture) use(names ...string) {
	f.Models = nil
	for _, name := range names {
		choice, err := f.Registry.Resolve(name, "")
		must.Succeed(f.t, err)
		f.Models = append(f.Models, choice)
	}
}

func (f *fixture) limit(dollars float64) {
	f.Limit = spend.NewLimit(dollars, func(higher string) string { return "raise it to " + higher })
}

// onRequest calls do as each request starts.
func (f *fixture) onRequest(do func()) {
	f.OnEvent = func(e runtime.Event) {
		if e.Kind == runtime.Requesting {
			do()
		}
	}
}

// offer adds a tool that notes each call in f.ran. With no body it answers "NAME ran".
func (f *fixture) offer(name string, body func(context.Context) (string, error)) *tools.Tool {
	f.Tools = append(f.Tools, tools.Tool{
		ToolSpec: models.ToolSpec{Name: name, Description: name, Schema: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}}}`)},
		Call: func(ctx context.Context, _ json.RawMessage) (string, error) {
			f.mu.Lock()
			f.ran = append(f.ran, name)
			f.mu.Unlock()
			if body == nil {
				return name + " ran", nil
			}
			return body(ctx)
		},
	})
	return &f.Tools[len(f.Tools)-1]
}

func calls(names ...string) reply {
	var r reply
	for _, name := range names {
		r.Calls = append(r.Calls, modeltest.Call{Name: name, Args: `{"path":"a.go"}`})
	}
	return r
}

func (f *fixture) script(replies ...reply) { f.server.On("Do the task.", replies...) }

func (f *fixture) run() (runtime.Result, error) { return runtime.Run(f.t.Context(), f.Job) }

// answers runs the job and expects this answer, after so many requests in all.
func (f *fixture) answers(want string, requests int) runtime.Result {
	f.t.Helper()
	result := f.answersInTheEnd(want, requests)
	f.requested(requests)
	return result
}

// answersInTheEnd is answers for replies that a program follows up by itself: it may get a request out before it is stopped.
func (f *fixture) answersInTheEnd(want string, requests int) runtime.Result {
	f.t.Helper()
	result, err := f.run()
	must.Succeed(f.t, err)
	if result.Answer != want {
		f.t.Errorf("answer = %q, want %q", result.Answer, want)
	}
	if f.program == "" {
		f.requested(requests)
	}
	return result
}

// refusal returns a status that is not retried. On a 401, a program would renew its login.
func (f *fixture) refusal() int {
	if f.program != "" {
		return 400
	}
	return 401
}

func (f *fixture) fails(want string) {
	f.t.Helper()
	_, _ = f.failure(want)
}

func (f *fixture) failure(want string) (runtime.Result, error) {
	f.t.Helper()
	result, err := f.run()
	if err == nil || !strings.Contains(err.Error(), want) {
		f.t.Fatalf("error = %v, want one with %q", err, want)
	}
	return result, err
}

func (f *fixture) requested(want int) {
	f.t.Helper()
	if got := len(f.server.Requests()); got != want {
		f.t.Fatalf("%d requests, want %d", got, want)
	}
}

// heard expects each text exactly once in the nth request, counted from 0.
func (f *fixture) heard(n int, texts ...string) {
	f.t.Helper()
	all := f.server.Requests()[n].System // where Claude Code puts what is said in mid-turn
	for _, m := range f.server.Requests()[n].Messages {
		all += m.Text + "\n"
	}
	for _, text := range texts {
		if count := strings.Count(all, text); count != 1 {
			f.t.Errorf("request %d has %q %d times:\n%.2000s", n, text, count, all)
		}
	}
}

func (f *fixture) toolsRan(want string) {
	f.t.Helper()
	if got := strings.Join(f.ran, " "); got != want {
		f.t.Errorf("ran %q, want %q", got, want)
	}
}
