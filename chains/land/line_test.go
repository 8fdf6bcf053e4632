package land

import (
	"fmt"
	"testing"

	"gitbaton/chains/trail"
)

func (s *site) isLanded(run *trail.Run, want bool) {
	s.T.Helper()
	landed, err := HasLanded(s.T.Context(), run)
	s.OK(err)
	s.Is("landed "+string(run.ID), fmt.Sprint(landed), fmt.Sprint(want))
}

// However the parent has fared, the child leaves the same files.
func TestLandALine(t *testing.T) {
	first, second := lineChanged(tenLines, "1", "one"), lineChanged(tenLines, "1", "uno")
	for name, parentFate := range map[string]func(*site, *trail.Run) Method{
		"waiting":  func(*site, *trail.Run) Method { return FastForward },
		"landed":   func(s *site, run *trail.Run) Method { s.lands(run, Request{}, FastForward); return Replay },
		"squashed": func(s *site, run *trail.Run) Method { s.lands(run, Request{Squash: true}, Squashed); return Replay },
		"undone": func(s *site, run *trail.Run) Method {
			s.lands(run, Request{}, FastForward)
			s.OK(s.undo())
			return FastForward
		},
		"in part": func(s *site, run *trail.Run) Method {
			_, err := Run(s.T.Context(), run, Request{Paths: []string{"a"}})
			s.OK(err)
			s.isLanded(run, false)
			return Merge
		},
	} {
		for _, squash := range []bool{false, true} {
			t.Run(fmt.Sprint(name, squash), func(t *testing.T) {
				s := newSite(t)
				parent := s.Run("main", edit{"a": first, "new": "x\n"})
				child := s.Continue(s.Continue(parent, edit{"a": second}), edit{"b": "more\n"})
				method := parentFate(s, parent)
				if squash {
					method = Squashed
				}
				s.lands(child, Request{Squash: squash}, method)
				s.Is("files", s.File("a")+s.File("new")+s.File("b"), second+"x\nmore\n")
				s.Is("folders", s.Git("ls-tree", "HEAD", ".pi"), "")
				s.isLanded(parent, true)
				again, err := Run(t.Context(), parent, Request{})
				s.OK(err)
				s.Is("the parent afterwards", string(again.Method), string(Already))
			})
		}
	}
}

func TestLandARedoInPlaceOfItsLandedParent(t *testing.T) {
	s := newSite(t)
	parent := s.Run("main", edit{"a": "kept\n"}, edit{"first-try": "x\n"})
	s.lands(parent, Request{}, FastForward)
	s.Commit("Later", edit{"b": "mine\n"})
	s.lands(s.Redo(parent, 1, edit{"second-try": "y\n"}), Request{}, Replay)
	s.Is("files", s.File("a")+s.File("first-try")+s.File("second-try")+s.File("b"), "kept\ny\nmine\n")
}

func TestLandALineLeavesItsSnapshotBehind(t *testing.T) {
	s := newSite(t)
	s.Write(edit{"draft": "secret\n"})
	parent := s.Run("main", edit{"a": "one\n"})
	s.lands(s.Continue(parent, edit{"a": "two\n"}), Request{}, Replay)
	s.Is("history of the draft", s.Git("log", "--full-history", "--format=%s", "--", "draft"), "")
	s.status("?? draft")
}

func TestLandAChildOfARunThatWasLeftUncommitted(t *testing.T) {
	s := newSite(t)
	s.Write(edit{"a": "mine\n"})
	parent := s.Run("main", edit{"a": "parent\n"})
	child := s.Continue(parent, edit{"a": "child\n"})
	s.lands(child, Request{}, Uncommitted)
	s.isLanded(parent, true)
	s.OK(s.undo())
	s.isLanded(parent, false)
	s.lands(parent, Request{}, Uncommitted)
	s.lands(child, Request{}, Uncommitted)
	s.Is("a", s.File("a"), "child\n")
}

func TestLandPartOfWhatStaysUncommitted(t *testing.T) {
	s := newSite(t)
	s.Write(edit{"a": "mine\n"})
	run := s.Run("main", edit{"a": "new\n", "b": "new\n"})
	_, err := Run(t.Context(), run, Request{Paths: []string{"a"}})
	s.OK(err)
	s.Is("files", s.File("a")+s.File("b"), "new\nb\n")
	s.isLanded(run, false)
	s.lands(run, Request{}, Uncommitted)
}

// The first release knew no parents, so a run could only start on another's commit.
func TestLandRefusesToLeaveBehindTheRunThatItStartedOn(t *testing.T) {
	s := newSite(t)
	first := s.Run("main", edit{"a": "one\n"})
	s.Git("switch", "-q", "--detach", string(first.ID.Ref()))
	second := s.Run("", edit{"b": "two\n"})
	s.Git("switch", "-q", "main")
	s.refusesToLand(second, "Land that first")
	s.lands(first, Request{Squash: true}, Squashed)
	s.lands(second, Request{}, Replay)
	s.Is("files", s.File("a")+s.File("b")+s.Git("ls-tree", "HEAD", ".pi"), "one\ntwo\n")
}
