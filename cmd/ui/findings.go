package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/dismissal"
)

// Findings prints a review's findings as a compiler would.
func (s *Stream) Findings(report review.Report) {
	for _, f := range report.Findings {
		s.finding(f, f.Dismissed == "")
	}
	if report.FailedCommand != "" {
		s.Printf("%s\n", s.Red("A command of the chain failed:"))
		s.indented(report.FailedCommand)
		s.Printf("\n")
	}
}

func (s *Stream) finding(f review.Finding, inFull bool) {
	severity, id := s.Yellow(f.Severity), ""
	if f.Blocking {
		severity = s.Red(f.Severity)
	}
	if f.ID != "" {
		id = "[" + gitops.OneLine(f.ID) + "]"
	}
	s.Printf("%s: %s: %s %s\n", s.Bold(gitops.OneLine(placeOf(f))), severity, f.Title, s.Faint(id))
	if inFull {
		s.quote(f)
		s.indented(f.Detail)
		if f.Patch != "" {
			s.indented("suggested instead:\n  " + strings.ReplaceAll(strings.TrimRight(f.Patch, "\n"), "\n", "\n  "))
		}
		if f.Proof == findings.Undecided {
			s.indented("undecided: no test settled it")
		} else if f.Proof != "" {
			s.indented(joinSome(": ", string(f.Proof), f.Test.Command))
		}
	}
	if f.Dismissed != "" {
		s.Printf("    %s\n", s.Faint(joinFacts("dismissed: "+f.Dismissed, labelled("by", f.DismissedBy), gitops.OneLine(f.DismissalFile))))
	} else if f.DismissalFile != "" {
		s.Printf("    %s\n", s.Yellow(heldBackNotice(f)))
	}
	s.Printf("\n")
}

// quote prints the start of a finding's code.
func (s *Stream) quote(f review.Finding) {
	const mostLines, mostColumns = 6, 200
	code := f.Quote
	if !strings.Contains(code, "\n") {
		code = cmp.Or(f.Code, code)
	}
	for i, line := range slices.Collect(strings.Lines(code)) {
		if i == mostLines {
			s.Printf("    %s\n", s.Faint("..."))
			break
		}
		s.Printf("    %s %s\n", s.Faint(strconv.Itoa(f.Line+i)+" |"), fmt.Sprintf("%.*s", mostColumns, strings.TrimRight(line, "\r\n")))
	}
}

func placeOf(f review.Finding) string {
	if f.Removed {
		return f.Place() + " (removed)"
	}
	return f.Place()
}

// lineInTip returns a finding's line, or 0 if the changed file does not have it.
func lineInTip(f review.Finding) int {
	if f.Removed {
		return 0
	}
	return f.Line
}

func heldBackNotice(f review.Finding) string {
	return gitops.OneLine("the change cannot dismiss a critical finding of its own; merge " + f.DismissalFile + " first")
}

func arrivalNotice(d dismissal.Dismissal) string {
	return gitops.OneLine(fmt.Sprintf("this change dismisses %s (%s): %s", joinSome(": ", d.Place(), d.Title), joinSome(", ", d.Severity, labelled("by", d.By)), d.Reason))
}

func (s *Stream) indented(text string) {
	for line := range strings.Lines(text) {
		// A CI runner obeys "::" at the start of a line, even after spaces.
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			line = "> " + line
		}
		s.Printf("    %s\n", strings.TrimRight(line, "\r\n"))
	}
}

// Verdict says how a review ended, and what it did not cover.
func (s *Stream) Verdict(report review.Report) {
	if len(report.PolicyChanged) > 0 {
		s.Printf("%s\n", s.warning(gitops.OneLine(policyNotice(report))))
	}
	for _, d := range report.Dismissals {
		s.Printf("%s %s\n", s.Yellow("note:"), arrivalNotice(d))
	}
	for _, group := range review.GroupByReason(report.NotReviewed) {
		s.Printf("%s %s\n", s.Yellow("not reviewed"), group)
	}
	for _, advice := range report.Advice() {
		s.Printf("%s %s\n", s.Yellow("hint:"), advice)
	}
	for _, group := range review.GroupByReason(report.Summarised) {
		s.Printf("%s\n", s.Faint("summarised "+group))
	}
	if len(report.Dropped) > 0 {
		s.Printf("%s\n", s.Faint(Count(len(report.Dropped), "finding")+" dropped when checked; `git baton findings` says why"))
	}
	if rest, passed := strings.CutPrefix(verdictOf(report), "Review passed"); passed {
		s.Printf("%s%s\n", s.Green("Review passed"), rest)
	} else if rest, blocked := strings.CutPrefix(rest, "Review blocked"); blocked {
		s.Printf("%s%s\n", s.Red("Review blocked"), rest)
	} else if rest != "" {
		s.Printf("%s\n", rest)
	}
}

// verdictOf says in a line how a review ended, if it has a verdict.
func verdictOf(report review.Report) string {
	name, blocks, remark := report.Name, len(report.Blocking()), ""
	if report.Partial {
		name = "part of " + name
	}
	if n := len(report.NotReviewed); n > 0 {
		remark = ", " + Count(n, "file") + " not reviewed"
	}
	if report.Cached {
		remark += " (remembered)"
	}
	switch {
	case report.Verdict == review.Nothing:
		return fmt.Sprintf("Nothing to review in %s%s", name, remark)
	case report.Verdict == review.Passed:
		return fmt.Sprintf("Review passed for %s: %s%s", name, Count(len(report.Findings), "finding"), remark)
	case report.Verdict == review.Blocked && blocks == 0:
		return fmt.Sprintf("Review blocked %s: a command failed%s", name, remark)
	case report.Verdict == review.Blocked:
		return fmt.Sprintf("Review blocked %s: %s at or above %s%s", name, Count(blocks, "finding"), report.FailOn, remark)
	}
	return ""
}

func policyNotice(report review.Report) string {
	return "this change edits the review's own definitions: " + trail.ShortList(report.PolicyChanged)
}
