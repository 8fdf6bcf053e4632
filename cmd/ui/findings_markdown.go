package ui

import (
	"cmp"
	"strings"

	"gitbaton/hooks/review"
)

// reviewMarkdown prints a review for a job's summary or a comment.
func (s *Stream) reviewMarkdown(report review.Report) {
	s.Printf("## %s\n\n", markdownProse(cmp.Or(verdictOf(report), "No verdict for "+report.Name)))
	for _, remark := range remarksOf(report) {
		s.Printf("- %s\n", markdownProse(remark.text))
	}
	for _, f := range report.Findings {
		if f.Dismissed == "" {
			s.findingMarkdown(f)
		}
	}
	if len(report.Dropped) > 0 {
		s.Printf("\n<details><summary>%s dropped when checked</summary>\n\n", Count(len(report.Dropped), "finding"))
		for _, f := range report.Dropped {
			s.Printf("- %s\n", markdownProse(f.Place()+": "+f.Title+": "+f.Reason))
		}
		s.Printf("\n</details>\n")
	}
}

func (s *Stream) findingMarkdown(f review.Finding) {
	s.Printf("\n### %s: %s\n\n", markdownProse(f.Severity), markdownProse(f.Title))
	blocks := ""
	if f.Blocking {
		blocks = "**blocks**"
	}
	s.Printf("%s\n", joinFacts(markdownProse(placeOf(f)), blocks, markdownProse(f.Category), string(f.Proof), "id `"+f.ID+"`"))
	if code := cmp.Or(f.Quote, f.Code); code != "" {
		s.Printf("\n%s\n", fenced(code))
	}
	for paragraph := range strings.SplitSeq(f.Detail, "\n\n") {
		s.Printf("\n%s\n", markdownProse(paragraph))
	}
	if f.Patch != "" {
		s.Printf("\nSuggested instead:\n\n%s\n", fenced(f.Patch))
	}
	if f.Test.Command != "" {
		s.Printf("\nThe test, in %s:\n\n%s\n", markdownProse(f.Test.Path), fenced(strings.TrimSpace(f.Test.Text+"\n\n$ "+f.Test.Command)))
	}
}
