package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
	"gitbaton/gitops/gittest"
)

const startPage = "../../docs/start.md"

// TestDocsGettingStarted types the page's sh blocks into one shell, with an empty
// HOME. A text block holds lines that the block before it must print.
func TestDocsGettingStarted(t *testing.T) {
	t.Parallel()
	source, err := os.ReadFile(startPage)
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?").FindAllStringSubmatch(string(source), -1)
	const failed, ended = "<a command failed>", "<the block ended>"
	script := "trap 'echo \"" + failed + "\"' ERR\n"
	for _, block := range blocks {
		script += block[1] + "echo '" + ended + "'\n"
	}
	script += "git show origin/main:hello.sh"

	shell := exec.Command("bash", "-c", script)
	shell.Dir = t.TempDir()
	shell.Env = append(gittest.Environ(t.TempDir()),
		"TMPDIR="+t.TempDir(), "ANTHROPIC_BASE_URL="+gettingStartedModel(t).URL, "BATON_PROGRAMS=none")
	out, err := shell.CombinedOutput()
	findingID := regexp.MustCompile(`\[[0-9a-f]{8}\]`)
	printed := strings.Split(findingID.ReplaceAllString(string(out), "[3fa9c2d1]"), ended+"\n")
	if err != nil || len(printed) != len(blocks)+1 {
		t.Fatalf("%v:\n%s", err, out)
	}
	for i, block := range blocks {
		commands, shown := block[1], block[2]
		t.Logf("%s\n%s", commands, printed[i])
		if strings.Contains(printed[i], failed) != strings.Contains(shown, "blocked") {
			t.Fatal("that did not end as the page says")
		}
		for line := range strings.Lines(shown) {
			if !strings.Contains(printed[i], line) {
				t.Errorf("that did not print %q", line)
			}
		}
	}
	if pushed := printed[len(blocks)]; pushed != "echo \"Hello, ${1:-world}\"\necho \"Goodbye, $1\"\n" {
		t.Errorf("the remote's hello.sh is:\n%s", pushed)
	}
}

// gettingStartedModel plays the agents of that page.
func gettingStartedModel(t *testing.T) *modeltest.Server {
	server, err := modeltest.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	edit := func(from, to string) modeltest.Reply {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "edit", Args: `{"path":"hello.sh","oldText":"` + from + `","newText":"` + to + `"}`}}}
	}
	server.On("You are the scout", modeltest.Reply{Text: "hello.sh:1 prints the greeting."})
	server.On("You are the planner", modeltest.Reply{Text: "In hello.sh, print $1 in place of world."})
	server.On("You are the reviewer", modeltest.Reply{Text: "Verdict: ready"})
	worker := []modeltest.Reply{
		edit("world", "$1"), {Text: "<commit>Greet by name</commit> It greets $1."},
		edit("$1", "${1:-world}"), {Text: "<commit>Greet the world by default</commit> It has a default."},
	}
	fixer := []modeltest.Reply{edit(`eval \"echo `, `echo \"`), {Text: "<commit>Only print the name</commit> It is no longer run."}}
	server.Handle(func(r modeltest.Request) modeltest.Reply {
		body, gate := string(r.Body), strings.Contains(r.System, "You are the gate's")
		faulty := strings.Contains(body, `eval \"echo`)
		switch {
		case gate && faulty && !strings.Contains(body, `echo \"Goodbye`):
			return modeltest.Reply{Text: `{"findings":[{"severity":"high","path":"hello.sh","line":2,"title":"The name is run as a command"}]}`}
		case gate:
			return modeltest.Reply{Text: `{"findings":[]}`}
		case faulty:
			return fixer[min(r.Turn, len(fixer)-1)]
		}
		return worker[min(r.Turn, len(worker)-1)]
	})
	return server
}
