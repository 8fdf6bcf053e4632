package land

import (
	"bytes"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gitbaton/chains/trail"

	"gitbaton/gitops"
)

func TestUndoRestoresAnIntentToAdd(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{workerMemory: "- learnt\n"})
	s.Write(edit{workerMemory: "- mine\n"})
	s.Git("add", "--intent-to-add", workerMemory)
	before := s.Git("status", "--porcelain")
	_, err := Run(t.Context(), run, Request{})
	s.OK(err)
	s.OK(s.undo())
	s.Is("status", s.Git("status", "--porcelain"), before)
}

// The types here are those that the first release stored.
func TestUndoALandingOfTheFirstRelease(t *testing.T) {
	type staged struct {
		gitops.Entry
		Skipped, Unmerged bool
	}
	type entry struct {
		Run                     trail.ID
		Ref                     gitops.Ref
		From, To                string
		Here, Applied, Complete bool
		Files                   map[string]transition[fileState]
		Index                   map[string]transition[staged]
		Folders                 map[string]fs.FileMode
	}
	s := newSite(t)
	s.OK(os.Chmod(filepath.Join(s.Dir, "b"), 0o644))
	before, from, old := s.State(), s.Git("rev-parse", "HEAD"), s.Hash("HEAD:b")
	to := s.Commit("Landed", edit{"b": "new\n"})
	now := s.Hash("HEAD:b")
	var data bytes.Buffer
	s.OK(gob.NewEncoder(&data).Encode(entry{
		Run: "20270101-fix-1", Ref: "refs/heads/main", From: from, To: to.String(), Here: true, Complete: true,
		Files: map[string]transition[fileState]{"b": {fileState{0o644, old.String()}, fileState{0o644, now.String()}}},
		Index: map[string]transition[staged]{"b": {
			staged{Entry: gitops.Entry{Mode: gitops.ModeFile, Hash: old}}, staged{Entry: gitops.Entry{Mode: gitops.ModeFile, Hash: now}},
		}},
		Folders: map[string]fs.FileMode{"b": 0},
	}))
	s.Write(edit{".git/baton/landings/1/entry.gob": data.String(), ".git/baton/landings/1/" + old.String(): "b\n"})
	s.OK(s.undo())
	s.Is("after undo", s.State(), before)
}

// These are the states that a kill leaves between two calls of git: some files
// are replaced, and one is half written beside its place.
func TestUndoAfterAKillBetweenFiles(t *testing.T) {
	s := newSite(t)
	run, before := s.Run("main", edit{"a": "new\n", "b": "new\n", "dir/c": "new\n"}), s.State()
	_, err := Run(t.Context(), run, Request{})
	s.OK(err)
	journal, err := lockJournal(t.Context(), s.Runs.Repo)
	s.OK(err)
	entry, err := journal.last()
	s.OK(err)
	s.OK(entry.beginUndo(nil))
	journal.close()
	s.Git("reset", "-q", entry.From)
	s.Write(edit{"b": "b\n", partial("dir/c"): "half", "a": "the user's\n"})
	_, err = Undo(t.Context(), s.Runs.Repo, false)
	if err == nil || s.File("a") != "the user's\n" {
		t.Fatalf("an edit after the kill is lost: %v", err)
	}
	s.OK(os.Remove(filepath.Join(s.Dir, "a")))
	s.OK(s.undo())
	s.Is("after undo", s.State(), before)
}

func TestLandKeepsAFileThatIsSavedWhileAFilterRuns(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{"a": "new\n", "b": "new\n"})
	s.Write(edit{".git/info/attributes": "b filter=slow\n"})
	s.Git("config", "filter.slow.smudge", "echo typed >a; cat")
	if _, err := Run(t.Context(), s.reopened(run), Request{}); err == nil {
		t.Error("it landed")
	}
	s.Is("files", s.File("a")+s.File("b"), "typed\nb\n")
}
