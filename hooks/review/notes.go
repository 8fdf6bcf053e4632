package review

import (
	"cmp"
	"errors"
	"fmt"

	"gitbaton/chains/engine"
	"gitbaton/chains/findings"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// dismissal covers a finding that is no more severe than the one that the user saw.
type dismissal struct{ Reason, Severity string }

// block is the findings that last stopped a branch.
type block struct {
	// Commit is empty for staged changes.
	Commit   string
	Findings []Finding
}

func blockOf(report Report) block {
	if report.Range.Staged {
		return block{Findings: report.Blocking()}
	}
	return block{report.Commit, report.Blocking()}
}

// record keeps a block for the next review and for dismissing, and notes the verdict.
func (g *Gate) record(report Report, verdict result) (err error) {
	r := report.Range
	if report.Verdict == Passed {
		blocks.Delete(g.repo, r.Name)
	} else if len(report.Blocking()) > 0 {
		if err := blocks.Put(g.repo, r.Name, blockOf(report)); err != nil {
			return err
		}
	}
	// Notes are merged line by line, so each line stands alone.
	lines := []string{findings.VerdictLine(string(report.Verdict), g.policy.Chain, report.FailOn, verdict.Run, verdict.Models)}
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
			lines = append(lines, dismissalLine(g.repo, f))
		}
	}
	for _, unread := range report.NotReviewed {
		lines = append(lines, fmt.Sprintf("Not reviewed: %s (%s)", unread.Path, unread.Why))
	}
	return g.repo.AddToNote(trail.NotesRef, r.Tip.Hash, lines)
}

func dismissalLine(repo *gitops.Repo, f Finding) string {
	return fmt.Sprintf("Dismissed %s by %s: %s", f.ID, repo.User().Name, f.Dismissed)
}

// Dismiss lets a finding that blocks through, and notes why on the commit.
func Dismiss(e *engine.Engine, id, reason string) (Finding, error) {
	reason = e.Models.Mask(gitops.OneLine(reason))
	if reason == "" {
		return Finding{}, errors.New("say why the finding is wrong, with --reason TEXT; it goes on the record")
	}
	var open []string
	for _, stopped := range blocks.All(e.Repo) {
		for _, f := range stopped.Findings {
			if f.ID != id {
				open = append(open, f.ID)
				continue
			}
			f.Dismissed, f.Blocking = reason, false
			if stopped.Commit != "" {
				if err := e.Repo.AddToNote(trail.NotesRef, gitops.ParseHash(stopped.Commit), []string{dismissalLine(e.Repo, f)}); err != nil {
					return f, err
				}
			}
			return f, dismissals.Put(e.Repo, id, dismissal{reason, f.Severity})
		}
	}
	return Finding{}, fmt.Errorf("no finding that blocks has the id %q; those that do: %s", id, cmp.Or(trail.ShortList(open), "none"))
}
