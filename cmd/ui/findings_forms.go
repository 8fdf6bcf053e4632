package ui

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"gitbaton/hooks/review"
	"gitbaton/hooks/review/dismissal"
)

// ReviewFormats lists the forms in which a review can be printed.
func ReviewFormats() []string { return []string{"text", "json", "md", "sarif", "github", "gitlab"} }

// Review prints a review in one of the [ReviewFormats], as made by that version of git-baton.
func (s *Stream) Review(report review.Report, format, version string) error {
	switch format {
	case "json":
		return s.JSON(report)
	case "sarif":
		return s.sarif(report, version)
	case "gitlab":
		return s.codeQuality(report)
	case "github":
		s.annotations(report)
	case "md":
		s.reviewMarkdown(report)
	default:
		s.Findings(report)
	}
	return nil
}

// WriteReview is [Stream.Review] into a file.
func WriteReview(name string, report review.Report, format, version string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	return errors.Join(newStream(file).Review(report, format, version), file.Close())
}

// levelOf names a finding's weight. Formats differ in their word for the least.
func levelOf(f review.Finding, least string) string {
	switch {
	case f.Blocking:
		return "error"
	case f.Severity == "low":
		return least
	}
	return "warning"
}

// remark is something that a report says besides its findings. Its level is error, warning or note.
type remark struct{ level, text string }

func remarksOf(report review.Report) (remarks []remark) {
	add := func(level, text string) { remarks = append(remarks, remark{level, text}) }
	if report.Error != nil {
		add("error", "no verdict: "+*report.Error)
	}
	if report.FailedCommand != "" {
		add("error", report.FailedCommand)
	}
	if len(report.PolicyChanged) > 0 {
		add("warning", policyNotice(report))
	}
	if report.Partial {
		add("warning", "only a part of the change was reviewed")
	}
	for _, d := range report.Dismissals {
		add("note", arrivalNotice(d))
	}
	for _, f := range report.Findings {
		arrives := slices.ContainsFunc(report.Dismissals, func(d dismissal.Dismissal) bool { return d.File == f.DismissalFile })
		if f.Dismissed != "" && !arrives {
			add("note", fmt.Sprintf("dismissed %s (%s): %s", f.Place()+": "+f.Title, joinSome(", ", f.Severity, labelled("by", f.DismissedBy)), f.Dismissed))
		} else if f.Dismissed == "" && f.DismissalFile != "" {
			add("warning", heldBackNotice(f))
		}
	}
	for _, group := range review.GroupByReason(report.NotReviewed) {
		add("warning", "not reviewed "+group)
	}
	for _, advice := range report.Advice() {
		add("note", advice)
	}
	for _, group := range review.GroupByReason(report.Summarised) {
		add("note", "summarised "+group)
	}
	return remarks
}
