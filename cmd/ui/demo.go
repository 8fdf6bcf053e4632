package ui

import (
	"gitbaton/chains/trail"
	"gitbaton/gitops/shellword"
)

// Tour is where the demo has left things.
type Tour struct {
	// Dir is the repository.
	Dir string
	// Bin holds this program, if it is not on PATH.
	Bin string
	// Run is the run that has landed.
	Run trail.ID
}

// DemoOpening says what in the demo is real.
func DemoOpening(s *Stream) {
	s.Printf("%s a push is blocked, and agents fix the bugs behind it.\n", s.Bold("git baton demo:"))
	s.Printf("The model is %s, so it needs no key or network, and its prices are\nmade up. The commands, the tools and the commits are real.\n", s.Yellow("scripted"))
}

// DemoCommand shows a command that the demo is about to run, under a heading if it has one.
func DemoCommand(s *Stream, heading, command string) {
	s.Printf("\n")
	if heading != "" {
		s.Printf("%s\n", s.Bold(heading))
	}
	s.Printf("%s %s\n", s.Faint("$"), s.Cyan(command))
}

// DemoTour says where to look next, in lines that can be pasted.
func DemoTour(s *Stream, tour Tour) {
	s.Printf("\n%s\n  %s\n", s.Bold("Look around"), s.Cyan("cd "+shellword.Quote(tour.Dir)))
	if tour.Bin != "" {
		s.Printf("  %s\n", s.Cyan("export PATH="+shellword.Quote(tour.Bin)+`:"$PATH"`))
	}
	run := tour.Run.Short()
	s.Table([]Row{
		{"  " + s.Cyan("git baton log"), s.Faint("# the runs and the reviews")},
		{"  " + s.Cyan("git baton log "+run), s.Faint("# what each step read, wrote and cost")},
		{"  " + s.Cyan("git baton show "+run+" plan.md"), s.Faint("# what the planner told the workers")},
		{"  " + s.Cyan("git baton why price.sh:4"), s.Faint("# who wrote this line, and on what grounds")},
	})
}
