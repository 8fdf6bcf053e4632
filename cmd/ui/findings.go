package ui

import (
	"strconv"
	"strings"

	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review"
)

// Findings prints a review's findings as a compiler would.
func (s *Stream) Findings(report review.Report) {
	for _, f := range report.Findings {
		severity := s.Yellow(f.Severity)
		if f.Blocking {
			severity = s.Red(f.Severity)
		}
		s.Printf("%s: %s: %s %s\n", s.Bold(gitops.OneLine(f.Place())), severity, f.Title, s.Faint("["+f.ID+"]"))
		if f.Dismissed != "" {
			s.Printf("    %s\n\n", s.Faint("dismissed: "+f.Dismissed))
			continue
		}
		if f.Code != "" {
			s.Printf("    %s %s\n", s.Faint(strconv.Itoa(f.Line)+" |"), f.Code)
		}
		s.indented(f.Detail)
	}
	if report.FailedCommand != "" {
		s.Printf("%s\n", s.Red("A command of the chain failed:"))
		s.indented(report.FailedCommand)
	}
}

func (s *Stream) indented(text string) {
	for line := range strings.Lines(text) {
		// A CI runner obeys "::" at the start of a line, even after spaces.
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = "> " + line
		}
		s.Printf("    %s\n", strings.TrimRight(line, "\r\n"))
	}
	s.Printf("\n")
}

// Verdict says how a review ended, and what it did not cover.
func (s *Stream) Verdict(report review.Report) {
	if len(report.PolicyChanged) > 0 {
		s.Printf("%s\n", s.warning(gitops.OneLine(policyNotice(report))))
	}
	byReason, reasons := map[string][]string{}, []string{}
	for _, file := range report.NotReviewed {
		reasons = append(reasons, file.Why)
		byReason[file.Why] = append(byReason[file.Why], gitops.OneLine(file.Path))
	}
	for _, why := range list.Distinct(reasons) {
		s.Printf("%s %s\n", s.Yellow("not reviewed ("+why+"):"), trail.ShortList(byReason[why]))
	}
	blocks, remark := len(report.Blocking()), ""
	if n := len(report.NotReviewed); n > 0 {
		remark = ", " + Count(n, "file") + " not reviewed"
	}
	if report.Cached {
		remark += " (remembered)"
	}
	switch {
	case report.Verdict == review.Nothing:
		s.Printf("Nothing to review in %s%s\n", report.Name, remark)
	case report.Verdict == review.Passed:
		s.Printf("%s %s: %s%s\n", s.Green("Review passed"), "for "+report.Name, Count(len(report.Findings), "finding"), remark)
	case report.Verdict == review.Blocked && blocks == 0:
		s.Printf("%s %s: a command failed%s\n", s.Red("Review blocked"), report.Name, remark)
	case report.Verdict == review.Blocked:
		s.Printf("%s %s: %s at or above %s%s\n", s.Red("Review blocked"), report.Name, Count(blocks, "finding"), report.FailOn, remark)
	}
}

func policyNotice(report review.Report) string {
	return "this change edits the review's own definitions: " + trail.ShortList(report.PolicyChanged)
}
