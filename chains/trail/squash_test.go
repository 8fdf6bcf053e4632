package trail

import (
	"fmt"
	"reflect"
	"testing"

	"gitbaton/gitops"
)

func TestReadASquashOfTheFirstRelease(t *testing.T) {
	const blob = "5e1c309dae7f45e0f39b1bf3ac3cd9db12e7d689"
	squash, _ := ReadSquash(gitops.Commit{Message: "Refactor login\n\nSquashed run 20270102-fix-3fa9\n  Task: Refactor it\n\n" +
		"Step 2-worker\n  Agent: worker\n  Read: plan.md " + blob + "\n  Wrote: \"a b.go\" 12-30,44\n\n" +
		"Handoff plan.md " + blob + "\n  | Move it.\n  | Baton-Landed: 20270101-other-1\n\nBaton-Run: 20270102-fix-3fa9\nBaton-Landed: 20270102-fix-3fa9\n"})
	step, _ := squash.Writer("a b.go", 44)
	got := fmt.Sprintln(squash.Runs, squash.Short(), squash.Task, step.ID, squash.Texts[step.Read[0]])
	if want := "[20270102-fix-3fa9] false Refactor it 2-worker Move it.\nBaton-Landed: 20270101-other-1\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLandedSurvivesItsTrailers(t *testing.T) {
	for _, landed := range []Landed{
		{Runs: []ID{"20270102-a-1", "20270102-a-2"}, Step: "1.2-worker", ResolvedBy: "land.m1-resolver"},
		{Runs: []ID{"20270102-a-1"}, Paths: []string{"two  spaces", "line\nBaton-Landed: 20270102-a-1", "\xff*"}},
	} {
		message := gitops.Message("Subject", landed.Trailers()) + "\nAdded by a hook.\n"
		if got := LandedIn(gitops.Commit{Message: message}); !reflect.DeepEqual(got, []Landed{landed}) {
			t.Errorf("%q is read as %+v", message, got)
		}
	}
}

func FuzzReadSquash(f *testing.F) {
	f.Add("Squashed run 20270102-fix-3fa9\n\nStep 1-w\n  Wrote: \"a\" 1-2,4\n  Read: p x\n\nHandoff p x\n  | text\n")
	f.Fuzz(func(t *testing.T, message string) {
		if squash, ok := ReadSquash(gitops.Commit{Message: message}); ok != squash.Run.Valid() {
			t.Fatalf("ok is %v for the run %q", ok, squash.Run)
		}
	})
}
