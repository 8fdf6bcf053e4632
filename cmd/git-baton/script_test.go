package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
	"gitbaton/gitops/gittest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"git-baton": main})
}

// TestScripts runs testdata/script. Each script starts in $WORK/repo, where
// its files under repo/ are the first commit on main. HOME is $WORK/home, set
// up for a scripted model at $MODEL_URL unless the script brings its own files.
func TestScripts(t *testing.T) { runScripts(t, "testdata/script", nil) }

func runScripts(t *testing.T, dir string, more scriptCommands) {
	t.Parallel()
	commands := scriptCommands{
		"model": scriptModel, "requests": scriptRequests, "exits": scriptExits, "capture": scriptCapture, "await": scriptAwait, "show-work": scriptShowWork,
		"release": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Value(releasedKey{}).(*sync.Map).Store(args[0], true)
		},
	}
	maps.Copy(commands, more)
	testscript.Run(t, testscript.Params{Dir: dir, Setup: setUpScript, Cmds: commands, Condition: scriptCondition, RequireExplicitExec: true})
}

// [namespaces] holds where a user may make a user namespace and use it.
func scriptCondition(name string) (bool, error) {
	if name != "namespaces" {
		return false, fmt.Errorf("unknown condition %q", name)
	}
	return exec.Command("unshare", "-Urm", "true").Run() == nil, nil
}

type scriptCommands = map[string]func(*testscript.TestScript, bool, []string)

type (
	serverKey   struct{}
	releasedKey struct{}
)

func setUpScript(env *testscript.Env) error {
	server, err := modeltest.Start()
	if err != nil {
		return err
	}
	env.Defer(server.Close)
	env.Values[serverKey{}], env.Values[releasedKey{}] = server, &sync.Map{}
	home := filepath.Join(env.WorkDir, "home")
	env.Cd = filepath.Join(env.WorkDir, "repo")
	env.Vars = append(env.Vars, gittest.Environ(home)...)
	env.Setenv("MODEL_URL", server.URL)

	piDir, own := filepath.Join(home, ".pi", "agent"), map[string][]byte{}
	for _, name := range []string{"models.json", "settings.json"} {
		if text, err := os.ReadFile(filepath.Join(piDir, name)); err == nil {
			own[name] = []byte(strings.ReplaceAll(string(text), "$MODEL_URL", server.URL))
		}
	}
	err = errors.Join(os.MkdirAll(env.Cd, 0o777), server.WriteHome(piDir))
	for name, text := range own {
		err = errors.Join(err, os.WriteFile(filepath.Join(piDir, name), text, 0o600))
	}
	first := exec.Command("sh", "-ec", `git config --global user.name Ada; git config --global user.email ada@example.com
		git init -q -b main; git add -A; git commit -q --allow-empty -m First`)
	first.Dir, first.Env = env.Cd, env.Vars
	return errors.Join(err, first.Run())
}

func scriptServer(ts *testscript.TestScript) *modeltest.Server {
	return ts.Value(serverKey{}).(*modeltest.Server)
}

// model MATCH REPLY... scripts the conversations that hold MATCH; "@scout"
// stands for "You are the scout". A reply is text (with \n for a newline),
// "@TOOL ARGS", or "!STATUS". It may start with "+DURATION " to be late, or
// with "?WORD " to wait until WORD, with spaces for its _, is in a request or released.
func scriptModel(ts *testscript.TestScript, _ bool, args []string) {
	var replies []modeltest.Reply
	for _, text := range args[1:] {
		var reply modeltest.Reply
		var err error
		if late, ok := strings.CutPrefix(text, "+"); ok {
			late, text, _ = strings.Cut(late, " ")
			reply.Delay, err = time.ParseDuration(late)
			ts.Check(err)
		}
		if held, ok := strings.CutPrefix(text, "?"); ok {
			held, text, _ = strings.Cut(held, " ")
			server, released := scriptServer(ts), ts.Value(releasedKey{}).(*sync.Map)
			reply.Until = func() bool {
				_, told := released.Load(held)
				return told || wasSent(server, strings.ReplaceAll(held, "_", " "))
			}
		}
		if call, ok := strings.CutPrefix(text, "@"); ok {
			name, arguments, _ := strings.Cut(call, " ")
			// Most scripts only want a file changed, and would gain nothing by reading it first.
			if name == "write" && !strings.Contains(arguments, `"overwrite"`) {
				arguments = strings.Replace(arguments, "{", `{"overwrite":true,`, 1)
			}
			reply.Calls = []modeltest.Call{{Name: name, Args: arguments}}
		} else if status, ok := strings.CutPrefix(text, "!"); ok {
			reply.Status, err = strconv.Atoi(status)
			ts.Check(err)
		} else {
			reply.Text = strings.ReplaceAll(text, `\n`, "\n")
		}
		replies = append(replies, reply)
	}
	scriptServer(ts).On(matchOf(args[0]), replies...)
}

func matchOf(word string) string {
	if agent, ok := strings.CutPrefix(word, "@"); ok {
		return "You are the " + agent
	}
	return word
}

// requests [MATCH] prints "requests: N" for the requests so far that hold
// MATCH, and then the last of them as text.
func scriptRequests(ts *testscript.TestScript, _ bool, args []string) {
	count, last := 0, ""
	for _, request := range scriptServer(ts).Requests() {
		text := "model: " + request.Model + "\ntools: " + strings.Join(request.Tools, " ") + "\nsystem: " + request.System + "\n"
		for _, message := range request.Messages {
			text += message.Role + ": " + message.Text + "\n"
		}
		if len(args) == 0 || strings.Contains(text, matchOf(args[0])) {
			count, last = count+1, text
		}
	}
	_, err := ts.Stdout().Write([]byte("requests: " + strconv.Itoa(count) + "\n" + last))
	ts.Check(err)
}

// exits CODE COMMAND... runs a command that must end with that code.
func scriptExits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// capture NAME PATTERN sets $NAME to the pattern's first group in stdout.
func scriptCapture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("stdout does not match %q", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// await TEXT waits until the model has been sent TEXT.
func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if wasSent(scriptServer(ts), matchOf(args[0])) {
			return
		}
	}
	ts.Fatalf("the model was never sent %q", args[0])
}

func wasSent(server *modeltest.Server, text string) bool {
	return slices.ContainsFunc(server.Requests(), func(r modeltest.Request) bool { return strings.Contains(string(r.Body), text) })
}

// show-work lets commands read $WORK, and so wait for a file that the script makes.
func scriptShowWork(ts *testscript.TestScript, _ bool, _ []string) {
	settings := "[sandbox]\nenv = ['WORK']\nread = ['" + ts.Getenv("WORK") + "']\n"
	ts.Check(os.WriteFile(ts.MkAbs(ts.Getenv("HOME")+"/.pi/agent/baton.toml"), []byte(settings), 0o600))
}
