package ui

import (
	"mvdan.cc/sh/v3/syntax"

	"gitbaton/cmd/app"
)

// Tried says where the edits are that were made while trying a run, if there were any.
func (s *Stream) Tried(tried app.Tried) {
	if tried.Patch == "" {
		return
	}
	s.Printf("\n")
	s.DiffStat(tried.Edited, mostFiles)
	s.Printf("These edits are not part of the run. Once it has landed, add them with\n  %s\n", s.Cyan("git apply "+shellWord(tried.Patch)))
}

// shellWord returns text as a shell must be given it.
func shellWord(text string) string {
	if word, err := syntax.Quote(text, syntax.LangPOSIX); err == nil {
		return word
	}
	return text
}
