package ui

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Tour is where the demo has left things.
type Tour struct {
	// Dir is the repository.
	Dir string
	// Bin holds this program, if it is not on PATH.
	Bin string
}

// DemoOpening says what in the demo is real.
func DemoOpening(s *Stream) {
	s.Printf("%s five agents fix two bugs in a small repository.\n", s.Bold("git baton demo:"))
	s.Printf("The model is %s, so it needs no key or network, and its prices are\nmade up. The engine, the HTTP client, the tools and the commits are real.\n", s.Yellow("scripted"))
}

// DemoCommand opens a part of the demo, with the command that it stands for.
func DemoCommand(s *Stream, heading, command string) {
	s.Printf("\n%s\n%s %s\n", s.Bold(heading), s.Faint("$"), s.Cyan(command))
}

// DemoChecks prints the output of the repository's check.
func DemoChecks(s *Stream, output string) {
	for line := range strings.Lines(output) {
		verdict, rest, _ := strings.Cut(line, " ")
		style := s.Red
		if verdict == "ok" {
			style = s.Green
		}
		s.Printf("%s %s", style(verdict), rest)
	}
}

// DemoGraph prints the lines of git's graph, coloured as git would.
func DemoGraph(s *Stream, lines []string) {
	for _, line := range lines {
		commit := strings.TrimLeft(line, `*|\/-._ `)
		hash, subject, _ := strings.Cut(commit, " ")
		s.Printf("%s\n", Styled(strings.TrimRight(string(Sprintf("%s%s %s", strings.TrimSuffix(line, commit), s.Yellow(hash), subject)), " ")))
	}
}

// DemoTour says where to look next, in lines that can be pasted.
func DemoTour(s *Stream, tour Tour) {
	word := func(path string) string {
		quoted, _ := syntax.Quote(path, syntax.LangBash) // a path holds no NUL, the only thing it refuses
		return quoted
	}
	s.Printf("\n%s\n  %s\n", s.Bold("Look around"), s.Cyan("cd "+word(tour.Dir)))
	if tour.Bin != "" {
		s.Printf("  %s\n", s.Cyan("export PATH="+word(tour.Bin)+`:"$PATH"`))
	}
	s.Table([]Row{
		{"  " + s.Cyan("git baton log last"), s.Faint("# what each step read, wrote and cost")},
		{"  " + s.Cyan("git baton show last plan.md"), s.Faint("# what the planner told the workers")},
		{"  " + s.Cyan("git baton why price.sh:4"), s.Faint("# who wrote this line, and on what grounds")},
		{"  " + s.Cyan("git baton undo"), s.Faint("# take the landing back")},
	})
}
