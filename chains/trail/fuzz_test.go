package trail

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"gitbaton/agents/source"
	"gitbaton/gitops"
)

func FuzzRecord(f *testing.F) {
	const id = "20270102-each-3fa9"
	f.Add(`{"format": 3, "id": "` + id + `", "options": {"spread": 2}, "parent": {"run": "20270101-each-1", "kind": "retry", "entries": 0, "text": "t"},
		"lacked": [{"step": "1.2-worker", "item": "a", "run": "20270101-each-2"}],
		"chain": {"chain": [{"expand": {"paths": ["*"], "items": ["a"], "sample": 1}, "onFailure": "skip", "parallel": {"agent": "worker"}}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		var record, back Record
		if source.Unmarshal([]byte(text), &record) != nil || record.check(id) != nil {
			return
		}
		stored, err := json.Marshal(record)
		if err == nil {
			err = source.Unmarshal(stored, &back)
		}
		if err != nil || back.check(id) != nil || back.lowestFormat() != record.lowestFormat() || back.RepeatedFanOut() != record.RepeatedFanOut() {
			t.Fatalf("it was stored as %s: %v", stored, err)
		}
	})
}

func FuzzStepOf(f *testing.F) {
	f.Add("Baton-Step: 1.2-worker\nBaton-Agent: worker\nBaton-Tokens: 9 in, 2 out, 3 cached\nBaton-Cost: 0.5\nBaton-Read: a b.md 00\nBaton-Kept-From: 20270102-a-1\n")
	f.Fuzz(func(t *testing.T, trailers string) {
		step := StepOf(gitops.Commit{Message: "Subject\n\n" + trailers})
		if cost := step.Usage.Cost; !(cost >= 0) || math.IsInf(cost, 0) || step.KeptFrom != "" && !step.KeptFrom.Valid() {
			t.Fatalf("read as %+v", step)
		}
		if description := step.Description(); !strings.HasPrefix(step.Commit.Message, description) {
			t.Fatalf("the description is %q", description)
		}
	})
}

func FuzzShard(f *testing.F) {
	f.Add("3/8")
	f.Fuzz(func(t *testing.T, text string) {
		shard, err := ParseShard(text)
		if back, _ := ParseShard(shard.String()); err == nil && (back != shard || shard.Index < 1) {
			t.Fatalf("%q is read as %v", text, shard)
		}
	})
}
