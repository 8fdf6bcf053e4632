package models

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
)

// roundTrip has a server stream these frames, and returns the reply and the
// request in which it then goes back.
func roundTrip(t *testing.T, api API, frames ...string) (Message, gjson.Result) {
	sent := make(chan []byte, 2)
	r := served(t, api, "", "", func(w http.ResponseWriter, r *http.Request) {
		sent <- must(io.ReadAll(r.Body))
		fmt.Fprint(w, events(frames...))
	})
	req := hello()
	got := must(ask(t, r, "m", req))
	req.Messages = append(req.Messages, got, say("go on"))
	must(ask(t, r, "m", req))
	<-sent
	return got, gjson.ParseBytes(<-sent)
}

func TestContentAsChunks(t *testing.T) {
	delta := func(content string) string { return `{"choices":[{"delta":{"content":` + content + `}}]}` }
	got, next := roundTrip(t, OpenAICompletions,
		delta(`[{"type":"thinking","thinking":[{"type":"text","text":"h"}]}]`), delta(`""`),
		delta(`[{"type":"thinking","thinking":[{"type":"text","text":"m"}]},{"type":"text","text":"Ye"},{"type":"reference"}]`),
		delta(`"s."`), `{"choices":[{"delta":{"content":null},"finish_reason":"stop"}]}`)
	const want = `{"role":"assistant","content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"Yes."}]}`
	if back := next.Get("messages.2").Raw; got.Answer() != "Yes." || back != want {
		t.Errorf("the answer is %q, and goes back as %s", got.Answer(), back)
	}
}

func TestGeminiGetsEverySignatureBack(t *testing.T) {
	parts := func(parts string) string { return `{"candidates":[{"content":{"parts":[` + parts + `]}}]}` }
	const end = `{"candidates":[{"finishReason":"STOP"}]}`
	for _, want := range []string{
		`{"text":"","thought":true,"thoughtSignature":"YQ=="},{"text":"Yes."}`,
		`{"text":"","thoughtSignature":"YQ=="},{"thoughtSignature":"Yg==","functionCall":{"id":"1","name":"read","args":{}}}`,
		`{"text":"Ye","thoughtSignature":"YQ=="},{"text":"s.","thoughtSignature":"Yg=="},{"text":"","thoughtSignature":"Yw=="}`,
	} {
		got, next := roundTrip(t, GoogleGenerative, parts(want), end)
		if back := next.Get("contents.1.parts").Raw; back != "["+want+"]" || got.Stop == StopEnd && got.Answer() != "Yes." {
			t.Errorf("%s: the answer is %q, and goes back as %s", want, got.Answer(), back)
		}
	}
}

func TestCommentaryIsNotTheAnswer(t *testing.T) {
	got, _ := roundTrip(t, OpenAIResponses, `{"type":"response.completed","response":{"output":[`+
		`{"type":"message","phase":"commentary","content":[{"text":"Looking."}]},`+
		`{"type":"message","phase":"final_answer","content":[{"text":"Yes."}]}]}}`)
	if got.Answer() != "Yes." {
		t.Errorf("the answer is %q", got.Answer())
	}
}

func TestFinishReasons(t *testing.T) {
	for _, test := range []struct {
		model, finish string
		requests      int
		stop          Stop
	}{
		{"scripted/default", "tool_calls", 1, StopTools},
		{"scripted/default", "MAX_TOKENS", 1, StopLength},
		{"scripted/default", "function_call_filter: MALFORMED_FUNCTION_CALL", 4, ""},
		{"scripted-anthropic/claude", "tool_use", 1, StopTools},
		{"scripted-google/gemini", "CONTINUATION", 1, StopLength},
		{"scripted-google/gemini", "MALFORMED_RESPONSE", 4, ""},
		{"scripted-google/gemini", "SAFETY", 1, ""},
	} {
		server, r := scripted(t)
		server.On("hello", reply{Text: "Let me look.", Finish: test.finish})
		got, err := ask(t, r, test.model, hello())
		if n := len(server.Requests()); n != test.requests || got.Stop != test.stop || errors.Is(err, ErrUnavailable) != (test.stop == "") {
			t.Errorf("%s: %q after %d requests: %v", test.finish, got.Stop, n, err)
		}
	}
}

func TestReasoningInTagsGoesOnlyToItsModel(t *testing.T) {
	server, r := scripted(t)
	server.On("hello", reply{Text: "<think>my thoughts</think>Yes."})
	req := hello()
	req.Messages = append(req.Messages, must(ask(t, r, "default", req)), say("go on"))
	for model, want := range map[string]string{"default": "<think>my thoughts</think>Yes.", "backup": "Yes."} {
		must(ask(t, r, model, req))
		if got := lastRequest(server).Messages[1].Text; got != want {
			t.Errorf("%s was sent %q", model, got)
		}
	}
}

func TestKeepAlivesAreAStall(t *testing.T) {
	for _, model := range scriptedModels {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			server, r := scripted(t)
			r.retry.idle, r.retry.retries = 200*time.Millisecond, 0
			server.On("hello", modeltest.Reply{Text: "half", Stall: true, KeepAlive: true})
			if _, err := ask(t, r, model, hello()); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "stalled") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestEveryPieceOfAReplyIsProgress(t *testing.T) {
	for _, delta := range []string{
		`{"content":"a"}`, `{"reasoning":"a"}`, `{"reasoning_details":[{"type":"reasoning.encrypted","data":"a"}]}`,
		`{"content":[{"type":"thinking","thinking":[{"text":"a"}]}]}`,
		`{"tool_calls":[{"function":{"name":"read"}}]}`, `{"tool_calls":[{"function":{"arguments":"{"}}]}`,
	} {
		progressed := false
		a := &attempt{progressed: func() { progressed = true }}
		r := chatReply{builder: a.newBuilder(), calls: map[int64]*partialPart{}}
		r.add(`{"choices":[{"delta":` + delta + `}]}`)
		if !progressed {
			t.Errorf("%s is no progress", delta)
		}
	}
}
