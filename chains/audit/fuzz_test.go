package audit

import (
	"strings"
	"testing"

	"gitbaton/gitops"
)

func FuzzContributors(f *testing.F) {
	const step = "1-worker: Fix it\n\nBaton-Run: 20270101-fix-0123abcd\nBaton-Step: 1-worker\nBaton-Agent: worker\n"
	f.Add("Fix it (#12)\n\n* " + step + "\n* A commit of Sam's\n")
	f.Add("Squashed commit of the following:\n\ncommit " + strings.Repeat("a", 40) + "\n\n    " + strings.ReplaceAll(step, "\n", "\n    "))
	f.Fuzz(func(t *testing.T, message string) {
		for _, contributor := range contributorsOf(gitops.Commit{Message: message}) {
			if !contributor.Run.Valid() || !strings.Contains(message, string(contributor.Run)) {
				t.Errorf("found the run %q", contributor.Run)
			}
		}
	})
}

func FuzzUsageInTheCache(f *testing.F) {
	for _, usage := range []Usage{{}, {InputTokens: 3, OutputTokens: 4, Cost: new(0.0)}, {Plan: true}} {
		data, _ := usage.GobEncode()
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second Usage
		if first.GobDecode(data) != nil {
			return
		}
		once, _ := first.GobEncode()
		err := second.GobDecode(once)
		if twice, _ := second.GobEncode(); err != nil || string(twice) != string(once) {
			t.Errorf("%+v came back as %+v: %v", first, second, err)
		}
	})
}
