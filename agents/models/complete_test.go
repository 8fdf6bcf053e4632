package models

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
)

type reply = modeltest.Reply

func TestFailures(t *testing.T) {
	plain := errors.New("neither overflow nor unavailable")
	tests := []struct {
		name     string
		reply    reply
		requests int
		err      error
		says     string
	}{
		{"whole", reply{Text: "ok"}, 1, nil, ""},
		{"cut once", reply{Text: "ok", Cut: true, Times: 1}, 2, nil, ""},
		{"always cut", reply{Text: "half", Cut: true}, 4, ErrUnavailable, "ended before"},
		{"stalled once", reply{Text: "ok", Stall: true, Times: 1}, 2, nil, ""},
		{"only reasoning in tags", reply{Text: "<think>hm</think>\n"}, 4, ErrUnavailable, "empty"},
		{"empty", reply{Text: " \n"}, 4, ErrUnavailable, "empty"},
		{"only reasoning", reply{Reasoning: "hm"}, 4, ErrUnavailable, "empty"},
		{"busy twice", reply{Text: "ok", Status: 429, Times: 2}, 3, nil, ""},
		{"down", reply{Status: 503}, 4, ErrUnavailable, "HTTP 503"},
		{"busy for an hour", reply{Status: 429, RetryAfter: "3600"}, 1, ErrUnavailable, "1h"},
		{"bad key", reply{Status: 401, Error: "bad\x1b[2J key " + modeltest.Key}, 1, ErrUnavailable, "bad [2J key [masked]"},
		{"no quota", reply{Status: 429, Error: "You exceeded your current quota"}, 1, ErrUnavailable, "quota"},
		{"no credit", reply{Status: 400, Error: "Your credit balance is too low"}, 1, ErrUnavailable, "credit"},
		{"unknown model", reply{Status: 400, Error: "Model Not Exist"}, 1, ErrUnavailable, "Not Exist"},
		{"overflow", reply{Status: 400, Error: "prompt is too long: 213462 tokens > 200000 maximum"}, 1, ErrOverflow, "too long"},
		{"tokens per minute", reply{Status: 429, Error: "too many tokens"}, 4, ErrUnavailable, "429"},
		{"bad request", reply{Status: 400, Error: "no such field"}, 1, plain, "no such field"},
	}
	for _, model := range scriptedModels {
		for _, test := range tests {
			t.Run(model+"/"+test.name, func(t *testing.T) {
				t.Parallel()
				server, r := scripted(t)
				if test.reply.Stall {
					r.retry.idle = 500 * time.Millisecond
				}
				server.On("hello", test.reply)
				req, admitted, retried := hello(), 0, 0
				req.Admit = func(context.Context) error { admitted++; return nil }
				req.OnRetry = func(error, time.Duration) { retried++ }
				got, err := ask(t, r, model, req)
				if n := len(server.Requests()); n != test.requests || admitted != n || retried != n-1 {
					t.Errorf("%d requests, %d admitted, %d retried; want %d requests (%v)", n, admitted, retried, test.requests, err)
				}
				if test.err == nil {
					if err != nil || got.Text() != "ok" || got.Usage.Cost == 0 || got.Usage.Unpriced {
						t.Fatalf("got %+v, %v", got, err)
					}
					return
				}
				if err == nil || !strings.Contains(err.Error(), test.says) || !strings.Contains(err.Error(), model) || got.Text() != "" {
					t.Fatalf("got %q, %v; want an error with %q", got.Text(), err, test.says)
				}
				for _, kind := range []error{ErrOverflow, ErrUnavailable} {
					if errors.Is(err, kind) != errors.Is(test.err, kind) {
						t.Errorf("%v: want %v", err, test.err)
					}
				}
			})
		}
	}
}

func TestLimitInsideACall(t *testing.T) {
	for _, model := range scriptedModels {
		server, r := scripted(t)
		server.On("hello", reply{Length: true, Calls: []modeltest.Call{{Name: "read", Args: `{"path":"a`}}}, reply{Text: "ok"})
		req := hello()
		got := must(ask(t, r, model, req))
		if got.Stop != StopLength || len(got.Calls()) != 1 {
			t.Fatalf("%s: got %+v", model, got)
		}
		// The broken arguments must not make the next request unreadable.
		req.Messages = append(req.Messages, got, answer(got.Calls()[0], "cut off"))
		if next, err := ask(t, r, model, req); err != nil || next.Text() != "ok" || strings.Contains(string(lastRequest(server).Body), `":\"a`) {
			t.Errorf("%s: got %+v, %v", model, next, err)
		}
	}
}

func TestReasoningGoesOnlyToItsModel(t *testing.T) {
	server, r := scripted(t)
	server.On("hello", reply{Reasoning: "my thoughts", Text: "Looking.", Calls: []modeltest.Call{{Name: "read"}, {Name: "read"}}}, reply{Text: "ok"})
	for _, from := range scriptedModels {
		req := hello()
		first := must(ask(t, r, from, req))
		req.Messages = append(req.Messages, first, answer(first.Calls()[0], "one"), answer(first.Calls()[1], ""), say("go on"))
		for _, to := range scriptedModels {
			must(ask(t, r, to+":low", Request{Messages: req.Messages[:4]}))
			if thinks := strings.Contains(string(lastRequest(server).Body), "budget_tokens"); thinks != (from == to && to == scriptedModels[1]) {
				t.Errorf("from %s to %s: a thinking budget within the turn is %v", from, to, thinks)
			}
			must(ask(t, r, to, req))
			sent := lastRequest(server)
			if has := containsAny(string(sent.Body), "my thoughts", modeltest.Signature); has != (from == to) {
				t.Errorf("from %s to %s: reasoning sent is %v:\n%s", from, to, has, sent.Body)
			}
			if n := strings.Count(string(sent.Body), `"call00002"`); from != to && n != 2 {
				t.Errorf("from %s to %s: a call and its result do not pair:\n%s", from, to, sent.Body)
			}
			var seen []string
			for _, m := range sent.Messages {
				seen = append(seen, m.Role+":"+m.Text)
			}
			const want = "Be brief. read user:hello assistant:Looking. tool:one tool:(no output) user:go on"
			if got := sent.System + " " + strings.Join(append(sent.Tools, seen...), " "); got != want {
				t.Errorf("from %s to %s: the server saw %q", from, to, got)
			}
		}
	}
}

func TestUnknownCost(t *testing.T) {
	server, r := scripted(t)
	server.On("hello", reply{Text: "ok", Input: 1e6, Output: 1e6})
	if u := must(ask(t, r, "unpriced", hello())).Usage; !u.Unpriced || u.Input != 1e6 {
		t.Errorf("with no price: %+v", u)
	}
	for _, model := range scriptedModels {
		server.On("hello", reply{Text: "ok", Input: 1e6, Output: 1e6})
		if u := must(ask(t, r, model, hello())).Usage; u != (Usage{Input: 1e6, Output: 1e6, Cost: 6}) {
			t.Errorf("%s: %+v", model, u)
		}
		server.On("hello", reply{Text: "ok", NoUsage: true})
		if u := must(ask(t, r, model, hello())).Usage; !u.Unpriced {
			t.Errorf("%s with no usage: %+v", model, u)
		}
	}
}

func TestBackOffIsShared(t *testing.T) {
	server, r := scripted(t)
	server.On("hello", reply{Status: 429, RetryAfter: "50"})
	choice := must(r.Resolve("default", ""))
	ctx, cancel := context.WithCancel(t.Context())
	req, asked := hello(), time.Duration(0)
	req.OnRetry = func(_ error, wait time.Duration) { asked = wait; cancel() }
	if _, err := r.Complete(ctx, choice, req); !errors.Is(err, context.Canceled) || asked != 50*time.Second {
		t.Fatalf("waited %s, then %v", asked, err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := r.Complete(ctx, choice, hello()); !errors.Is(err, context.DeadlineExceeded) || len(server.Requests()) != 1 {
		t.Errorf("a second caller was not held back: %v", err)
	}
	server.On("hello", reply{Text: "ok"})
	if _, err := ask(t, r, "backup", hello()); err != nil {
		t.Errorf("another model: %v", err)
	}
}

func TestAdmitStopsARequest(t *testing.T) {
	server, r := scripted(t)
	req, spent := hello(), errors.New("spent")
	req.Admit = func(context.Context) error { return spent }
	if _, err := ask(t, r, "default", req); !errors.Is(err, spent) || len(server.Requests()) > 0 {
		t.Errorf("got %v after %d requests", err, len(server.Requests()))
	}
}

func TestRefusedLevelIsDropped(t *testing.T) {
	server, r := scripted(t)
	server.Handle(func(req modeltest.Request) reply {
		if strings.Contains(string(req.Body), "reasoning_effort") {
			return reply{Status: 400, Error: "`reasoning_effort` is not supported with this model"}
		}
		return reply{Text: "ok"}
	})
	must(ask(t, r, "default:high", hello()))
	must(ask(t, r, "default:high", hello()))
	if n := len(server.Requests()); n != 3 {
		t.Errorf("%d requests, want one refused and two answered", n)
	}
}

func TestGoogleSaysWhenToReturn(t *testing.T) {
	f := httpFailure(429, http.Header{}, `{"error":{"message":"You exceeded your current quota","details":[{"x":1},{"retryDelay":"7s"}]}}`)
	if f.remedy != backOff || f.retryAfter != 7*time.Second {
		t.Errorf("got %+v", f)
	}
}

// BenchmarkConversation encodes and sends 200 turns that each add 2 KB.
func BenchmarkConversation(b *testing.B) {
	for _, model := range scriptedModels {
		b.Run(model, func(b *testing.B) {
			server, r := scripted(b)
			server.On("hello", reply{Calls: []modeltest.Call{{Name: "read", Args: `{"path":"a.go"}`}}})
			for b.Loop() {
				req := hello()
				for range 200 {
					got := must(ask(b, r, model, req))
					req.Messages = append(req.Messages, got, answer(got.Calls()[0], strings.Repeat("a line of source code to read.\n", 66)))
				}
			}
		})
	}
}
