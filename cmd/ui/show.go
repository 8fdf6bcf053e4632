package ui

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"gitbaton/agents/models"
	"gitbaton/chains/audit"
	"gitbaton/chains/trail"
)

// Content prints a file: byte for byte to a program, and safely to a person.
func (s *Stream) Content(text string) error {
	if s.Terminal {
		text = strings.TrimSuffix(string(Safe(text)), "\n") + "\n"
	}
	_, err := io.WriteString(s, text)
	return err
}

// indented sets text apart from our own, so that it cannot pose as a heading.
func indented(text string) string {
	var b strings.Builder
	for line := range strings.Lines(strings.Trim(text, "\r\n")) {
		if strings.TrimSpace(line) != "" {
			b.WriteString("  ")
		}
		b.WriteString(line)
	}
	return b.String()
}

// passage prints text under a heading, unless it is empty.
func (s *Stream) passage(heading, text string) {
	if strings.TrimSpace(text) != "" {
		s.Printf("\n%s\n%s\n", s.Bold(heading), indented(text))
	}
}

// excerpt is the start of text on a terminal, and elsewhere all of it.
func excerpt(s *Stream, text, more string) string {
	const most = 15
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if !s.Terminal || len(lines) <= most+2 {
		return text
	}
	return fmt.Sprintf("%s\n… %d more lines%s", strings.Join(lines[:most], "\n"), len(lines)-most, more)
}

// Overview prints what a run was asked, what it holds and what it answered.
func (s *Stream) Overview(a audit.Details, handoffs []string) {
	printHeading(s, a)
	s.passage("Task", a.Task)
	for _, earlier := range a.Earlier {
		s.followUp(earlier.Parent)
	}
	s.followUp(a.Parent)
	s.Printf("\n%s\n", s.Bold("Steps"))
	var rows []Row
	for _, step := range a.Steps {
		rows = append(rows, Row{"  " + s.StepMark(step.StepSummary) + " " + Safe(string(step.ID)), Safe(step.Title), s.stepNote(step.StepSummary)})
	}
	s.Table(rows)
	s.passage("Handoffs", strings.Join(handoffs, "\n"))
	s.passage("Output", a.Output)
	if a.Error != nil {
		s.passage("Why it is not done", *a.Error)
	}
}

// followUp prints what the user asked of a run that goes on from another.
func (s *Stream) followUp(parent *trail.Parent) {
	if parent != nil {
		s.passage("Then asked", parent.Text)
	}
}

// Step prints a step's trailers, its task and its output.
func (s *Stream) Step(run trail.ID, step audit.StepDetails, texts audit.StepTexts) {
	s.Printf("%s of %s %s\n", s.Yellow("step "+string(step.ID)), run, s.Status(step.Status))
	s.Printf("%s", joined(trailerLines(s, step)))
	s.passage("Task", texts.Task)
	s.passage("Questions and answers", texts.Exchange)
	s.passage("Why it picked that member", texts.Reason)
	s.passage("Output", texts.Output)
	s.passage("Last words", texts.Answer)
	s.passage("Why it is not done", texts.Obstacle)
}

// Message prints one turn of a transcript.
func (s *Stream) Message(m models.Message) {
	switch m.Role {
	case models.ToolResult:
		heading := s.Faint("← " + m.ToolName)
		if m.IsError {
			heading = s.Red("← " + m.ToolName + " failed")
		}
		s.Printf("%s\n%s\n\n", heading, s.Faint(indented(excerpt(s, m.Text(), ""))))
	case models.User:
		s.Printf("%s\n%s\n\n", s.Bold("user"), indented(m.Text()))
	default:
		s.Printf("%s %s\n", s.Bold("assistant"), s.Faint(m.Model))
		for _, part := range m.Parts {
			switch {
			case part.Call != nil:
				s.Printf("%s\n", s.Cyan(indented("→ "+part.Call.Name+" "+part.Call.Args)))
			case part.Kind == models.Reasoning:
				s.Printf("%s\n", s.Faint(indented(part.Text)))
			default:
				s.Printf("%s\n", indented(part.Text))
			}
		}
		s.Printf("\n")
	}
}

// Reason prints why a line is as it is.
func (s *Stream) Reason(r audit.Reason) {
	s.Printf("%s  %s\n\n", s.Bold(fmt.Sprintf("%s:%d", r.Path, r.Line)), strings.TrimSpace(r.Text))
	commit := s.Faint(joinFacts(shortHash(r.Commit), minute(r.When), r.Model))
	switch {
	case r.Commit == "":
		s.Printf("This line is not committed yet.\n")
		return
	case len(r.MaybeBy) > 0:
		s.Printf("This line is from a squash merge by %s: %s\n%s\n", r.Author, r.Subject, commit)
		for _, run := range r.MaybeBy {
			s.passage("It holds run "+string(run.Run), strings.TrimSpace(run.Task+"\n"+strings.Join(run.Steps, "\n")))
		}
		s.Printf("\nWhether the line is an agent's or a person's takes the run's commits to tell. `git baton fetch` brings a run that was shared.\n")
		return
	case r.Run == "":
		s.Printf("No agent wrote this line. It is from %s: %s\n%s\n", r.Author, r.Subject, commit)
		return
	case r.Lacking:
		s.Printf("Written by run %s, which landed squashed: %s\n%s\n\n", s.Yellow(string(r.Run)), r.Subject, commit)
		s.Printf("This clone lacks its record. %s brings it, once %s has run %s.\n", s.Cyan("git baton fetch"), r.Author, s.Cyan("git baton share "+r.Run.Short()))
		return
	case r.Step == "":
		s.Printf("Written by run %s, by no one step\n%s\n", s.Yellow(string(r.Run)), commit)
	default:
		s.Printf("Written by %s of run %s\n%s\n", s.Yellow(string(r.Step)), s.Yellow(string(r.Run)), commit)
	}
	if r.Parent != nil {
		s.Printf("That run %s.\n", relation(r.Parent, string(r.Parent.Run)))
	}
	more := func(what string) string {
		if r.Squashed {
			return ": git show " + shortHash(r.Commit)
		}
		return ": git baton show " + r.Run.Short() + " " + what
	}
	if r.RunTask != r.Task {
		s.passage("The run's task", excerpt(s, r.RunTask, more("")))
	}
	if r.Parent != nil && !strings.Contains(r.Task, r.Parent.Text) {
		s.followUp(r.Parent)
	}
	s.passage("Its task", excerpt(s, r.Task, more(string(r.Step))))
	s.passage("Decisions it was given", strings.Join(r.Decisions, "\n"))
	for _, read := range r.Read {
		heading, text := "It read "+read.Name, excerpt(s, read.Text, ": git cat-file blob "+shortHash(read.Blob))
		if read.By != "" {
			heading += ", by " + string(read.By)
		}
		if r.Squashed {
			text = excerpt(s, read.Text, more(""))
		}
		if strings.TrimSpace(text) == "" {
			text = "(its text is empty, or not in this clone)"
		}
		s.passage(heading, text)
	}
	s.passage("It answered", excerpt(s, r.Output, more(string(r.Step))))
}

// Verification prints each contradiction in a run, or that there is none.
func (s *Stream) Verification(v audit.Verification) {
	for _, problem := range v.Problems {
		place := string(cmp.Or(problem.Step, "the run"))
		if problem.Run != v.ID {
			place = strings.TrimPrefix(string(problem.Step)+" of run "+string(problem.Run), " of ")
		}
		s.Printf("%s %s: %s %s\n", s.Mark(trail.Failed), s.Bold(place), problem.Message, s.Faint("(commit "+shortHash(problem.Commit)+")"))
	}
	if v.Lacking != "" {
		s.Printf("What it has from run %s was not checked: this clone lacks that run. `git baton fetch` brings it if it was shared.\n", v.Lacking)
	}
	if !v.OK {
		s.Printf("Run %s does not agree with its own record: %s.\n", v.ID, Count(len(v.Problems), "problem"))
		return
	}
	with := ""
	if len(v.Line) > 0 {
		with = ", with the " + Count(len(v.Line), "run") + " before it"
	}
	s.Printf("%s Run %s is intact%s: %s, %s and %s agree with the blobs and run.json.\n",
		s.Mark(trail.Done), v.ID, with, Count(v.Steps, "step"), Count(v.Reads, "read"), Count(v.Writes, "write"))
}
