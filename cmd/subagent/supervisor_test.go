package subagent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/gittest"
)

type fixture struct {
	*gittest.Repo
	Supervisor
	t       *testing.T
	server  *modeltest.Server
	details Details
}

func newFixture(t *testing.T, files map[string]string) *fixture {
	f := &fixture{Repo: gittest.New(t, files), t: t}
	f.Supervisor = Supervisor{Dir: f.Repo.Dir, OnDetails: func(d Details) { f.details = d }}
	for _, name := range []string{"PI_CODING_AGENT_DIR", "XDG_STATE_HOME", "PI_SUBAGENT_DEPTH"} {
		t.Setenv(name, "")
	}
	var err error
	if f.server, err = modeltest.Start(); err == nil {
		t.Cleanup(f.server.Close)
		err = f.server.WriteHome(filepath.Join(os.Getenv("HOME"), ".pi", "agent"))
	}
	if err != nil {
		t.Fatal(err)
	}
	f.server.Handle(func(modeltest.Request) modeltest.Reply { return modeltest.Reply{Text: "An answer."} })
	return f
}

func (f *fixture) says(arguments string, wants ...string) string {
	f.t.Helper()
	text, err := f.Tool().Call(f.t.Context(), json.RawMessage(arguments))
	if err != nil {
		f.t.Fatalf("%s: %v", arguments, err)
	}
	contains(f.t, text, wants...)
	return text
}

func (f *fixture) refuses(arguments string, wants ...string) {
	f.t.Helper()
	text, err := f.Tool().Call(f.t.Context(), json.RawMessage(arguments))
	if err == nil {
		f.t.Fatalf("%s was not refused: %s", arguments, text)
	}
	contains(f.t, err.Error(), wants...)
}

func (f *fixture) lastRequest() string {
	requests := f.server.Requests()
	return string(requests[len(requests)-1].Body)
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func calls(name, arguments string) modeltest.Reply {
	return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: arguments}}}
}

func TestSpecIsSmallAndNamesEveryAction(t *testing.T) {
	spec := new(Supervisor).Tool().ToolSpec
	if size := len(spec.Description) + len(spec.Schema); size >= 4000 {
		t.Errorf("every turn of a host pays for %d bytes", size)
	}
	for name := range actions() {
		if name != "" {
			contains(t, spec.Description, name)
			contains(t, string(spec.Schema), strconv.Quote(name))
		}
	}
}

func TestShapes(t *testing.T) {
	f := newFixture(t, map[string]string{
		"sub/a.txt":               "a",
		".pi/chains/two.chain.md": "## scout\n\nLook.\n\n## planner\n\nPlan.\n",
	})
	for _, test := range []struct{ arguments, steps, sent string }{
		{`{"agent":"scout","task":"keep {outputs.x} and {task}"}`, "1-scout", "keep {outputs.x} and {task}"},
		{`{"agent":"scout","task":"filled","tasks":[],"chain":null,"action":"","id":"","worktree":true,"reads":false}`, "1-scout", "filled"},
		{`{"agent":"scout","task":"t","model":"fast","cwd":` + strconv.Quote(filepath.Join(f.Repo.Dir, "sub")) + `}`, "1-scout", `"model":"fast"`},
		{`{"tasks":[{"agent":"scout","task":"a","count":2},{"agent":"oracle","task":"third"}],"concurrency":1}`, "2-scout, 1.3-oracle", "third"},
		{`{"chain":[{"agent":"scout","task":"first"},{"parallel":[{"agent":"oracle","task":"again {task}: {previous}"}]}]}`, "1-scout, 2.1-oracle", "again first: An answer."},
		{`{"chain":[{"agent":"scout","task":"a"},{"agent":"oracle","task":"b"}],"task":"unplaced"}`, "2-oracle", "unplaced"},
		{`{"chainName":"two","task":"the saved one"}`, "1-scout, 2-planner", "the saved one"},
		{`{"expression":"/run-chain two -- typed so"}`, "1-scout, 2-planner", "typed so"},
		{`{"expression":"/parallel scout oracle -- shared"}`, "1.1-scout, 1.2-oracle", "shared"},
	} {
		f.says(test.arguments, "An answer.", test.steps, ": done")
		contains(t, f.lastRequest(), test.sent)
	}
	if status := f.Git("status", "--porcelain"); status != "" {
		t.Errorf("the checkout changed: %s", status)
	}
}

func TestMistakesAreNamedAndSpendNothing(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	for arguments, want := range map[string]string{
		`{}`:                              "say what to run",
		`[1]`:                             "must be a JSON object",
		`{"agent":`:                       "not valid JSON",
		`{"agent":7}`:                     `"agent" must be a string`,
		`{"tasks":"[]"}`:                  `"tasks" must be an array`,
		`{"tasks":["scout"]}`:             "must list objects",
		`{"agent":"scuot","task":"t"}`:    `did you mean "scout"`,
		`{"agent":"scout"}`:               "needs task",
		`{"chainName":"fxi"}`:             `did you mean "fix"`,
		`{"expression":"/run-chain"}`:     "usage: /run-chain",
		`{"action":"create","config":1}`:  "give one of: continue, diff",
		`{"action":"get"}`:                "needs one of",
		`{"action":"reply"}`:              "needs message",
		`{"action":"status","id":"nope"}`: "no run",

		`{"agent":"scout","chainName":"fix"}`:                         "only one of agent and chainName",
		`{"agent":"scout","task":"t","clarfy":true}`:                  `did you mean "clarify"`,
		`{"agent":"scout","task":"t","context":"all"}`:                `"fresh" or "fork"`,
		`{"agent":"scout","task":"t","output":"/etc/x"}`:              "/etc/x",
		`{"agent":"scout","task":"t","edits":[{"step":"2"}]}`:         "it has 1-scout",
		`{"tasks":[{"agent":"scout","task":"t"}],"concurrency":-1}`:   "concurrency must be",
		`{"chain":[{"agent":"scout"},{"agent":"oracle","tsak":"t"}]}`: "entry 2 of chain",
		`{"chain":[{"agent":"scout","task":"{outputs.x}"}]}`:          "entry 1 of chain",
	} {
		f.refuses(arguments, want)
	}
	if len(f.server.Requests()) > 0 || f.Git("for-each-ref", "refs/baton") != "" {
		t.Error("a refused call started a run")
	}
}

func TestClarifyThenEdit(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	const line = `"expression":"/chain scout \"scan\" -> planner --clarify --fork"`
	f.says(`{`+line+`}`, "Nothing has run", "2-planner [model=scripted/default")
	f.says(`{"agent":"scout","task":"t","clarify":true}`, "1-scout [")
	if len(f.server.Requests()) > 0 {
		t.Fatal("a plan called the model")
	}
	f.says(`{`+line+`,"clarify":false,"edits":[{"step":"2","task":"plan it small","model":"smart"}]}`, ": done")
	contains(t, f.lastRequest(), "plan it small", `"model":"smart"`)
}

func TestQuestionDiffAndLanding(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	f.server.On("You are the worker", calls("contact_supervisor", `{"reason":"need_decision","message":"Which name?"}`),
		calls("write", `{"path":"b.txt","content":"key `+modeltest.Key+`\n"}`), modeltest.Reply{Text: "Wrote it."})
	f.says(`{"agent":"worker","task":"add a file"}`, "paused", "1-worker asks: Which name?", `"action":"reply"`)
	f.refuses(`{"action":"land"}`, "resume")
	f.says(`{"action":"reply","runId":"last","message":"Call it b."}`, "Wrote it.", `Changed "b.txt" +1 -0`, "do not have this yet")
	contains(t, f.lastRequest(), "Call it b.")
	f.says(`{"action":"status"}`, "done, waiting: add a file")
	f.says(`{"action":"status","step":"worker"}`, "Wrote it.")
	f.refuses(`{"action":"resume","message":"more"}`, "continue")
	if diff := f.says(`{"action":"diff","step":"1"}`, "+++ b/b.txt"); strings.Contains(diff, modeltest.Key) {
		t.Error("the diff shows a key")
	}

	before := f.Hash("HEAD")
	f.Confirm = func(*trail.Run, []gitops.FileStat) error { return errors.New("they said no") }
	if f.refuses(`{"action":"land"}`, "they said no"); f.Hash("HEAD") != before {
		t.Fatal("it landed unconfirmed")
	}
	f.Confirm = nil
	f.says(`{"action":"land","squash":true,"message":"Add b"}`, "on main (squash")
	contains(t, f.Git("show", "--stat", "HEAD"), "Add b", "b.txt")
}

func TestFailedRunResumesWithAMessage(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	f.server.On("You are the scout", modeltest.Reply{Status: 400, Error: "out of order"})
	f.refuses(`{"agent":"scout","task":"t"}`, "failed", "out of order", "action resume")
	f.server.On("You are the scout", modeltest.Reply{Text: strings.Repeat("é", 50_000)})
	if text := f.says(`{"action":"resume","message":"Try the docs."}`, "more bytes; `git baton show"); len(text) > longestAnswer+500 {
		t.Errorf("the result has %d bytes", len(text))
	}
	contains(t, f.lastRequest(), "Try the docs.")
}

func TestEachCallSeesCurrentDefinitions(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	f.says(`{"action":"list"}`, "- scout: ", "- implement: ")
	f.Write(map[string]string{".pi/agents/poet.md": "---\ndescription: Rhymes\n---\nYou rhyme.\n"})
	f.says(`{"action":"get","agent":"poet"}`, "You rhyme.")
	f.says(`{"action":"get","chainName":"implement"}`, `"agent":"worker"`)
	f.says(`{"action":"disable","agent":"poet"}`, "poet is disabled")
	f.says(`{"action":"list"}`, "- poet: disabled")
	f.refuses(`{"agent":"poet","task":"t"}`, "disabled")
	f.says(`{"action":"enable","agent":"poet"}`, "poet is enabled")
	f.says(`{"action":"list"}`, "- poet: Rhymes")
	f.Write(map[string]string{".pi/settings.json": "{"})
	f.says(`{"action":"doctor"}`, "problem", "settings.json", "Checks that passed: git", "hooks")
}

func TestNoCallGrantsAnApproval(t *testing.T) {
	f := newFixture(t, map[string]string{".pi/baton.toml": "[worktree]\ncopy = [\".env\"]\n"})
	f.refuses(`{"agent":"scout","task":"t"}`, "needs the user's approval", ".env", "git baton trust")
	f.refuses(`{"agent":"scout","task":"t","yes":true}`, `no argument "yes"`)
	f.refuses(`{"action":"trust"}`, "no action")
	if len(f.server.Requests()) > 0 {
		t.Error("it ran unapproved")
	}
}

func TestHostsModelAndConversation(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	f.Defaults.Run.Options.DefaultModel = "scripted/fast"
	f.Conversation = func() ([]models.Message, error) {
		return []models.Message{{Role: models.User, Parts: []models.Part{{Kind: models.Text, Text: "said earlier"}}}}, nil
	}
	f.says(`{"agent":"planner","task":"t"}`)
	contains(t, f.lastRequest(), "said earlier", `"model":"fast"`)
	if f.says(`{"agent":"planner","task":"t","context":"fresh"}`); strings.Contains(f.lastRequest(), "said earlier") {
		t.Error("a fresh agent saw the conversation")
	}
}

func TestCancelledCallLeavesARunToResume(t *testing.T) {
	f := newFixture(t, map[string]string{"a": "a"})
	ctx, cancel := context.WithCancel(t.Context())
	f.server.Handle(func(modeltest.Request) modeltest.Reply { cancel(); return modeltest.Reply{Stall: true} })
	text, err := f.Tool().Call(ctx, json.RawMessage(`{"agent":"scout","task":"t"}`))
	if err != nil || f.details.Run.Status != trail.Stopped {
		t.Fatalf("got %q, %v", text, err)
	}
	f.server.On("You are the scout", modeltest.Reply{Text: "Now."})
	f.says(`{"action":"resume"}`, "Now.")
}
