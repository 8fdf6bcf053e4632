package toolcall

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"gitbaton/chains"
)

func echo(_ context.Context, steps []chains.Step) (string, error) {
	var text strings.Builder
	for _, step := range steps {
		fmt.Fprintf(&text, "%s(%s)%s%v ", step.Agent, step.Task, step.Model, step.Verify)
	}
	return text.String(), nil
}

func TestRestrictedSchemaIsPartOfTheWhole(t *testing.T) {
	whole := gjson.Get(Schema, "@ugly|properties").Map()
	part := gjson.GetBytes(Restricted(nil, echo).Schema, "properties").Map()
	for _, name := range []string{"agent", "task", "tasks"} {
		if part[name].Raw != whole[name].Raw || len(part) != 3 {
			t.Errorf("%s is %s, among %d", name, part[name].Raw, len(part))
		}
	}
}

func TestRestrictedOnlyRunsAgents(t *testing.T) {
	const refused = "only runs existing agents"
	for arguments, want := range map[string]string{
		`{"agent":"scout","task":"a {task}"}`:                                              "scout(a {task})[] ",
		`{"tasks":[{"agent":"scout","task":"a","count":2},{"agent":"oracle"}],"task":"b"}`: "scout(a)[] scout(a)[] oracle(b)[] ",
		`{"tasks":[{"agent":"scout","task":"a","model":"dear","verify":"rm x"}]}`:          `no argument "model"`,
		`{"agent":"scout","task":"a","context":"fresh"}`:                                   `no argument "context"`,
		`{"agent":"scout"}`:                                   "needs both",
		`{"action":"disable","agent":"scout"}`:                refused,
		`{"action":"create","config":{"name":"x"}}`:           refused,
		`{"chainName":"fix"}`:                                 refused,
		`{"expression":"/run scout a"}`:                       refused,
		`{"chain":[{"agent":"scout","task":"a"}]}`:            refused,
		`{"agent":"sh","task":"rm x"}`:                        "sh is no agent",
		`{"tasks":[{"sh":"rm x"}]}`:                           refused,
		`{"tasks":[{"agent":"scout","task":"a","count":21}]}`: refused,
	} {
		text, err := Restricted([]string{"scout"}, echo).Call(t.Context(), json.RawMessage(arguments))
		if err != nil {
			text = err.Error()
		}
		if !strings.Contains(text, want) {
			t.Errorf("%s: got %q, want %q in it", arguments, text, want)
		}
	}
}

// FuzzArguments holds that no call crashes the reader, and that one which it
// accepts has something to run.
func FuzzArguments(f *testing.F) {
	for _, seed := range []string{`{"agent":"a","task":"b"}`, `{"tasks":[{"agent":"a"},null]}`, `{"chain":[{"loop":[]},{"parallel":{}}]}`, `null`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var a Arguments
		if json.Unmarshal([]byte(text), &a) != nil || a.ChainName != "" || strings.Contains(a.Expression, "/run-chain") {
			return
		}
		if x, err := a.Work(nil); err == nil && len(x.Chain.Entries) == 0 {
			t.Errorf("%s gives an empty chain", text)
		}
		if steps, err := a.children(); err == nil && len(steps) == 0 {
			t.Errorf("%s gives no children", text)
		}
	})
}
