package ui

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"gitbaton/hooks/review"
)

// Annotations prints a review as the workflow commands of GitHub Actions.
func (s *Stream) Annotations(report review.Report) {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, f := range report.Findings {
		if f.Dismissed != "" {
			continue
		}
		place := "file=" + property.Replace(f.Path)
		if f.Line > 0 {
			place += fmt.Sprintf(",line=%d", f.Line)
		}
		s.Printf("::%s %s,title=%s::%s\n", levelOf(f, "notice"), place, property.Replace(f.Severity+": "+f.Title), message.Replace(cmp.Or(f.Detail, f.Title)))
	}
	for _, remark := range remarksOf(report) {
		s.Printf("::%s::%s\n", remark.Level, message.Replace(remark.Message.Text))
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
	for _, file := range report.NotReviewed {
		add("warning", fmt.Sprintf("not reviewed (%s): %s", file.Why, file.Path))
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
		Suppressions []sarifSuppression `json:"suppressions,omitempty"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int       `json:"startLine"`
				Snippet   sarifText `json:"snippet,omitzero"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifSuppression struct {
		Kind          string `json:"kind"`
		Justification string `json:"justification"`
	}
)

// SARIF prints a review as a SARIF 2.1.0 log, made by that version of git-baton.
func (s *Stream) SARIF(report review.Report, version string) error {
	run := sarifRun{Invocations: []sarifInvocation{{report.Error == nil, remarksOf(report)}}}
	run.Tool.Driver.Name, run.Tool.Driver.Version = "git-baton", version
	for _, severity := range []string{"critical", "high", "medium", "low"} {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{"review/" + severity, sarifText{"A " + severity + " finding of the review"}})
	}
	if report.Error == nil {
		run.Results = []sarifResult{}
	}
	for _, f := range report.Findings {
		result := sarifResult{RuleID: "review/" + f.Severity, Level: levelOf(f, "note"), Message: sarifText{strings.TrimSpace(f.Title + "\n\n" + f.Detail)}}
		result.Fingerprints.ID = f.ID
		place := &result.Locations[0].Physical
		place.Artifact.URI, place.Region.StartLine, place.Region.Snippet.Text = (&url.URL{Path: f.Path}).String(), f.Line, f.Code
		if f.Dismissed != "" {
			result.Suppressions = []sarifSuppression{{"external", f.Dismissed}}
		}
		run.Results = append(run.Results, result)
	}
	return s.JSON(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
