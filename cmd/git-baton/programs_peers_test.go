//go:build peers

package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
)

func TestClaudeSteps(t *testing.T) { runProgramScripts(t, "claude", "claude-code") }

func TestCodexSteps(t *testing.T) { runProgramScripts(t, "codex", "codex") }

// runProgramScripts runs testdata/programs in a program that is on PATH. "subscribe"
// leaves the user with a made-up login to that one, and no key or setting.
// "limit" has the plan's limit refuse the next request that no rule answers.
func runProgramScripts(t *testing.T, name, provider string) {
	commands := gateCommands()
	commands["subscribe"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(os.RemoveAll(filepath.Join(ts.Getenv("HOME"), ".pi")))
		env, err := scriptServer(ts).WriteLogins(ts.Getenv("HOME"), time.Now().AddDate(1, 0, 0))
		ts.Check(err)
		for _, pair := range append(env, "BATON_PROGRAMS="+name, "PROVIDER="+provider, "LOGIN="+modeltest.Login) {
			name, value, _ := strings.Cut(pair, "=")
			ts.Setenv(name, value)
		}
	}
	commands["limit"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		var refused atomic.Bool
		scriptServer(ts).Handle(func(modeltest.Request) modeltest.Reply {
			if refused.Swap(true) {
				return modeltest.Reply{Text: "Done at last."}
			}
			return modeltest.Reply{PlanResets: time.Date(time.Now().Year()+1, 3, 4, 11, 47, 0, 0, time.UTC)}
		})
	}
	runScripts(t, "testdata/programs", commands)
}
