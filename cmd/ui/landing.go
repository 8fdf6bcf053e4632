package ui

import (
	"cmp"

	"github.com/dustin/go-humanize/english"

	"gitbaton/chains/land"
	"gitbaton/chains/trail"
)

// Landed says what a landing did.
func (s *Stream) Landed(l land.Result) {
	branch := s.Bold(cmp.Or(l.Branch, "HEAD"))
	what := string(l.Run)
	if l.Step != "" {
		what = string(l.Step) + " of " + what
	}
	if len(l.Left) > 0 {
		what = "part of " + what
	}
	switch l.Method {
	case land.Already:
		if len(l.Left) > 0 {
			s.Printf("Those paths of %s have already landed on %s; nothing changed. Still to land: %s\n", l.Run, branch, firstFew(l.Left))
			return
		}
		s.Printf("Run %s has already landed on %s; nothing changed.\n", l.Run, branch)
		return
	case land.Split:
		s.Printf("%s Split %s into %s from %s:\n", s.Mark(trail.Done), what, english.Plural(len(l.Parts), "branch", "branches"), branch)
		s.parts(l.Parts)
	case land.Uncommitted:
		s.Printf("%s Applied %s to your files and left it %s.\n", s.Mark(trail.Done), what, s.Bold("uncommitted"))
		s.Printf("It builds on your own uncommitted changes to %s.\n", firstFew(l.Overlap))
	default:
		how := string(l.Method)
		if l.Previous == "" {
			how = "new branch"
		}
		s.Printf("%s Landed %s on %s (%s, %.7s)\n", s.Mark(trail.Done), what, branch, how, l.Commit)
		s.Printf("  %s\n", l.Subject)
	}
	if len(l.Files) > 0 && l.Method != land.Split {
		s.DiffStat(l.Files, mostFiles)
	}
	s.landingNotes(l)
	if len(l.ReplayConflicts) > 0 {
		s.Printf("A step's change to %s conflicts with %s, and a later step replaced it. The result is whole; that step's commit lacks the change.\n",
			firstFew(l.ReplayConflicts), branch)
	}
	if !l.CheckedOut {
		s.Printf("This checkout is as it was. ")
	}
	s.Printf("To take it back: %s\n", s.Cyan("git baton undo"))
}

// landingNotes says what came with a landing, what did not, and whether it was checked.
func (s *Stream) landingNotes(l land.Result) {
	if len(l.Runs) > 1 {
		s.Printf("That includes %s of its line.\n", Count(len(l.Runs)-1, "earlier run"))
	}
	if l.Step != "" {
		s.Printf("The steps after the pick, and any review among them, were about another member and did not land.\n")
	}
	if len(l.Missing) > 0 {
		s.Printf("It %s %s that failed: %s. To try again: %s\n", s.Bold("lacks"), Count(len(l.Missing), "item"), firstFew(trail.ItemsOf(l.Missing)), s.Cyan("git baton continue "+trail.ToRetry(l.Run, l.Missing).Short()))
	}
	if len(l.Private) > 0 {
		s.Printf("The run's record tells of your uncommitted work in %s, so it landed as one commit and the record stays in this clone.\n", firstFew(l.Private))
	}
	if l.Shortened {
		s.Printf("A quotation of your uncommitted work was left out of the commit message.\n")
	}
	if l.ResolvedBy != "" {
		s.Printf("An agent made the merge. To read what it says: %s\n", s.Cyan("git baton show "+l.Run.Short()+" "+string(l.ResolvedBy)))
	}
	switch l.Check {
	case land.Passed:
		s.Printf("The run's check passed on what landed.\n")
	case land.Skipped:
		s.Printf("The run's check has %s been run on this result.\n", s.Bold("not"))
	}
	if len(l.Left) > 0 {
		s.Printf("Still to land: %s\n", firstFew(l.Left))
	}
}

// Undone says what was taken back.
func (s *Stream) Undone(u land.Undone) {
	s.Printf("%s Took back %s: ", s.Mark(trail.Done), u.Run)
	switch {
	case len(u.Deleted) > 0:
		s.Printf("deleted %s.\n", firstFew(u.Deleted))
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

// parts prints a line for each branch of a split.
func (s *Stream) parts(parts []land.Part) {
	rows := make([]Row, len(parts))
	for i, part := range parts {
		rows[i] = Row{"  " + s.Cyan(part.Branch), s.Faint(Count(len(part.Files), "file")), Safe(part.Subject)}
	}
	s.Table(rows)
}
