package trail

import (
	"testing"

	"gitbaton/gitops"
)

func FuzzReadSquash(f *testing.F) {
	f.Add("Squashed run 20270102-fix-3fa9\n\nStep 1-w\n  Wrote: \"a\" 1-2,4\n  Read: p x\n\nHandoff p x\n  | text\n")
	f.Fuzz(func(t *testing.T, message string) {
		if squash, ok := ReadSquash(gitops.Commit{Message: message}); ok != squash.Run.Valid() {
			t.Fatalf("ok is %v for the run %q", ok, squash.Run)
		}
	})
}
