package runtime_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
	"gitbaton/agents/tools"
	"gitbaton/gitops/must"
)

func TestLimitPauses(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("write", nil)
		f.limit(1e-9)
		f.script(calls("write"), reply{Text: "Done."})
		before, err := f.failure("cap")
		if !errors.As(err, new(*spend.CapError)) {
			t.Error(err)
		}
		f.requested(1)
		f.Limit, f.Dir = nil, t.TempDir()
		after := f.answers("Done.", 2)
		f.toolsRan("write")
		if before.Usage.Plus(after.Usage) != session.Spent(f.Transcript) {
			t.Errorf("%+v + %+v is not %+v", before.Usage, after.Usage, session.Spent(f.Transcript))
		}
	})
}

func TestHaltLeavesItsCallToBeRunAgain(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		errAsked, decision := errors.New("a question waits"), ""
		f.offer("ask", func(context.Context) (string, error) {
			if decision == "" {
				return "", tools.Halt{Err: errAsked}
			}
			return decision, nil
		})
		f.offer("write", nil)
		f.script(calls("write", "ask", "write"), reply{Text: "Done."})
		if _, err := f.failure("question"); !errors.Is(err, errAsked) {
			t.Error(err)
		}
		decision = "Take the second."
		f.answers("Done.", 2)
		f.toolsRan("write ask ask write")
		f.heard(1, decision)
	})
}

func TestInterruptedCall(t *testing.T) {
	for name, c := range map[string]struct {
		repeatable bool
		ran, heard string
	}{
		"repeatable": {true, "slow slow write", "second time"},
		"not":        {false, "slow write", "was interrupted"},
	} {
		t.Run(name, func(t *testing.T) {
			eachRuntime(t, func(t *testing.T, f *fixture) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				f.offer("slow", func(own context.Context) (string, error) {
					if len(f.ran) > 1 {
						return "second time", nil
					}
					cancel()
					<-own.Done()
					return "", own.Err()
				}).Repeatable = c.repeatable
				f.offer("write", nil)
				f.script(calls("slow", "write"), reply{Text: "Done."})
				if _, err := runtime.Run(ctx, f.Job); !errors.Is(err, context.Canceled) {
					t.Fatal(err)
				}
				f.answers("Done.", 2)
				f.toolsRan(c.ran)
				f.heard(1, c.heard)
			})
		})
	}
}

func TestResumeAfterFailedCheckAsksAgain(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.Check = func(_ context.Context, reply models.Message) (string, error) {
			if reply.Answer() == "Wrong." {
				return "", errors.New("verify failed")
			}
			return "", nil
		}
		f.script(reply{Text: "Wrong."}, reply{Text: "Right."})
		f.fails("verify failed")
		f.answers("Right.", 2)
		f.heard(1, "verify failed")
		f.answers("Right.", 2)
	})
}

func TestAnswerByTool(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("structured_output", nil)
		checked := 0
		f.Check = func(context.Context, models.Message) (string, error) { checked++; return "", nil }
		f.AnswerTool = "structured_output"
		f.script(calls("structured_output"))
		f.answers("", 1)
		f.answers("", 1)
		if checked != 2 {
			t.Errorf("checked %d times", checked)
		}
	})
}

// A kill can leave any prefix of the transcript.
func TestResumeFromEveryPrefix(t *testing.T) {
	for _, model := range []string{"scripted/default", "scripted-anthropic/claude", "scripted-responses/gpt", "scripted-google/gemini"} {
		t.Run(model, func(t *testing.T) {
			f := newFixture(t, native.Runtime{})
			f.use(model)
			f.offer("read", nil).Repeatable = true
			f.offer("write", nil)
			thought := calls("read", "write")
			thought.Reasoning = "First look."
			f.script(thought, calls("write"), reply{Text: "Done."})
			f.answers("Done.", 3)
			whole := must.Read(t, f.Transcript)
			for end := range len(whole) + 1 {
				if end%97 != 0 && whole[end-1] != '\n' && whole[end] != '\n' {
					continue
				}
				kept := whole[:strings.LastIndex(whole[:end], "\n")+1]
				must.Write(t, f.Transcript, whole[:end])
				f.ran = nil
				f.answers("Done.", len(f.server.Requests())+3-strings.Count(kept, `"role":"assistant"`))
				if writes := strings.Count(strings.Join(f.ran, " "), "write") + strings.Count(kept, "git-baton.started"); writes != 2 {
					t.Fatalf("cut at %d: %d writes began", end, writes)
				}
				if messages, err := session.Read(f.Transcript); len(messages) != 7 {
					t.Fatalf("cut at %d: %d messages, %v", end, len(messages), err)
				}
			}
		})
	}
}

func TestRepeatsAreCountedAcrossAPause(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		f.offer("read", nil)
		f.server.Handle(func(modeltest.Request) reply { return reply{Calls: calls("read").Calls, Input: 100_000, Output: 1} })
		f.limit(5.5 * spend.Estimate(f.Models[0].Model, 100_000, 0).Total())
		f.fails("cost cap")
		f.requested(6)
		f.heard(4, "your last 3 turns")
		f.limit(100)
		if _, err := f.failure("repeated itself"); !errors.Is(err, runtime.ErrBudget) {
			t.Error(err)
		}
		f.requested(12)
	})
}
