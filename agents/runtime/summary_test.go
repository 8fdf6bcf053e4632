package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"gitbaton/agents/models"
	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/agents/session"
	"gitbaton/agents/spend"
	"gitbaton/gitops/must"
)

// longJob has the model ask one question and then read so many files, with a
// server that takes requests of up to limit bytes. Notes answers a request for them.
func longJob(f *fixture, reads, size, limit int, notes reply) {
	f.offer("ask", func(context.Context) (string, error) { return "Use tabs.", nil })
	done := 0
	f.offer("read", func(context.Context) (string, error) {
		done++
		return fmt.Sprint("file ", done, strings.Repeat(" 12345678\n", size/10)), nil
	})
	f.DecisionTool = "ask"
	f.Changed = func(context.Context) ([]string, error) { return []string{"changed.go"}, nil }
	steered := false
	f.Steer = func() []string {
		if done != 1 || steered {
			return nil
		}
		steered = true
		return []string{"Mind the tests."}
	}
	f.server.Handle(func(r modeltest.Request) reply {
		switch {
		case !strings.Contains(r.System, f.System): // Pi's request for a summary
			return notes
		case len(r.Body) > limit:
			return reply{Status: 400, Error: "This model's maximum context length is 8000 tokens"}
		case strings.Contains(r.Messages[len(r.Messages)-1].Text, "Write the notes"):
			return notes
		case len(r.Messages) == 1:
			return calls("ask")
		case !strings.Contains(string(r.Body), fmt.Sprint("file ", reads, " ")):
			return calls("read")
		}
		return reply{Text: "Done."}
	})
}

// keptAll expects the last request to hold all that a summary keeps, once.
func (f *fixture) keptAll() {
	f.t.Helper()
	f.heard(len(f.server.Requests())-1, "Do the task.", "Mind the tests.", "Use tabs.", "changed.go", "THE NOTES")
}

func TestAnOverflowIsSummarised(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		longJob(f, 9, 50_000, 220_000, reply{Text: "THE NOTES"})
		admitted := 0
		f.onRequest(func() { admitted++ })
		result, err := f.run()
		must.Succeed(t, err)
		f.keptAll()
		if !f.Runtime.HostsExtensions() { // Pi may take two requests for one summary
			f.requested(admitted)
		}
		if spent := session.Spent(f.Transcript); spent != result.Usage {
			t.Errorf("the transcript has %+v of %+v", spent, result.Usage)
		}
		if all, _ := session.History(f.Transcript); len(all) != 23 {
			t.Errorf("the transcript keeps %d of 23 messages", len(all))
		}

		// A resumed job starts from the summary, on either runtime.
		f.use("scripted/default")
		f.Runtime, f.Check = native.Runtime{}, func(context.Context, models.Message) (string, error) {
			f.Check = nil
			return "", errors.New("not yet")
		}
		f.fails("not yet")
		f.answers("Done.", len(f.server.Requests())+1)
		f.keptAll()
	})
}

func TestAFullContextIsSummarisedBeforeItOverflows(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.use("scripted/small")
	longJob(f, 12, 5000, 32_000, reply{Text: "THE NOTES"})
	f.answers("Done.", 14+2)
	f.keptAll()
}

func TestOutputIsCutIfNoNotesCome(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.use("scripted/small")
	longJob(f, 6, 5000, 32_000, calls("read"))
	f.answers("Done.", 8+1)
	f.toolsRan("ask" + strings.Repeat(" read", 6))
	if last := f.server.Requests()[8].Messages; !strings.Contains(last[4].Text, "removed to fit") || len(last[len(last)-1].Text) < 5000 {
		t.Errorf("the oldest output must go, and the newest stay: %.300v", last)
	}
}

func TestASummaryCountsAgainstTheCap(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.use("scripted/small")
	longJob(f, 6, 5000, 32_000, reply{Text: "THE NOTES", Output: 1_000_000})
	f.limit(1)
	if _, err := f.run(); !errors.As(err, new(*spend.CapError)) || session.Charged(f.Transcript).Dollars < 5 {
		t.Fatalf("%v, with %+v charged", err, session.Charged(f.Transcript))
	}
	f.Limit = nil
	f.answers("Done.", 8+1) // the summary is not bought twice
	f.keptAll()
}

func TestAReplyIsShownAsItComes(t *testing.T) {
	eachRuntime(t, func(t *testing.T, f *fixture) {
		for _, model := range f.protocols() {
			if model == "" {
				continue
			}
			f.use(model)
			f.script(reply{Reasoning: "First.\n", Text: "Then " + modeltest.Key + " \x1b[2Jand mo", Stall: true})
			ctx, cancel := context.WithCancelCause(t.Context())
			f.OnEvent = func(e runtime.Event) {
				if e.Kind == runtime.Streaming && strings.Contains(e.Text, "and") {
					cancel(errors.New(e.Text))
				}
			}
			if _, err := runtime.Run(ctx, f.Job); err == nil || err.Error() != "Then [masked] and" {
				t.Errorf("%s showed %v", model, err)
			}
			cancel(nil)
		}
	})
}
