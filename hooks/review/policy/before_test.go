package policy

import (
	"reflect"
	"testing"
	"time"

	"gitbaton/agents/settings"
	"gitbaton/gitops"
)

func TestStricter(t *testing.T) {
	type hook = settings.Hook
	files := []gitops.Change{{Path: "a.go"}, {Path: "db/up.sql"}, {Path: "x.lock"}}
	for name, c := range map[string]struct{ before, after, want hook }{
		"depth":            {hook{Depth: "auto"}, hook{Depth: "quick"}, hook{Depth: "auto"}},
		"deeper":           {hook{Depth: "auto"}, hook{Depth: "deep"}, hook{Depth: "deep"}},
		"excused deadline": {hook{OnError: "allow", Deadline: time.Minute}, hook{OnError: "allow", Deadline: 1}, hook{OnError: "allow", Deadline: time.Minute}},
		"deadline":         {hook{OnError: "block", Deadline: time.Minute}, hook{OnError: "allow", Deadline: 1}, hook{OnError: "block", Deadline: 1}},
		"fewer branches":   {hook{Branches: []string{"main"}}, hook{Branches: []string{"x"}}, hook{Branches: []string{"x", "main"}}},
		"all branches":     {hook{Branches: []string{"main"}}, hook{}, hook{}},
		"checks":           {hook{Checks: []string{"vet", "lint"}}, hook{Checks: []string{"lint"}}, hook{Checks: []string{"lint", "vet"}}},
		"no generator":     {hook{Generate: []string{"old"}}, hook{}, hook{Generate: []string{"old"}}},
		"new generator":    {hook{Generate: []string{"old"}}, hook{Generate: []string{"new"}}, hook{Generate: []string{"new"}}},
		"risky":            {hook{Risky: []string{"db/"}}, hook{Risky: []string{"*.go"}}, hook{Risky: []string{"*.go", "./db/up.sql"}}},
		"lost negation":    {hook{Ignore: []string{"*.*", "!a.go"}}, hook{Ignore: []string{"*.*"}}, hook{Ignore: []string{"./db/up.sql", "./x.lock"}}},
		"idle pattern":     {hook{}, hook{Ignore: []string{"*.png"}}, hook{Ignore: []string{"*.png"}}},
		"chain":            {hook{Chain: "review", Prove: true}, hook{Chain: "mine", Model: "m"}, hook{Chain: "review", Prove: true, Model: "m"}},
	} {
		if got := (Before{hooks: []hook{c.before}, files: files}).Stricter(c.after); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
