package ranges

import (
	"strings"
	"testing"
)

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
