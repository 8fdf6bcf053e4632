package trail

import (
	"bytes"
	"encoding/gob"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"gitbaton/gitops"
)

func TestUndoRestoresAnIntentToAdd(t *testing.T) {
	s := newSite(t)
	run := s.run("main", edit{workerMemory: "- learnt\n"})
	s.Write(edit{workerMemory: "- mine\n"})
	s.Git("add", "--intent-to-add", workerMemory)
	before := s.Git("status", "--porcelain")
	_, err := run.Land(t.Context(), LandOptions{})
	s.ok(err)
	s.ok(s.undo())
	s.is("status", s.Git("status", "--porcelain"), before)
}

// The types here are those that the first release stored.
func TestUndoALandingOfTheFirstRelease(t *testing.T) {
	type staged struct {
		gitops.Entry
		Skipped, Unmerged bool
	}
	type entry struct {
		Run                     ID
		Ref                     gitops.Ref
		From, To                string
		Here, Applied, Complete bool
		Files                   map[string]transition[fileState]
		Index                   map[string]transition[staged]
		Folders                 map[string]fs.FileMode
	}
	s := newSite(t)
	s.ok(os.Chmod(filepath.Join(s.Dir, "b"), 0o644))
	before, from, old := s.state(), s.Git("rev-parse", "HEAD"), s.Hash("HEAD:b")
	to := s.Commit("Landed", edit{"b": "new\n"})
	now := s.Hash("HEAD:b")
	var data bytes.Buffer
	s.ok(gob.NewEncoder(&data).Encode(entry{
		Run: "20270101-fix-1", Ref: "refs/heads/main", From: from, To: to.String(), Here: true, Complete: true,
		Files: map[string]transition[fileState]{"b": {fileState{0o644, old.String()}, fileState{0o644, now.String()}}},
		Index: map[string]transition[staged]{"b": {
			staged{Entry: gitops.Entry{Mode: gitops.ModeFile, Hash: old}}, staged{Entry: gitops.Entry{Mode: gitops.ModeFile, Hash: now}},
		}},
		Folders: map[string]fs.FileMode{"b": 0},
	}))
	s.Write(edit{".git/baton/landings/1/entry.gob": data.String(), ".git/baton/landings/1/" + old.String(): "b\n"})
	s.ok(s.undo())
	s.is("after undo", s.state(), before)
}

// These are the states that a kill leaves between two calls of git: some files
// are replaced, and one is half written beside its place.
func TestUndoAfterAKillBetweenFiles(t *testing.T) {
	s := newSite(t)
	run, before := s.run("main", edit{"a": "new\n", "b": "new\n", "dir/c": "new\n"}), s.state()
	_, err := run.Land(t.Context(), LandOptions{})
	s.ok(err)
	journal, err := s.trail.lockJournal(t.Context())
	s.ok(err)
	entry, err := journal.last()
	s.ok(err)
	s.ok(entry.beginUndo(nil))
	journal.close()
	s.Git("reset", "-q", entry.From)
	s.Write(edit{"b": "b\n", partial("dir/c"): "half", "a": "the user's\n"})
	_, err = s.trail.Undo(t.Context())
	if err == nil || s.file("a") != "the user's\n" {
		t.Fatalf("an edit after the kill is lost: %v", err)
	}
	s.ok(os.Remove(filepath.Join(s.Dir, "a")))
	s.ok(s.undo())
	s.is("after undo", s.state(), before)
}

func TestLandKeepsAFileThatIsSavedWhileAFilterRuns(t *testing.T) {
	s := newSite(t)
	run := s.run("main", edit{"a": "new\n", "b": "new\n"})
	s.Write(edit{".git/info/attributes": "b filter=slow\n"})
	s.Git("config", "filter.slow.smudge", "echo typed >a; cat")
	if _, err := s.reopened(run).Land(t.Context(), LandOptions{}); err == nil {
		t.Error("it landed")
	}
	s.is("files", s.file("a")+s.file("b"), "typed\nb\n")
}
