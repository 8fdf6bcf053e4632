package chains

import (
	"bytes"
	"strings"
	"testing"
)

func TestExpandIsReadBackAsWritten(t *testing.T) {
	for _, expand := range []string{
		`{"paths": "*.go"}`, `{"paths": ["a", "!b"], "by": "folder", "sample": 2}`,
		`{"paths": ["*"], "items": ["a b", "{task}"]}`, `{"items": [1, {"a": 2}], "item": "n"}`,
	} {
		chain, problems := ParseJSON("", `{"chain": [{"expand": `+expand+`, "onFailure": "skip", "parallel": {"agent": "worker"}}]}`)
		back, more := ParseJSON("", string(chain.JSON()))
		if len(problems)+len(more) > 0 || !bytes.Equal(back.JSON(), chain.JSON()) || !back.NeedsFormat3() || !back.Entries[0].SkipsFailures() {
			t.Errorf("%s: %v %v\n%s", expand, problems, more, back.JSON())
		}
	}
}

func TestBadExpandIsNamed(t *testing.T) {
	for expand, want := range map[string]string{
		`{}`:            `needs "from"`,
		`{"items": []}`: "list of 1 to",
		`{"paths": []}`: "needs a glob",
		`{"paths": "*", "from": {"output": "x"}}`: "one place",
		`{"items": [1], "by": "file"}`:            `needs "paths"`,
		`{"paths": "*", "by": "dir"}`:             "file, folder",
		`{"paths": "*", "item": "f"}`:             "{path}",
		`{"paths": "*", "items": ["../x"]}`:       "from the repository's root",
		`{"paths": "*", "items": ["a", "a"]}`:     "twice",
		`{"paths": "*", "sampel": 3}`:             `"sample"`,
	} {
		_, problems := ParseJSON("", `{"chain": [{"expand": `+expand+`, "parallel": {"agent": "worker"}}]}`)
		if err := problems.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", expand, problems, want)
		}
	}
}
