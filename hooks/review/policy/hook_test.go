package policy

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"gitbaton/agents/settings"
)

// Any difference would have the push pay for the same review again.
func TestPostCommitBorrowsAllThatDecidesAVerdict(t *testing.T) {
	push := settings.Hook{
		Chain: "strict", Model: "m", Depth: "deep", Prove: true, Ignore: []string{"*.snap"}, Risky: []string{"db/"},
		Checks: []string{"make lint"}, Generate: []string{"make gen"}, Branches: []string{"main"},
	}
	s := &settings.Settings{}
	s.Hooks = map[string]settings.Hook{"pre-push": push, "post-commit": {Chain: "review", Depth: "auto"}}
	if diff := cmp.Diff(push, For(s, "post-commit")); diff != "" {
		t.Error(diff)
	}
}
