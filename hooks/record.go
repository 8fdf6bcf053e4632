package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// dismissal covers a finding that is no graver than the one that the user saw.
type dismissal struct{ Reason, Severity string }

// block is the findings that last stopped a branch.
type block struct {
	// Commit is empty for staged changes.
	Commit   string
	Findings []Finding
}

// record keeps a block for the next review and for dismissing, and notes the verdict.
func (g *Gate) record(r Range, report Report, verdict judged) error {
	stopped := block{Findings: blocking(report.Findings)}
	if !r.Staged {
		stopped.Commit = report.Commit
	}
	var err error
	if len(stopped.Findings) > 0 {
		err = save(g.store(), blocks, r.Name, stopped)
	} else if report.Verdict == Passed {
		g.store().forget(blocks, r.Name)
	}
	if err != nil {
		return err
	}
	// Notes are merged line by line, so each line stands alone.
	lines := []string{trail.VerdictLine(string(report.Verdict), g.Policy.Chain, report.FailOn, verdict.Run, verdict.Models)}
	// A run's verdict is looked for on the commit that it started from, which may
	// since have been reworded. Notes are shared, so no more is said of staged work.
	if !verdict.runBase.IsZero() && (r.Staged || verdict.runBase != r.tip.Hash) {
		err = g.Engine.Repo.AddToNote(trail.NotesRef, verdict.runBase, lines)
	}
	if err != nil || r.Staged {
		return err
	}
	if report.FailedCommand != "" {
		lines = append(lines, "Failed: "+trail.Title(report.FailedCommand))
	}
	for _, f := range report.Findings {
		if lines = append(lines, fmt.Sprintf("Finding %s: %s", f.ID, f)); f.Dismissed != "" {
			lines = append(lines, dismissalLine(g.Engine.Repo, f))
		}
	}
	for _, unread := range report.NotReviewed {
		lines = append(lines, fmt.Sprintf("Not reviewed: %s (%s)", unread.Path, unread.Why))
	}
	return g.Engine.Repo.AddToNote(trail.NotesRef, r.tip.Hash, lines)
}

func dismissalLine(repo *gitops.Repo, f Finding) string {
	return fmt.Sprintf("Dismissed %s by %s: %s", f.ID, repo.User().Name, f.Dismissed)
}

// Dismiss lets a finding that blocks through, and notes why on the commit.
func Dismiss(e *engine.Engine, id, reason string) (Finding, error) {
	if reason = e.Models.Mask(gitops.OneLine(reason)); reason == "" {
		return Finding{}, errors.New("say why the finding is wrong, with --reason TEXT; it goes on the record")
	}
	s := storeOf(e.Repo)
	var open []string
	for _, file := range s.files(blocks) {
		stopped, _ := loadFile[block](file)
		for _, f := range stopped.Findings {
			if open = append(open, f.ID); f.ID != id {
				continue
			}
			f.Dismissed, f.Blocking = reason, false
			if stopped.Commit != "" {
				if err := e.Repo.AddToNote(trail.NotesRef, gitops.ParseHash(stopped.Commit), []string{dismissalLine(e.Repo, f)}); err != nil {
					return f, err
				}
			}
			return f, save(s, dismissals, id, dismissal{reason, f.Severity})
		}
	}
	return Finding{}, fmt.Errorf("no finding that blocks has the id %q; those that do: %s", id, cmp.Or(trail.Some(open), "none"))
}

// FixRequest returns a run in which a worker mends what blocks, or else all
// that was found. It is false if there is nothing to mend.
func FixRequest(repo *gitops.Repo, r Range, report Report) (engine.Request, bool, error) {
	if !report.Fixable() {
		return engine.Request{}, false, nil
	}
	findings := blocking(report.Findings)
	if report.FailedCommand != "" {
		findings = append(findings, Finding{Finding: trail.Finding{Path: ".", Severity: "high", Title: "A check fails", Detail: report.FailedCommand}})
	}
	if len(findings) == 0 {
		findings = slices.DeleteFunc(slices.Clone(report.Findings), func(f Finding) bool { return f.Dismissed != "" })
	}
	request := engine.Request{
		Chain: &chains.Chain{Name: "review-fix", Entries: []chains.Entry{{Step: &chains.Step{Agent: "worker", Task: "{task}", Reads: &[]string{}}}}},
		Task:  prompt("fix.md", findings),
	}
	head, err := repo.Resolve("HEAD")
	if err == nil && !r.Staged && head != r.tip.Hash {
		var branch gitops.Hash
		if branch, err = repo.ReadRef(gitops.Branch(r.Name)); branch == r.tip.Hash {
			request.Branch = r.Name
		} else {
			request.From = report.Commit
		}
	}
	return request, len(findings) > 0, err
}
