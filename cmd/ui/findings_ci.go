package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gitbaton/hooks/review"
	"gitbaton/hooks/review/dismissal"
)

// annotations prints a review as the workflow commands of GitHub Actions.
func (s *Stream) annotations(report review.Report) {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range report.Findings {
		if f.Dismissed != "" {
			continue
		}
		place := "file=" + property.Replace(f.Path)
		if lineInTip(f) > 0 {
			place += fmt.Sprintf(",line=%d", f.Line)
		}
		if lineInTip(f) > 0 && f.EndLine > f.Line {
			place += fmt.Sprintf(",endLine=%d", f.EndLine)
		}
		s.Printf("::%s %s,title=%s::%s\n", levelOf(f, "notice"), place, property.Replace(f.Severity+": "+f.Title), message.Replace(cmp.Or(f.Detail, f.Title)))
	}
	for _, remark := range remarksOf(report) {
		s.Printf("::%s::%s\n", strings.Replace(remark.Level, "note", "notice", 1), message.Replace(remark.Message.Text))
	}
}

// levelOf names a finding's weight. The two formats differ in their word for the least.
func levelOf(f review.Finding, least string) string {
	switch {
	case f.Blocking:
		return "error"
	case f.Severity == "low":
		return least
	}
	return "warning"
}

// remarksOf returns what a report says besides its findings.
func remarksOf(report review.Report) []sarifRemark {
	remarks := []sarifRemark{}
	add := func(level, text string) { remarks = append(remarks, sarifRemark{level, sarifText{text}}) }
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

// The parts of SARIF 2.1.0 that a review fills.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name    string      `json:"name"`
				Version string      `json:"version"`
				Rules   []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		// Results is absent without a verdict: an empty list would say that all is well.
		Results []sarifResult `json:"results,omitzero"`
	}
	sarifRule struct {
		ID               string    `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful bool          `json:"executionSuccessful"`
		Remarks    []sarifRemark `json:"toolExecutionNotifications"`
	}
	sarifRemark struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID       string           `json:"ruleId"`
		Level        string           `json:"level"`
		Message      sarifText        `json:"message"`
		Locations    [1]sarifLocation `json:"locations"`
		Fingerprints struct {
			ID string `json:"batonFinding/v1"`
		} `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int       `json:"startLine"`
				EndLine   int       `json:"endLine,omitempty"`
				Snippet   sarifText `json:"snippet,omitzero"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
)

// sarif prints a review as a SARIF 2.1.0 log, made by that version of git-baton.
func (s *Stream) sarif(report review.Report, version string) error {
	run := sarifRun{Invocations: []sarifInvocation{{report.Error == nil, remarksOf(report)}}}
	run.Tool.Driver.Name, run.Tool.Driver.Version = "git-baton", version
	for _, severity := range []string{"critical", "high", "medium", "low"} {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{"review/" + severity, sarifText{"A " + severity + " finding of the review"}})
	}
	if report.Error == nil {
		run.Results = []sarifResult{}
	}
	for _, f := range report.Findings {
		if f.Dismissed != "" {
			continue // GitHub would raise an alert for it, since it ignores suppressions
		}
		result := sarifResult{RuleID: "review/" + f.Severity, Level: levelOf(f, "note"), Message: sarifText{strings.TrimSpace(f.Title + "\n\n" + f.Detail)}}
		result.Fingerprints.ID = f.ID
		place := &result.Locations[0].Physical
		place.Artifact.URI = (&url.URL{Path: f.Path}).String()
		if lineInTip(f) > 0 {
			place.Region.StartLine, place.Region.EndLine, place.Region.Snippet.Text = f.Line, f.EndLine, cmp.Or(f.Quote, f.Code)
		}
		run.Results = append(run.Results, result)
	}
	return s.JSON(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
