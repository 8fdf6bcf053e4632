package land

import (
	"testing"

	"gitbaton/gitops"
)

// A kill comes after a split's entry is saved, and before or after git makes its branches.
func TestALaterLandingKeepsTheBranchesOfAKilledSplit(t *testing.T) {
	for _, made := range []string{"", "s/1\ns/2"} {
		s := newSite(t)
		run, head := s.Run("main", edit{"a": "new\n"}), s.Git("rev-parse", "HEAD")
		journal, err := openJournal(t.Context(), run.Repo)
		s.OK(err)
		entry := &journalEntry{Run: run.ID, Branches: map[gitops.Ref]string{"refs/heads/s/1": head, "refs/heads/s/2": head}, dir: journal.folder(1)}
		s.OK(journal.begin(entry, nil))
		if made != "" {
			s.OK(journal.makeBranches(entry))
		}
		journal.close()
		branches := func() string { return s.Git("for-each-ref", "--format=%(refname:short)", "refs/heads/s") }

		_, err = Run(t.Context(), run, Request{})
		s.OK(err)
		s.Is("branches", branches(), made)
		s.OK(s.undo())
		if err := s.undo(); (err == nil) != (made != "") {
			t.Errorf("with the branches %q, undoing the split gave %v", made, err)
		}
		s.Is("branches after undo", branches(), "")
	}
}
