package ui

import (
	"cmp"
	"net/url"
	"strings"

	"gitbaton/hooks/review"
)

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
	remarks := []sarifRemark{}
	for _, remark := range remarksOf(report) {
		remarks = append(remarks, sarifRemark{remark.level, sarifText{remark.text}})
	}
	run := sarifRun{Invocations: []sarifInvocation{{report.Error == nil, remarks}}}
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
