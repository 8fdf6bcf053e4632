package land

import (
	"fmt"
	"strings"
	"testing"
)

// The run's result merges cleanly, but its first step does not.
func TestReplayPastAConflictThatALaterStepTakesBack(t *testing.T) {
	s := newSite(t)
	lasting := lineChanged(tenLines, "9", "nine")
	run := s.Run("main",
		edit{"a": lineChanged(lasting, "2", "two"), "b": "changed\n", "new/file": "x\n"},
		edit{"a": lasting, "b": "b\n", "new/file": ""})
	s.Write(edit{"a": lineChanged(tenLines, "2", "mine"), "new": "my file\n"})
	s.Git("rm", "-q", "b")
	s.Git("add", "-A")
	s.Git("commit", "-q", "--amend", "-m", "Rewritten")
	landed, err := Run(t.Context(), run, Request{})
	s.OK(err)
	s.Is("method", string(landed.Method), string(Replay))
	if len(landed.ReplayConflicts) != 3 {
		t.Errorf("the conflicts are %q", landed.ReplayConflicts)
	}
	s.Is("changes", s.Git("log", "--format=", "--name-only", "HEAD~4..", "--", ":!.pi"), "a")
	if patch := s.Git("log", "-p"); strings.Contains(patch, "<<<<<<<") {
		t.Errorf("markers have landed:\n%s", patch)
	}
	for line, step := range map[int]string{2: "", 9: "1-worker"} {
		commit, _, _ := strings.Cut(s.Git("blame", "--porcelain", fmt.Sprintf("-L%d,+1", line), "a"), " ")
		s.Is("writer", s.Git("log", "-1", "--format=%(trailers:key=Baton-Step,valueonly,separator=)", commit), step)
	}
}
