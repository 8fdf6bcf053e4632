package land

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gitbaton/chains/trail"

	"gitbaton/gitops"
)

// To a landing, what a hook writes looks the same as what the user saves while it runs.
func TestLandKeepsEditsMadeWhileAHookFails(t *testing.T) {
	s := newSite(t)
	run, before := s.Run("main", edit{"a": "new\n", "b": "", "new/file": "x\n"}), s.State()
	s.Hook("pre-commit", "echo typed >>a; echo again >b; exit 1")
	_, err := Run(t.Context(), run, Request{})
	s.Is("checkout", s.State(), before)
	kept := regexp.MustCompile(`kept in (.*)\.`).FindStringSubmatch(err.Error())
	if kept == nil {
		t.Fatalf("no copy is named: %v", err)
	}
	copies, _ := filepath.Rel(s.Dir, kept[1])
	s.Is("copies", s.File(copies+"/a")+s.File(copies+"/b")+s.File(copies+"/new/file"), "new\ntyped\nagain\n")
}

func TestUndoKeepsEditsMadeWhileAHookRan(t *testing.T) {
	for _, hook := range []string{"echo typed >>a", "echo formatted >a; git add a; echo typed >>a"} {
		s := newSite(t)
		run := s.Run("main", edit{"a": "new\n"})
		s.Hook("pre-commit", hook)
		_, err := Run(t.Context(), run, Request{})
		s.OK(err)
		s.status("M a")
		s.Refuses("have changed since", s.undo)
	}
}

func TestLandKeepsWhatIsStagedWhileAHookRuns(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{"a": "new\n"})
	s.Hook("pre-commit", "unset GIT_INDEX_FILE; echo staged >a; git add a; echo new >a")
	if _, err := Run(t.Context(), run, Request{}); err == nil {
		t.Error("it landed")
	}
	s.Is("staged", s.Git("show", ":a"), "staged")
}

// Git drops an entry without a word when another needs its name as a folder, or the reverse.
func TestLandKeepsStagedFilesThatOnlyTheIndexHas(t *testing.T) {
	stageOnly := func(s *site, name string) {
		s.Write(edit{name: "mine\n"})
		s.Git("add", name)
		s.OK(os.RemoveAll(filepath.Join(s.Dir, strings.Split(name, "/")[0])))
	}
	for mine, runs := range map[string]string{"new": "new/file", "new/deep/file": "new"} {
		s := newSite(t)
		run := s.Run("main", edit{runs: "x\n"})
		stageOnly(s, mine)
		s.refusesToLand(run, "in the way:\n  "+mine)
	}
	s := newSite(t)
	s.lands(s.Run("main", edit{"b": ""}), Request{}, FastForward)
	stageOnly(s, "b/file")
	s.Refuses("b/file", s.undo)
}

func TestLandTurnsFilesIntoFoldersAndBack(t *testing.T) {
	s := newSite(t)
	s.lands(s.Run("main", edit{"b": "", "dir/c": ""}, edit{"b/inner": "x\n", "dir": "y\n"}), Request{}, FastForward)
	s.status()
	s.Is("files", s.File("b/inner")+s.File("dir"), "x\ny\n")
}

func TestLandBesideASubmodule(t *testing.T) {
	withModule := func(t *testing.T) *site {
		s := newSite(t)
		s.Git("clone", "-q", ".", "module")
		s.Git("-c", "advice.addEmbeddedRepo=false", "add", "module")
		s.Git("commit", "-qm", "Module")
		return s
	}
	t.Run("removed", func(t *testing.T) {
		s := withModule(t)
		run := s.Run("main", edit{"module": ""})
		s.Write(edit{"module/b": "mine\n"})
		s.lands(run, Request{}, FastForward)
		s.Is("the user's file", s.File("module/b"), "mine\n")
	})
	t.Run("becomes a file", func(t *testing.T) {
		s := withModule(t)
		run := s.Run("main", edit{"module": "file\n"})
		s.refusesToLand(run, "in the way:\n  module")
		s.OK(os.RemoveAll(filepath.Join(s.Dir, "module")))
		s.OK(os.Mkdir(filepath.Join(s.Dir, "module"), 0o777))
		s.lands(run, Request{}, FastForward)
		s.status()
	})
	t.Run("becomes a folder", func(t *testing.T) {
		s := withModule(t)
		run := s.Run("main", edit{"module": ""}, edit{"module/b": "vendored\n"})
		s.Write(edit{"module/b": "mine\n"})
		s.refusesToLand(run, "in the way:\n  module")
	})
}

func TestLandMovesASubmoduleAndLeavesItsFiles(t *testing.T) {
	s := newSite(t)
	s.Git("clone", "-q", ".", "module")
	s.Git("-c", "advice.addEmbeddedRepo=false", "add", "module")
	s.Git("commit", "-qm", "Module")
	run, lock := s.Begin(trail.Record{Branch: "main"})
	tip, moved := run.Tip(), s.Hash("HEAD")
	after, err := run.Repo.EditTree(tip.Tree, gitops.Edits{"module": {Mode: gitops.ModeSubmodule, Hash: moved}})
	s.OK(err)
	step, err := run.Commit(trail.Work{Step: trail.Step{ID: "1-worker", Agent: "worker", Status: trail.Done}, Title: "Work", Parents: []gitops.Hash{tip.Hash}, Before: tip.Tree, After: after})
	s.OK(errors.Join(err, run.Advance(step), run.Finish()))
	lock.Release()
	s.Write(edit{"module/b": "mine\n"})
	s.lands(run, Request{}, FastForward)
	s.Is("module", s.Git("rev-parse", ":module")+s.File("module/b"), moved.String()+"mine\n")
}

// A hard link stands in for a file system that does not tell b from B.
func TestLandRefusesTwoNamesOfOneFile(t *testing.T) {
	s := newSite(t)
	run := s.Run("main", edit{"b": "", "B": "b\n"})
	if err := os.Link(filepath.Join(s.Dir, "b"), filepath.Join(s.Dir, "B")); !errors.Is(err, fs.ErrExist) {
		s.OK(err)
	}
	s.refusesToLand(run, "differ only in case")
}

func TestLandOutsideASparseCheckout(t *testing.T) {
	s := newSite(t)
	s.Commit("More", edit{"dir/d": "d\n"})
	s.Git("sparse-checkout", "set", "other")
	s.lands(s.Run("main", edit{"dir/c": "", "dir/new": "x\n"}), Request{}, FastForward)
	s.status()
	s.Is("tree", s.Git("ls-tree", "--name-only", "HEAD:dir"), "d\nnew")
}

// Such a change could be neither made in the files nor left in the index.
func TestLandDoesNotDropAnUncommittedDeletionOutsideASparseCheckout(t *testing.T) {
	s := newSite(t)
	s.Git("sparse-checkout", "set", "other")
	s.Write(edit{"a": "mine\n"})
	s.refusesToLand(s.Run("main", edit{"a": "mine\nmore\n", "dir/c": ""}), "dir/c")
}
