package ui

import (
	"cmp"
	"strings"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
)

// Landed says what a landing did.
func (s *Stream) Landed(l land.Result) {
	branch := s.Bold(cmp.Or(l.Branch, "HEAD"))
	switch l.Method {
	case land.Already:
		s.Printf("Run %s has already landed on %s; nothing changed.\n", l.Run, branch)
		return
	case land.Uncommitted:
		s.Printf("%s Applied %s to your files and left it %s.\n", s.Mark(trail.Done), l.Run, s.Bold("uncommitted"))
		s.Printf("It builds on your own uncommitted changes to %s.\n", some(l.Overlap))
	default:
		how := string(l.Method)
		if l.Previous == "" {
			how = "new branch"
		}
		s.Printf("%s Landed %s on %s (%s, %.7s)\n", s.Mark(trail.Done), l.Run, branch, how, l.Commit)
	}
	if len(l.Files) > 0 {
		s.DiffStat(l.Files, mostFiles)
	}
	if len(l.ReplayConflicts) > 0 {
		s.Printf("A step's change to %s conflicts with %s, and a later step replaced it. The result is whole; that step's commit lacks the change.\n",
			some(l.ReplayConflicts), branch)
	}
	if !l.CheckedOut {
		s.Printf("This checkout is as it was. ")
	}
	s.Printf("To take it back: %s\n", s.Cyan("git baton undo"))
}

// Undone says what was taken back.
func (s *Stream) Undone(u land.Undone) {
	s.Printf("%s Took back %s: ", s.Mark(trail.Done), u.Run)
	switch {
	case u.Commit != "":
		s.Printf("%s is at %.7s again.\n", s.Bold(cmp.Or(u.Branch, "HEAD")), u.Commit)
	case u.Branch != "":
		s.Printf("the branch %s is gone again.\n", s.Bold(u.Branch))
	default:
		s.Printf("your files are as they were.\n")
	}
}

// Accepted says what memory was taken from a run.
func (s *Stream) Accepted(a land.Accepted) {
	if len(a.Files) == 0 {
		s.Printf("Run %s learnt nothing that this checkout lacks.\n", a.Run)
		return
	}
	s.Printf("%s Merged the memory of %s into your files, uncommitted.\n", s.Mark(trail.Done), a.Run)
	s.DiffStat(a.Files, mostFiles)
}

// some names the first few of names.
func some(names []string) string {
	const most = 3
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return strings.Join(names[:most], ", ") + " and " + Count(len(names)-most, "other")
}
