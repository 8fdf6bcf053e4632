package ui

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/gitops"
	"gitbaton/hooks/review"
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

// reviewMarkdown prints a review for a job's summary or a comment.
func (s *Stream) reviewMarkdown(report review.Report) {
	s.Printf("## %s\n\n", inertMarkdown(cmp.Or(verdictOf(report), "No verdict for "+report.Name)))
	for _, remark := range remarksOf(report) {
		s.Printf("- %s\n", inertMarkdown(remark.Message.Text))
	}
	for _, f := range report.Findings {
		if f.Dismissed == "" {
			s.findingMarkdown(f)
		}
	}
	if len(report.Dropped) > 0 {
		s.Printf("\n<details><summary>%s dropped when checked</summary>\n\n", Count(len(report.Dropped), "finding"))
		for _, f := range report.Dropped {
			s.Printf("- %s\n", inertMarkdown(f.Place()+": "+f.Title+": "+f.Reason))
		}
		s.Printf("\n</details>\n")
	}
}

func (s *Stream) findingMarkdown(f review.Finding) {
	s.Printf("\n### %s: %s\n\n", inertMarkdown(f.Severity), inertMarkdown(f.Title))
	blocks := ""
	if f.Blocking {
		blocks = "**blocks**"
	}
	s.Printf("%s\n", joinFacts(inertMarkdown(placeOf(f)), blocks, inertMarkdown(f.Category), string(f.Proof), "id `"+f.ID+"`"))
	if code := cmp.Or(f.Quote, f.Code); code != "" {
		s.Printf("\n%s\n", fencedCode(code))
	}
	for paragraph := range strings.SplitSeq(f.Detail, "\n\n") {
		s.Printf("\n%s\n", inertMarkdown(paragraph))
	}
	if f.Patch != "" {
		s.Printf("\nSuggested instead:\n\n%s\n", fencedCode(f.Patch))
	}
	if f.Test.Command != "" {
		s.Printf("\nThe test, in %s:\n\n%s\n", inertMarkdown(f.Test.Path), fencedCode(strings.TrimSpace(f.Test.Text+"\n\n$ "+f.Test.Command)))
	}
}

// markup matches a span of code, or else what could start any other markup: a
// link, an image, HTML, a mention, a list, or one of GitLab's quick actions.
var markup = source.Pattern("`[^`]+`|[`\\\\*_\\[\\]<>&#!|~$@]|://|^[-+/=]|www\\.")

// inertMarkdown returns a text as one line of Markdown, in which only spans of code keep their meaning.
func inertMarkdown(text string) string {
	return markup().ReplaceAllStringFunc(gitops.OneLine(text), func(found string) string {
		switch {
		case found == "`":
			return "&#96;"
		case found[0] == '`':
			return found
		case found == "@" || found == "://" || found == "www.":
			// These are found in the rendered text, so a space of no width must part them.
			return found[:1] + "&#8203;" + found[1:]
		}
		return `\` + found
	})
}

// fencedCode returns a block that no line of the code can close.
func fencedCode(code string) string {
	longest := 2
	for _, run := range backticks().FindAllString(code, -1) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimRight(code, "\n") + "\n" + fence
}

var backticks = source.Pattern("`+")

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
		if severity := map[string]string{"error": "blocker", "warning": "info"}[remark.Level]; severity != "" {
			add(qualityIssue{Description: gitops.OneLine(remark.Message.Text), Check: "review/" + remark.Level, Fingerprint: "review-" + report.Commit, Severity: severity}, ".", 0)
		}
	}
	return s.JSON(issues)
}
