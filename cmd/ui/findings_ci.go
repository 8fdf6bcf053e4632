package ui

import (
	"cmp"
	"fmt"
	"strings"

	"gitbaton/gitops"
	"gitbaton/hooks/review"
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
		s.Printf("::%s::%s\n", strings.Replace(remark.level, "note", "notice", 1), message.Replace(remark.text))
	}
}

// qualityIssue is an entry of GitLab's code quality report.
type qualityIssue struct {
	Description string `json:"description"`
	Check       string `json:"check_name"`
	Fingerprint string `json:"fingerprint"`
	Severity    string `json:"severity"`
	Location    struct {
		Path  string `json:"path"`
		Lines struct {
			Begin int `json:"begin"`
		} `json:"lines"`
	} `json:"location"`
}

// codeQuality prints a review as GitLab's code quality report. A review with no
// verdict is an issue of its own: an empty list would say that all is well.
func (s *Stream) codeQuality(report review.Report) error {
	severities := map[string]string{"low": "minor", "medium": "major", "high": "critical", "critical": "blocker"}
	issues, seen := []qualityIssue{}, map[string]int{}
	add := func(issue qualityIssue, path string, line int) {
		// GitLab shows one issue for each fingerprint.
		seen[issue.Fingerprint]++
		if n := seen[issue.Fingerprint]; n > 1 {
			issue.Fingerprint += fmt.Sprintf("-%d", n)
		}
		issue.Location.Path, issue.Location.Lines.Begin = path, max(line, 1)
		issues = append(issues, issue)
	}
	for _, f := range report.Findings {
		if f.Dismissed == "" {
			add(qualityIssue{
				Description: joinSome(": ", f.Title, gitops.OneLine(f.Detail)), Check: "review/" + cmp.Or(f.Category, f.Severity),
				Fingerprint: f.ID, Severity: severities[strings.ToLower(f.Severity)],
			}, f.Path, lineInTip(f))
		}
	}
	for _, remark := range remarksOf(report) {
		if severity := map[string]string{"error": "blocker", "warning": "info"}[remark.level]; severity != "" {
			add(qualityIssue{Description: gitops.OneLine(remark.text), Check: "review/" + remark.level, Fingerprint: "review-" + report.Commit, Severity: severity}, ".", 0)
		}
	}
	return s.JSON(issues)
}
