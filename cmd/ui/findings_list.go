package ui

import (
	"gitbaton/gitops"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/coverage"
	"gitbaton/hooks/review/dismissal"
)

// FindingList prints what some reviews found, and then the dismissals that none of them needed.
func (s *Stream) FindingList(reviews []review.Latest, dismissals []dismissal.Dismissal, others int) {
	if len(reviews) == 0 {
		s.Printf("Nothing has been reviewed in this clone; `git baton review` reviews the branch.\n\n")
	}
	shown := map[string]bool{}
	for _, last := range reviews {
		name, dismissed := last.Name, 0
		if last.Partial {
			name = "part of " + name
		}
		for _, f := range last.Findings {
			if f.Dismissed != "" {
				dismissed++
			}
			shown[f.DismissalFile] = true
		}
		s.Printf("%s %s\n", s.Bold(gitops.OneLine(name)), s.Faint(joinFacts(shortHash(last.Commit), minute(last.When))))
		s.Printf("%d open, %d dismissed, %d dropped when checked\n\n", len(last.Findings)-dismissed, dismissed, len(last.Dropped))
		for _, f := range last.Findings {
			s.finding(f, true)
		}
		for _, f := range last.Dropped {
			s.Printf("%s: %s: %s\n", s.Bold(gitops.OneLine(f.Place())), s.Faint("dropped"), gitops.OneLine(f.Title))
			s.indented(joinSome("\n", f.Detail, "why it was dropped: "+f.Reason))
			s.Printf("\n")
		}
	}
	heading := "Dismissed earlier"
	for _, d := range dismissals {
		if shown[d.File] {
			continue
		} else if heading != "" {
			s.Printf("%s\n\n", s.Bold(heading))
		}
		heading = ""
		s.finding(review.FindingOf(d), false)
	}
	if others > 0 {
		s.Printf("%s\n", s.Faint("--all adds "+Count(others, "other review")+" with findings."))
	}
}

// Finding prints all that is known of a finding.
func (s *Stream) Finding(f review.Finding) {
	s.finding(f, true)
	if f.Test.Text != "" {
		s.Printf("%s\n", s.Bold(gitops.OneLine(f.Test.Path)))
		s.indented(f.Test.Text)
	}
}

// Coverage prints which commits have had a verdict.
func (s *Stream) Coverage(report coverage.Report) {
	var rows []Row
	for _, commit := range report.Commits {
		status := s.Red(string(commit.Status))
		switch {
		case commit.Status == coverage.Nothing:
			status = s.Faint("nothing to review")
		case commit.Status == coverage.Passed && commit.WithOthers:
			status = s.Green("passed with others")
		case commit.Status == coverage.Passed:
			status = s.Green("passed")
		}
		if commit.NotReviewed > 0 {
			status += s.Yellow(", " + Count(commit.NotReviewed, "file") + " not reviewed")
		}
		rows = append(rows, Row{s.Yellow(shortHash(commit.Commit)), status, Safe(gitops.OneLine(commit.Subject))})
	}
	s.Table(rows)
	if report.Lacking == 0 {
		s.Printf("No commit lacks a pass, of %d.\n", len(report.Commits))
	} else {
		s.Printf("No pass for %d of %s.\n", report.Lacking, Count(len(report.Commits), "commit"))
	}
	if report.NoNotes && report.Lacking > 0 {
		s.Printf("This clone has no review notes; `git baton fetch` gets those that were shared.\n")
	}
}
