package subagent

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/trail"
)

// newTeam has a drafter that writes plan.md, a builder, and a critic that objects.
func newTeam(t *testing.T) *fixture {
	agent := func(name, fields string) string {
		return "---\nname: " + name + "\ndescription: d\n" + fields + "\n---\nYou are the " + name + ".\n"
	}
	f := newFixture(t, map[string]string{
		".pi/agents/drafter.md": agent("drafter", "tools: read\noutput: plan.md"),
		".pi/agents/builder.md": agent("builder", "tools: write\ndefaultReads: plan.md"),
		".pi/agents/critic.md":  agent("critic", "tools: read"),
	})
	f.server.Handle(func(r modeltest.Request) modeltest.Reply {
		switch last := r.Messages[len(r.Messages)-1]; {
		case strings.Contains(r.System, "the critic"):
			return modeltest.Reply{Text: "It is wrong.\n\nVerdict: not ready"}
		case !strings.Contains(r.System, "the builder"):
			return modeltest.Reply{Text: "The first plan."}
		case last.Role != "user":
			return modeltest.Reply{Text: "Built."}
		case strings.Contains(last.Text, "add b"):
			return calls("write", `{"path":"b.txt","content":"b\n"}`)
		}
		return calls("write", `{"path":"a.txt","content":"a\n"}`)
	})
	return f
}

func TestApproveFollowUpTryAndLandInPart(t *testing.T) {
	f := newTeam(t)
	f.says(`{"chain":[{"agent":"drafter"},{"agent":"builder"}],"task":"Make it","approve":["drafter"]}`, "paused", "approve plan.md of 1-drafter:\nThe first plan.", "show the user")
	f.says(`{"action":"continue","step":"1-drafter","message":"Shorter."}`, "paused", "approve plan.md")
	f.says(`{"action":"resume","with":{"plan.md":"My own plan."}}`, "done", `Changed "a.txt"`)
	contains(t, f.lastRequest(), "My own plan.")
	parent := string(f.details.Run.ID)
	f.says(`{"action":"continue","message":"Now add b"}`, "goes on from "+parent, `Changed "a.txt"`, `Changed "b.txt"`)
	f.says(`{"action":"status"}`, "done, waiting: Now add b", parent+" done, followed")
	if patch := f.says(`{"action":"diff","paths":["b.txt"]}`, "+b"); strings.Contains(patch, "a.txt") {
		t.Errorf("the diff of b.txt is\n%s", patch)
	}
	f.says(`{"action":"try","command":"cat a.txt b.txt; touch c.txt; exit 3"}`, "a\nb\nExit code 3", "not part of the run")
	f.refuses(`{"action":"drop","id":"`+parent+`"}`, "goes on from")
	f.says(`{"action":"redo","step":"3","with":{"plan.md":"A third plan."}}`, "done")
	contains(t, f.lastRequest(), "A third plan.")
	f.says(`{"action":"drop","id":"last"}`, "Dropped", "refs/baton/")
	f.says(`{"action":"land","paths":["a.txt"]}`, "Landed", "Not landed: b.txt")
	if _, err := os.Stat(filepath.Join(f.Repo.Dir, "b.txt")); err == nil {
		t.Error("b.txt has landed")
	}
}

func TestTheRecordSaysWhoDecided(t *testing.T) {
	f := newTeam(t)
	for _, want := range []string{"supervisor", f.Git("log", "-1", "--format=%an")} {
		f.UsersOwn = want != "supervisor"
		saidBy := func() {
			t.Helper()
			if got := f.Git("log", "--format=%an", "--grep=Baton-Step: 1.u1-user", f.details.Run.Ref); got != want {
				t.Errorf("the author is %q, want %q", got, want)
			}
		}
		f.says(`{"chain":[{"agent":"drafter"},{"agent":"builder"}],"task":"Make it","approve":["drafter"]}`, "paused")
		f.says(`{"action":"resume","with":{"plan.md":"Another plan."}}`, "done")
		saidBy()
		f.says(`{"chain":[{"agent":"drafter"},{"agent":"builder"}],"task":"Make it"}`, "done")
		f.says(`{"action":"redo","step":"2","with":{"plan.md":"A third plan."}}`, "done")
		saidBy()
	}
}

func TestOnlyAPersonForcesWorkThatIsNotReady(t *testing.T) {
	f := newTeam(t)
	f.says(`{"chain":[{"agent":"builder"},{"agent":"critic"}],"task":"Make it"}`, "Verdict of 2-critic: not-ready", "cannot land")
	f.refuses(`{"action":"land"}`, "not ready")
	f.refuses(`{"action":"land","force":true}`, "user's alone")
	f.ConfirmForce = func(*trail.Run) error { return errors.New("they said no") }
	f.refuses(`{"action":"land","force":true}`, "they said no")
	f.ConfirmForce = func(*trail.Run) error { return nil }
	f.says(`{"action":"land","force":true}`, "Landed")
}

func TestPicking(t *testing.T) {
	f := newTeam(t)
	f.says(`{"tasks":[{"agent":"builder","task":"add a"},{"agent":"builder","task":"add b"}],"pick":"ask"}`, "paused", `"action":"reply"`)
	f.says(`{"action":"reply","message":"1.2"}`, "Picked 1.2-builder (by supervisor)", "1.1-builder: not picked", `Changed "b.txt"`)
	f.says(`{"action":"continue","message":"add b again"}`, "done")
	f.says(`{"action":"diff","step":"1.1"}`, "+a")
	f.says(`{"agent":"builder","task":"t","bestOf":3,"clarify":true}`, "1.3-builder")
}

func TestAFollowUpIsNoWayRoundACap(t *testing.T) {
	f := newFixture(t, nil)
	f.Defaults.Run.Options.MaxCost = 1000
	f.says(`{"agent":"scout","task":"look"}`, "done")
	f.Defaults.Run.Options.MaxCost = 0
	f.server.Handle(func(modeltest.Request) modeltest.Reply {
		return modeltest.Reply{Input: 6e6, Calls: []modeltest.Call{{Name: "ls", Args: "{}"}}}
	})
	f.says(`{"action":"continue","message":"more"}`, "paused", "cost cap of $10")
	f.refuses(`{"action":"continue","message":"more"}`, "reached its cost cap")
	f.refuses(`{"action":"redo","step":"1"}`, "reached its cost cap")
}

func TestArgumentsThatAnActionWouldPassOver(t *testing.T) {
	f := newTeam(t)
	f.says(`{"agent":"builder","task":"t","bestOf":"","force":false,"with":{},"paths":[]}`, "done")
	for arguments, want := range map[string]string{
		`{"action":"continue"}`:                               "needs message",
		`{"action":"continue","message":"m","verify":"true"}`: "verify is for starting",
		`{"action":"continue","message":"m","bestOf":2}`:      "bestOf is only for starting a run",
		`{"action":"redo","step":"9"}`:                        "1-builder",
		`{"action":"try"}`:                                    "needs command",
		`{"action":"drop"}`:                                   "needs id",
		`{"action":"drop","id":"last","force":true}`:          "force is only for land",
		`{"action":"diff","paths":["../x"]}`:                  "not a path in the repository",
		`{"agent":"builder","task":"t","paths":["a"]}`:        "paths is only for diff, land",
	} {
		f.refuses(arguments, want)
	}
}
