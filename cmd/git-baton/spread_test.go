package main

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gitbaton/agents/models/modeltest"
)

func TestSpread(t *testing.T) {
	runScripts(t, "testdata/spread", scriptCommands{"origin": scriptPartialOrigin, "items": scriptItems})
}

// origin gives the repository a bare remote, $WORK/origin.git, that serves partial clones.
func scriptPartialOrigin(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Check(ts.Exec("sh", "-ec", `git clone -q --bare . "$0"; git -C "$0" config uploadpack.allowFilter true; git remote add origin "$0"`, ts.Getenv("WORK")+"/origin.git"))
}

// items has every agent that no rule covers write its file's name in capitals into it, for a cent a request.
func scriptItems(ts *testscript.TestScript, _ bool, _ []string) {
	file := regexp.MustCompile(`\b[a-z]\.txt`)
	scriptServer(ts).Handle(func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Reply{Text: "Done.", Input: 9_995, Output: 1}
		if name := file.FindString(modeltest.OwnText(r.Messages[0].Text)); r.Turn == 0 {
			args := fmt.Sprintf(`{"path":%q,"content":%q,"overwrite":true}`, name, strings.ToUpper(name)+"\n")
			reply.Text, reply.Calls = "", []modeltest.Call{{Name: "write", Args: args}}
		}
		return reply
	})
}
