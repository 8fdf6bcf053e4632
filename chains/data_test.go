package chains

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/agents"
)

func mustParse(t *testing.T, entries string) *Chain {
	t.Helper()
	c, problems := ParseJSON("a.chain.json", `{"chain": [`+entries+`]}`)
	if problems = append(problems, Check(c, getAgent, "")...); len(problems) > 0 {
		t.Fatal(problems)
	}
	return c
}

func TestAnswerReadAsData(t *testing.T) {
	c := mustParse(t, `{"agent": "scout", "as": "t", "outputSchema": {"type": "object"}},
		{"expand": {"from": {"output": "t", "path": "/items"}, "item": "f", "key": "/id", "maxItems": 2}, "parallel": {"agent": "worker", "task": "{f.a.b}"}}`)
	data := c.Data(c.Entries[0].Step)
	for answer, want := range map[string]string{
		` {"items": []} `: `{"items":[]}`,
		"Here:\n```json\n{\"items\": []}\n```\n```go\nx()\n```": `{"items":[]}`,
		"```\n{}\n```\n```\n[]\n```":                            "exactly one",
		"none":                                                  "not JSON",
		`[]`:                                                    `has type "array", want "object"`,
		`{"items": null}`:                                       "needs a list at /items",
		`{"items": [1, 2, 3]}`:                                  "maxItems allows 2",
		`{"items": [{"id": 1}]}`:                                `has no "a.b"`,
		`{"items": [{"id": 1, "a": {"b": 0}}, {"id": 1}]}`: "must be unique",
	} {
		value, err := data.Parse(answer)
		got := string(value)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", answer, got, want)
		}
	}
	if c.Data(&c.Entries[1].FanOut.Step) != nil {
		t.Error("nothing reads the members")
	}
}

func TestDisjointItems(t *testing.T) {
	f := FanOut{Disjoint: "/f", MaxItems: 2}
	for list, want := range map[string]string{
		`[{"f": ["a/b", "a/b", "a/c/"]}, {"f": ["a/bc", "a/d"]}]`: "<nil>",
		`[{"f": ["a/b"]}, {"f": ["./a//b"]}]`:                     `/0 and /1 both cover "a/b"`,
		`[{"f": ["a/b/c"]}, {"f": ["a/"]}]`:                       `both cover "a/b/c"`,
		`[{"f": ["."]}, {"f": ["a"]}]`:                            `both cover "a"`,
		`[{"f": "a"}]`:                                            "needs a list of paths at /f",
	} {
		if _, err := f.Items(list); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", list, err, want)
		}
	}
}

func TestGroupMembersAreReadAsData(t *testing.T) {
	c := mustParse(t, `{"parallel": [{"agent": "scout", "count": 2}], "as": "g"}, {"agent": "worker", "when": {"output": "g", "path": "/findings", "empty": false}}`)
	members := c.Entries[0].Group.Members()
	if _, err := c.Data(&members[1]).Parse(`{}`); err == nil {
		t.Error("an answer without /findings passed")
	}
}

func TestConditions(t *testing.T) {
	for _, tt := range []struct {
		condition, output string
		holds, fails      bool
	}{
		{`"path": "/a~1b/0", "equals": {"n": 1}`, `{"a/b": [{"n": 1.0}]}`, true, false},
		{`"path": "/ok", "equals": true`, `{"ok": "true"}`, false, false},
		{`"path": "/f", "empty": true`, `{"f": []}`, true, false},
		{`"path": "/f", "empty": true`, `{"f": 0}`, false, false},
		{`"path": "/f", "empty": true`, `{}`, false, true},
		{`"path": "/f", "empty": true`, `Looks good`, false, true},
		{`"path": "/f", "empty": false`, ``, false, false},
		{`"equals": "PASS"`, "PASS\n", true, false},
	} {
		c := mustParse(t, `{"agent": "scout", "as": "x"}, {"agent": "worker", "when": {"output": "x", `+tt.condition+`}}`)
		if holds, err := c.Entries[1].When.Holds(tt.output); holds != tt.holds || (err != nil) != tt.fails {
			t.Errorf("%s on %s: %v, %v", tt.condition, tt.output, holds, err)
		}
	}
}

func TestExpand(t *testing.T) {
	lookup := Item{Value: []byte(`{"p":"{task}","n":[7]}`)}.Lookup("base", values(map[string]string{"task": "$1 {base}", "base": "hidden"}))
	got := Expand(`{task}|{base.p}|{base.n.0}|{base}|{"a":{task}}|{other}`, lookup)
	if want := `$1 {base}|{task}|7|{"p":"{task}","n":[7]}|{"a":$1 {base}}|{other}`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestJoinParallel(t *testing.T) {
	if got := JoinParallel([]Part{{1, "a", "x\n"}, {3, "b", "y"}}); got != "=== Parallel Task 1 (a) ===\nx\n\n=== Parallel Task 3 (b) ===\ny" {
		t.Errorf("got %q", got)
	}
}

func TestStepID(t *testing.T) {
	for name, want := range map[string]string{"pkg.coder": "2.1-pkg.coder", "../a b.lock": "2.1--a-b-lock", "审查": "2.1-step", "a..b.": "2.1-a.b"} {
		if got := string(Position("2.1").Step(name)); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestApply(t *testing.T) {
	agent := &agents.Agent{Model: "m", Thinking: "high", Output: "a.md", DefaultReads: []string{"b.md"}, ToolBudget: &agents.ToolBudget{Hard: 1}}
	a := mustParse(t, `{"agent": "scout", "output": false, "thinking": "low", "toolBudget": false}`).Entries[0].Step.Apply(agent)
	if a.Model != "m" || a.Thinking != "low" || a.Output != "" || len(a.DefaultReads) != 1 || a.ToolBudget != nil || agent.Output != "a.md" {
		t.Errorf("got %+v", a)
	}
}

func TestQuotedFalseIsACommand(t *testing.T) {
	for text, commands := range map[string]int{`false`: 0, `"false"`: 1} {
		x, err := ParseExpression(FormChain, "scout[verify="+text+"]")
		if err != nil {
			t.Fatal(err)
		}
		markdown, _ := ParseMarkdown("", "## scout\nverify: "+text, known)
		for _, c := range []*Chain{x.Chain, markdown, mustParse(t, `{"agent": "scout", "verify": `+text+`}`)} {
			if len(c.Entries[0].Step.Verify) != commands {
				t.Errorf("%s gave %s", text, brief(c))
			}
		}
	}
}
