package land

import (
	"slices"
	"testing"

	"gitbaton/gitops"
)

// Whatever a hook or an editor makes of the message, git must find the trailers.
func FuzzWithTrailers(f *testing.F) {
	for _, seed := range []string{"Fix it", "Fix it\n\nSigned-off-by: Sam\n", "Fix it\n\nBaton-Landed: x\nBaton-Lacks: 1\n\nA remark\n", "\nFix it\n\nBaton-Landed: x\nBaton-Lacks: 1\n\n "} {
		f.Add(seed)
	}
	trailers := gitops.Trailers{{Key: "Baton-Landed", Value: "x"}, {Key: "Baton-Lacks", Value: "1"}}
	f.Fuzz(func(t *testing.T, message string) {
		whole := gitops.Commit{Message: withTrailers(message, trailers)}
		for _, trailer := range trailers {
			if !slices.Contains(whole.Trailers(), trailer) {
				t.Errorf("%q lacks %v", whole.Message, trailer)
			}
		}
	})
}
