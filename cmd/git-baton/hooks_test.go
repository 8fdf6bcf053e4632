package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
)

// TestGate pushes to a bare repository beside the checkout, through real hooks.
func TestGate(t *testing.T) { runScripts(t, "testdata/gate", gateCommands()) }

func gateCommands() scriptCommands {
	return scriptCommands{"origin": scriptOrigin, "commit": scriptCommit, "asked": scriptAsked, "tags": scriptTags, "dear": scriptDear, "endless": scriptEndless}
}

// origin pushes main to a new $WORK/origin.git, and scripts a model that finds
// a high fault at line 1 of bug.go whenever it is shown the added line BUG.
func scriptOrigin(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-ec", "git init -q --bare -b main ../origin.git; git remote add origin ../origin.git; git push -qu origin main"))
	scriptServer(ts).Handle(func(request modeltest.Request) modeltest.Reply {
		if text := request.Messages[0].Text; strings.Contains(text, " +BUG\n") || strings.Contains(text, `"title":"It breaks"`) {
			return modeltest.Reply{Text: `{"findings":[{"severity":"high","path":"bug.go","line":1,"title":"It breaks","detail":"On any input."}]}`}
		}
		return modeltest.Reply{Text: `{"findings":[]}`}
	})
}

// commit FILE LINE... appends lines to a file and commits it.
func scriptCommit(ts *testscript.TestScript, _ bool, args []string) {
	name := ts.MkAbs(args[0])
	old, _ := os.ReadFile(name)
	ts.Check(os.MkdirAll(filepath.Dir(name), 0o777))
	ts.Check(os.WriteFile(name, append(old, strings.Join(args[1:], "\n")+"\n"...), 0o666))
	ts.Check(ts.Exec("sh", "-ec", `git add -- "$0"; git commit -qm "Edit $0"`, args[0]))
}

// tags NAME N [FILE] puts N commits on the new branch NAME, each with a tag. Every
// second one merges a side branch. Each changes FILE, if there is one.
func scriptTags(ts *testscript.TestScript, _ bool, args []string) {
	name := args[0]
	count, err := strconv.Atoi(args[1])
	ts.Check(err)
	var stream strings.Builder
	commit := func(branch string, mark int, rest string) {
		message := fmt.Sprint(name, mark)
		fmt.Fprintf(&stream, "commit refs/heads/%s\nmark :%d\ncommitter a <a@example.com> %d +0000\ndata %d\n%s\n%s\n", branch, mark, 1700000000+mark, len(message), message, rest)
	}
	for i := 1; i <= count; i++ {
		rest := ""
		if i == 1 {
			rest = "from refs/heads/main^0\n"
		} else if i > 2 && i%2 == 0 {
			commit(name+"-side", count+i, fmt.Sprintf("from :%d\n", i-2))
			rest = fmt.Sprintf("merge :%d\n", count+i)
		}
		for _, file := range args[2:] {
			rest += fmt.Sprintf("M 644 inline %s\ndata <<END\n%s %d\nEND\n", file, name, i)
		}
		commit(name, i, rest)
		fmt.Fprintf(&stream, "reset refs/tags/%s%d\nfrom :%d\n\n", name, i, i)
	}
	file := filepath.Join(ts.Getenv("WORK"), "stream")
	ts.Check(os.WriteFile(file, []byte(stream.String()), 0o666))
	ts.Check(ts.Exec("sh", "-c", `git fast-import --quiet <"$0"`, file))
}

// dear scripts a model that finds nothing, for 40 cents a request.
func scriptDear(ts *testscript.TestScript, _ bool, _ []string) {
	scriptServer(ts).Handle(func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Text: `{"findings":[]}`, Input: 1, Output: 80_000}
	})
}

// endless scripts a model that never stops searching, each time for something else.
func scriptEndless(ts *testscript.TestScript, _ bool, _ []string) {
	scriptServer(ts).Handle(func(request modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "read", Args: fmt.Sprintf(`{"path":"file%d"}`, len(request.Messages))}}}
	})
}

// asked N checks that the model has had N requests since the last check, and
// prints the first message of each.
func scriptAsked(ts *testscript.TestScript, _ bool, args []string) {
	all := scriptServer(ts).Requests()
	seen, _ := strconv.Atoi(ts.Getenv("ASKED"))
	ts.Setenv("ASKED", strconv.Itoa(len(all)))
	var texts []string
	for _, request := range all[seen:] {
		texts = append(texts, request.Messages[0].Text)
	}
	slices.Sort(texts)
	fmt.Fprintln(ts.Stdout(), strings.Join(texts, "\n"))
	if args[0] != "any" && args[0] != strconv.Itoa(len(texts)) {
		ts.Fatalf("the model had %d requests, want %s", len(texts), args[0])
	}
}
