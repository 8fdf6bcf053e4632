package codex

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/program"
)

func FuzzReader(f *testing.F) {
	f.Add(`{"method":"turn/started"}
{"method":"rawResponseItem/completed","params":{"item":{"type":"message","role":"assistant","content":[{"text":"Yes."}]}}}
{"method":"rawResponse/completed","params":{"usage":{"inputTokens":3}}}
{"method":"turn/completed"}`)
	setup := program.Setup{Job: &runtime.Job{Registry: new(models.Registry)}}
	f.Fuzz(func(t *testing.T, lines string) {
		r := reader{session: &session{setup: setup, process: new(program.Process)}, onText: func(string) {}}
		for line := range strings.Lines(lines) {
			frame := gjson.Parse(line)
			done, err := r.take(frame.Get("method").Str, frame.Get("params"))
			if done && err == nil && r.reply.Stop == "" {
				t.Errorf("a reply that never ended is taken as whole: %+v", r.reply)
			}
			if done || err != nil {
				return
			}
		}
	})
}
