package ranges

import (
	"strings"
	"testing"

	"gitbaton/chains/share"
)

func TestAShardsReportSendsRecords(t *testing.T) {
	const run = "20270102-184007-each-3fa9c2d1"
	t.Setenv(share.RunVariable, run)
	for ref, want := range map[string]bool{share.ShardRefs + run + "/1/1-of-2.log": true, "refs/heads/main": false} {
		if got := (Push{updates: []Update{{RemoteRef: ref}}}).SendsRecords(); got != want {
			t.Errorf("a push of %s sends records: %v, want %v", ref, got, want)
		}
	}
}

func FuzzReadPush(f *testing.F) {
	hash := strings.Repeat("a", 40)
	f.Add("HEAD@{1 day ago} " + hash + " refs/heads/main " + hash + "\r\n\n")
	f.Add("refs/heads/main " + hash + "\n")
	f.Fuzz(func(t *testing.T, input string) {
		lines := 0
		for line := range strings.Lines(input) {
			lines += min(len(strings.Fields(line)), 1)
		}
		if push, err := ReadPush([]string{"origin"}, strings.NewReader(input)); err == nil && len(push.updates) < lines {
			t.Errorf("%d lines gave %d refs and no error", lines, len(push.updates))
		}
	})
}
