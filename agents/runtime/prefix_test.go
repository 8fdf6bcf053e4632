package runtime_test

import (
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
)

func TestSharedPrefix(t *testing.T) {
	f := newFixture(t, native.Runtime{})
	f.use("scripted-anthropic/claude")
	f.offer("read", nil)
	var starting, running sync.WaitGroup
	var arrived, early atomic.Int32
	f.OnEvent = nil
	f.server.Handle(func(r modeltest.Request) reply {
		if arrived.Add(1) == 1 {
			starting.Wait()
			early.Store(arrived.Load() - 1)
		}
		if r.Turn < 2 {
			return calls("read")
		}
		return reply{Text: "Done."}
	})
	focuses := []string{"bugs", "tests", "style"}
	starting.Add(len(focuses))
	for _, focus := range focuses {
		job, started := f.Job, sync.OnceFunc(starting.Done)
		job.SharedPrefix, job.Prompt = "The diff.\n", "The diff.\nLook at "+focus
		job.Transcript, job.OnEvent = filepath.Join(t.TempDir(), "1.jsonl"), func(runtime.Event) { started() }
		running.Go(func() {
			if _, err := runtime.Run(t.Context(), job); err != nil {
				t.Error(err)
			}
		})
	}
	running.Wait()
	if early.Load() > 0 {
		t.Errorf("%d requests were sent before the first reply began", early.Load())
	}
	for _, r := range f.server.Requests() {
		block := gjson.GetBytes(r.Body, "messages.0.content.0")
		marks := len(gjson.GetBytes(r.Body, "@dig:cache_control").Array())
		if block.Get("text").Str != "The diff.\n" || !block.Get("cache_control").Exists() || marks > 4 {
			t.Errorf("%d marks, and the first block is %s", marks, block.Raw)
		}
	}
}
