package claude

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/program"
)

func FuzzReader(f *testing.F) {
	f.Add(`{"type":"stream_event","event":{"type":"message_start","message":{"usage":{"input_tokens":3}}}}
{"type":"stream_event","event":{"type":"content_block_start","content_block":{"type":"tool_use","id":"a","name":"read"}}}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"partial_json":"{}"}}}
{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"tool_use"}}}
{"type":"stream_event","event":{"type":"message_stop"}}`)
	// A block that starts before its message does.
	f.Add(`{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"end_turn"}}}
{"type":"stream_event","event":{"type":"message_stop"}}
{"type":"stream_event","event":{"type":"content_block_start","content_block":{"type":"text"}}}
{"type":"stream_event","event":{"type":"message_start"}}
{"type":"stream_event","event":{"type":"content_block_stop"}}`)
	setup := program.Setup{Job: &runtime.Job{Registry: new(models.Registry)}}
	f.Fuzz(func(t *testing.T, lines string) {
		r := reader{session: &session{setup: setup, process: new(program.Process)}, onText: func(string) {}}
		for line := range strings.Lines(lines) {
			frame := gjson.Parse(line)
			done, err := r.take(frame)
			if done && err == nil && r.reply.Stop == "" {
				t.Errorf("a reply that never ended is taken as whole: %+v", r.reply)
			}
			if done || err != nil {
				return
			}
		}
	})
}
