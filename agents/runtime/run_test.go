package runtime_test

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/session"
	"gitbaton/gitops/must"
)

func TestToolsThenAnswer(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("read", nil)
		f.offer("write", func(context.Context) (string, error) { return "", errors.New("disk full") })
		f.script(calls("read", "write"), reply{Text: "Done."})
		result := f.answers("Done.", 2)
		f.toolsRan("read write")
		f.heard(1, "Do the task.", "read ran", "disk full")
		first := f.server.Requests()[0]
		if !strings.Contains(first.System, f.System) || !slices.Equal(first.Tools, []string{"read", "write"}) {
			t.Errorf("system %q, tools %v", first.System, first.Tools)
		}
		var kinds []runtime.EventKind
		var told models.Usage
		for _, e := range f.events {
			if e.Kind != runtime.Streaming {
				kinds, told = append(kinds, e.Kind), told.Plus(e.Usage)
			}
		}
		if !slices.Equal(kinds, []runtime.EventKind{
			runtime.Requesting, runtime.SpentUsage, runtime.ToolStarted, runtime.ToolStarted,
			runtime.Requesting, runtime.SpentUsage,
		}) {
			t.Errorf("events: %+v", f.events)
		}
		if result.Model != f.Models[0].Provider+"/"+first.Model || told.Plan != (f.program != "") || told.Plan != (told.Cost == 0) ||
			told != result.Usage || told != session.Spent(f.Transcript) {
			t.Errorf("result %+v, events %+v, transcript %+v", result, told, session.Spent(f.Transcript))
		}
		if messages, err := session.Read(f.Transcript); len(messages) != 5 {
			t.Errorf("transcript: %+v, %v", messages, err)
		}
	})
}

func TestConcurrentToolsRunAtOnce(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		var both sync.WaitGroup
		both.Add(2)
		f.offer("read", func(context.Context) (string, error) { both.Done(); both.Wait(); return "met", nil }).Concurrent = true
		f.script(calls("read", "read"), reply{Text: "Done."})
		f.answers("Done.", 2)
	})
}

func TestWriteSeparatesReads(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("read", nil).Concurrent = true
		f.offer("write", nil)
		f.script(calls("read", "read", "write", "read", "write"), reply{Text: "Done."})
		f.answers("Done.", 2)
		f.toolsRan("read read write read write")
	})
}

func TestCallsThatMustNotRun(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		cut := calls("write")
		cut.Length = true
		if f.Runtime.Name() == models.Codex { // which tells of the cut only if the call is not whole
			cut.Calls[0].Args = `{"path":"a.`
		}
		f.Agent.Tools = []string{"write", "edit"} // listed, but not offered
		f.offer("write", nil)
		f.script(calls("edit"), cut, reply{Text: "Done."})
		f.answersInTheEnd("Done.", 3)
		f.toolsRan("")
		f.heard(len(f.server.Requests())-1, "edit", "token limit")
	})
}

func TestMalformedArguments(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.offer("write", nil)
	f.script(reply{Calls: []modeltest.Call{{Name: "write", Args: `{"path": `}}}, reply{Text: "Done."})
	f.answers("Done.", 2)
	f.toolsRan("")
	f.heard(1, "must be one JSON object")
}

func TestNoAnswerIsNeverAPass(t *testing.T) {
	for _, c := range []struct {
		name, want string
		reply      reply
	}{
		{"empty", "empty", reply{Text: " "}},
		{"cut", "output token limit", reply{Text: "The first half", Length: true}},
	} {
		t.Run(c.name, func(t *testing.T) {
			eachRuntime(t, func(t *testing.T, f *fixture) {
				f.script(c.reply)
				f.fails(c.want)
				asked := len(f.server.Requests())
				if asked < 2 {
					t.Error("the model got no second chance")
				}
				f.script(reply{Text: "Whole."})
				f.answers("Whole.", asked+1)
			})
		})
	}
}

func TestFallback(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		provider := cmp.Or(f.program, "scripted")
		f.use(provider+"/fast", provider+"/backup")
		f.offer("write", nil)
		f.server.Handle(func(r modeltest.Request) reply {
			switch {
			case r.Turn == 0:
				return calls("write")
			case r.Model == "fast":
				return reply{Status: f.refusal()}
			}
			return reply{Text: "Done."}
		})
		if result := f.answersInTheEnd("Done.", 3); result.Model != provider+"/backup" {
			t.Errorf("model = %s", result.Model)
		}
		f.toolsRan("write")
		f.heard(len(f.server.Requests())-1, "Do the task.", "write ran")
	})
}

func TestEveryModelFails(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.script(reply{Status: f.refusal(), Error: "bad key " + modeltest.Key})
		if _, err := f.failure("bad key"); !errors.Is(err, models.ErrUnavailable) || strings.Contains(err.Error(), modeltest.Key) {
			t.Error(err)
		}
	})
}

func TestCutStreamIsRetried(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.server.Handle(func(modeltest.Request) reply { return reply{Text: "Done.", Cut: len(f.server.Requests()) == 1} })
		f.answersInTheEnd("Done.", 2)
	})
}

func TestUnknownCost(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.use(cmp.Or(f.program, "scripted") + "/unpriced")
		f.script(reply{Text: "Done."})
		if !f.answers("Done.", 1).Usage.Unpriced || !session.Spent(f.Transcript).Unpriced {
			t.Error("the cost counts as known")
		}
	})
}

func TestCheckAndSteer(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		var inbox []string
		f.offer("read", func(context.Context) (string, error) { inbox = []string{"Use tabs.", "Be brief."}; return "ok", nil })
		f.Steer = func() (texts []string) { texts, inbox = inbox, nil; return texts }
		f.Check = func(_ context.Context, reply models.Message) (string, error) {
			if reply.Answer() == "First." {
				return "The tests fail.", nil
			}
			return "", nil
		}
		f.script(calls("read"), reply{Text: "First."}, reply{Text: "Second."})
		f.answers("Second.", 3)
		f.heard(1, "Use tabs.", "Be brief.")
		f.heard(2, "Use tabs.", "The tests fail.")
		if n := strings.Count(must.Read(t, f.Transcript), "The tests fail."); n != 1 {
			t.Errorf("the transcript has the feedback %d times", n)
		}
	})
}

func TestSteerDuringTheLastRequestIsHeard(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.Steer = func() []string {
			if len(f.server.Requests()) == 1 {
				return []string{"Also the docs."}
			}
			return nil
		}
		f.script(reply{Text: "First."}, reply{Text: "Second."})
		f.answers("Second.", 2)
		f.heard(1, "Also the docs.")
	})
}

func TestTurnBudget(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.Agent.TurnBudget = &agents.TurnBudget{MaxTurns: 2, GraceTurns: 2}
		f.offer("read", nil)
		looking := calls("read")
		looking.Text = "Still looking."
		f.script(looking, looking, looking, looking, looking, reply{Text: "Done."})
		if result, err := f.failure("did not finish in 4 turns"); !errors.Is(err, runtime.ErrBudget) || result.Answer != looking.Text {
			t.Errorf("%+v, %v", result, err)
		}
		f.requested(4)
		f.heard(2, "Replies left: 2")
		f.answers("Done.", 6) // the budget counts afresh
	})
}

func TestDefaultTurnBound(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.server.Handle(func(r modeltest.Request) reply { return calls("nothing" + strconv.Itoa(r.Turn)) })
	f.fails("did not finish in 301 turns")
}

func TestToolBudget(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.Agent.ToolBudget = &agents.ToolBudget{Soft: 1, Hard: 2}
		f.offer("read", nil)
		f.offer("write", nil)
		f.script(calls("read"), calls("read", "read", "write"), reply{Text: "Done."})
		f.answers("Done.", 3)
		f.toolsRan("read read write")
		f.heard(2, "reaches your budget", "read is no longer available")
	})
}

func TestNoToolBudgetBlocksTheAnswer(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.Agent.ToolBudget, f.AnswerTool = &agents.ToolBudget{Hard: 1, Block: []string{"*"}}, "answer"
	f.offer("read", nil)
	f.offer("answer", nil)
	f.script(calls("read", "read"), calls("answer"))
	f.answers("", 2)
	f.toolsRan("read answer")
}

func TestTimeout(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.Agent.TimeoutMs = 50
		f.script(reply{Text: "Late.", Delay: time.Hour})
		if _, err := f.failure("timed out after 50ms"); !errors.Is(err, runtime.ErrBudget) {
			t.Error(err)
		}
	})
}

func TestKeysAreMasked(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("read", func(context.Context) (string, error) { return modeltest.Key, nil })
		f.script(reply{Calls: []modeltest.Call{{Name: "read", Args: `{"path":"` + modeltest.Key + `"}`}}}, reply{Text: "It is " + modeltest.Key})
		result, err := f.run()
		must.Succeed(t, err)
		if text := must.Read(t, f.Transcript) + result.Answer + f.events[2].Text; strings.Contains(text, modeltest.Key) {
			t.Error(text)
		}
		if info, err := os.Stat(f.Transcript); err != nil || info.Mode().Perm() != 0o600 {
			t.Error(info, err)
		}
		if _, err := os.Stat(f.Transcript + ".pi"); err == nil {
			t.Error("Pi's unmasked copy is left")
		}
	})
}

func TestOverflowWithNothingToDrop(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.script(reply{Status: 400, Error: "This model's maximum context length is 8000 tokens"})
	f.fails("shorten the task")
	f.requested(1)
}
