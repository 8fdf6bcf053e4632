package tools

import (
	"encoding/json"
	"testing"
)

func TestNearMisses(t *testing.T) {
	const edit = `{"edits":[{"newText":"b","oldText":"a"}],"path":"f"}`
	const editAll = `{"edits":[{"newText":"b","oldText":"a","replaceAll":true}],"path":"f"}`
	for _, c := range [][3]string{
		{"edit", `{"path":"f","edits":"[{\"oldText\":\"a\",\"newText\":\"b\"}]"}`, edit},
		{"edit", `{"path":"f","edits":{"old_text":"a","new_text":"b"}}`, edit},
		{"edit", `{"path":"f","oldText":"a","newText":"b"}`, edit},
		{"edit", `{"file_path":"f","old_string":"a","new_string":"b","replace_all":"true"}`, editAll},
		{"edit", `{"path":"f","edits":[{"oldText":"a","newText":"b"}],"replaceAll":true}`, editAll},
		{"read", `{"path":"f","offset":"2","limit":3.0}`, `{"limit":3,"offset":2,"path":"f"}`},
		{"read", `{"filePath":"f","start_line":2,"end_line":"4"}`, `{"limit":3,"offset":2,"path":"f"}`},
		{"read", `{"path":"f","view_range":[2,-1],"paths":null}`, `{"offset":2,"path":"f"}`},
		{"read", `{"path":["a","b"]}`, `{"paths":["a","b"]}`},
		{"read", `{"paths":"[id].ts"}`, `{"paths":["[id].ts"]}`},
		{"write", `{"path":"f","file_text":"12"}`, `{"content":"12","path":"f"}`},
		{"bash", `{"cmd":"ls","timeout_ms":1500,"description":"List"}`, `{"command":"ls","timeout":1.5}`},
		{"grep", `{"query":"x","-i":true,"-n":true,"include":"*.go"}`, `{"glob":"*.go","ignoreCase":true,"pattern":"x"}`},

		// These have no one meaning, and stay for the tool to refuse.
		{"edit", `{"edits":[{"newText":"b","oldText":"a"}],"newText":"d","oldText":"c","path":"f"}`},
		{"edit", `{"edits":[{"oldText":"a"},{"oldText":"c"}],"path":"f","replaceAll":true}`},
		{"edit", `{"edits":"a to b","path":"f"}`},
		{"read", `{"file":"g","path":"f"}`},
		{"read", `{"end_line":9,"limit":2,"path":"f"}`},
		{"read", `{"offset":"2.5","path":"f"}`},
		{"write", `{"path":"f","content":"a","content":"b"}`},
		{"write", `{"content":{"a":1},"mode":"a","path":"f"}`},
		{"bash", `{"command":"rm x","workdir":"sub"}`},
		{"grep", `{"output_mode":"count","pattern":"x"}`},
	} {
		want := c[2]
		if want == "" {
			want = c[1]
		}
		if got := Open(Config{}).Tools(c[:1])[0].Repair([]byte(c[1])); string(got) != want {
			t.Errorf("%s %s\n got %s\nwant %s", c[0], c[1], got, want)
		}
	}
}

func FuzzRepair(f *testing.F) {
	f.Add(`{"path":["a"],"view_range":["1",2],"timeout_ms":"NaN"}`)
	f.Add(`{"edits":"{\"old\":\"a\"}","replace_all":"True"}`)
	tools := Open(Config{}).Tools([]string{"read", "edit", "bash", "grep"})
	f.Fuzz(func(t *testing.T, args string) {
		for _, tool := range tools {
			if got := tool.Repair([]byte(args)); json.Valid(got) != json.Valid([]byte(args)) {
				t.Errorf("%s: got %q", tool.Name, got)
			}
		}
	})
}
