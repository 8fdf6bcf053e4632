package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/hooks/review/coverage"
	"gitbaton/hooks/review/diff"
)

// block is the findings that last stopped a branch.
type block struct {
	// Commit is empty for staged changes.
	Commit   string
	Findings []Finding
}

// keepBlock keeps what blocks for the next review of the branch, whose reviewers are reminded of it.
func (g *Gate) keepBlock(report Report) error {
	stopped := block{report.Commit, report.Blocking()}
	if report.Range.Staged {
		stopped.Commit = ""
	}
	switch {
	case report.Partial:
	case report.Verdict == Passed:
		blocks.Delete(g.repo, report.Name)
	case len(stopped.Findings) > 0:
		return blocks.Put(g.repo, report.Name, stopped)
	}
	return nil
}

// record keeps a report's findings, and notes its verdict.
func (g *Gate) record(ctx context.Context, report Report, of contents, verdict result) (err error) {
	r := report.Range
	word, key := string(report.Verdict), r.Name
	if report.Partial {
		word, key = word+" in part", "part of "+key
	}
	var keeping errgroup.Group
	keeping.Go(func() error { return errors.Join(g.keepBlock(report), g.keepLatest(key, report), g.settle(report, of)) })
	defer func() { err = errors.Join(keeping.Wait(), err) }()
	// Notes are merged line by line, so each line stands alone.
	lines := []string{findings.VerdictLine(word, g.policy.Chain, report.FailOn, verdict.Run, verdict.Models)}
	// A run's verdict is looked for on the commit that it started from, which may
	// since have been reworded. Notes are shared, so no more is said of staged work.
	if !verdict.runBase.IsZero() && (r.Staged || verdict.runBase != r.Tip.Hash) {
		err = g.repo.AddToNote(trail.NotesRef, verdict.runBase, lines)
	}
	if err != nil || r.Staged {
		return err
	}
	if report.FailedCommand != "" {
		lines = append(lines, "Failed: "+trail.Title(report.FailedCommand))
	}
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprintf("Finding %s: %s", f.ID, f))
		if f.Dismissed != "" {
			lines = append(lines, dismissalLine(f))
		}
	}
	for _, group := range GroupByReason(report.Summarised) {
		lines = append(lines, "Summarised "+group)
	}
	return g.note(ctx, report, of, lines)
}

// note adds lines to the note of the range's tip, and after them what the verdict does and does not cover.
func (g *Gate) note(ctx context.Context, report Report, of contents, lines []string) (err error) {
	status := coverage.Passed
	var unchecked []diff.Unread
	for _, unread := range report.NotReviewed {
		if !unread.IsUnchecked() {
			lines = append(lines, coverage.UnreadLine(unread.Path, unread.Why))
		} else {
			status, unchecked = coverage.PassedInPart, append(unchecked, unread)
		}
	}
	for _, group := range GroupByReason(unchecked) {
		lines = append(lines, "Not reviewed "+group)
	}
	if report.Verdict == Blocked {
		status = coverage.Blocked
	}
	var content []string
	if !report.Partial && !report.Range.Staged && !report.Range.Empty() {
		content, err = coverage.Lines(ctx, g.repo, report.Range, of.key, status)
	}
	if lines = append(lines, content...); len(lines) == 0 {
		return err
	}
	return errors.Join(err, g.repo.AddToNote(trail.NotesRef, report.Range.Tip.Hash, lines))
}

func dismissalLine(f Finding) string {
	return fmt.Sprintf("Dismissed %s by %s: %s", f.ID, cmp.Or(f.DismissedBy, "someone"), f.Dismissed)
}
