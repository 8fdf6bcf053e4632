package ui

import (
	"gitbaton/cmd/app"
	"gitbaton/gitops/shellword"
)

// Tried says where the edits are that were made while trying a run, if there were any.
func (s *Stream) Tried(tried app.Tried) {
	if tried.Patch == "" {
		return
	}
	s.Printf("\n")
	s.DiffStat(tried.Edited, mostFiles)
	s.Printf("These edits are not part of the run. Once it has landed, add them with\n  %s\n", s.Cyan("git apply "+shellword.Quote(tried.Patch)))
}
