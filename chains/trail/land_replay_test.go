package trail

import (
	"strings"
	"testing"
)

// The run's result merges cleanly, but its first step does not.
func TestReplayPastAConflictThatALaterStepTakesBack(t *testing.T) {
	s := newSite(t)
	lasting := lineChanged(tenLines, "9", "nine")
	run := s.run("main",
		edit{"a": lineChanged(lasting, "2", "two"), "b": "changed\n", "new/file": "x\n"},
		edit{"a": lasting, "b": "b\n", "new/file": ""})
	s.Write(edit{"a": lineChanged(tenLines, "2", "mine"), "new": "my file\n"})
	s.Git("rm", "-q", "b")
	s.Git("add", "-A")
	s.Git("commit", "-q", "--amend", "-m", "Rewritten")
	landed, err := run.Land(t.Context(), LandOptions{})
	s.ok(err)
	s.is("method", string(landed.Method), string(Replay))
	if len(landed.ReplayConflicts) != 3 {
		t.Errorf("the conflicts are %q", landed.ReplayConflicts)
	}
	s.is("changes", s.Git("log", "--format=", "--name-only", "HEAD~4..", "--", ":!.pi"), "a")
	if patch := s.Git("log", "-p"); strings.Contains(patch, "<<<<<<<") {
		t.Errorf("markers have landed:\n%s", patch)
	}
	for line, step := range map[int]string{2: "", 9: "1-worker"} {
		reason, err := s.trail.Why(t.Context(), s.Hash("HEAD"), "a", line)
		s.ok(err)
		s.is("writer", string(reason.Step), step)
	}
}
