package review

import (
	"slices"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/plan"
	"gitbaton/gitops"
	"gitbaton/hooks/review/diff"
)

// Fixable is false if a secret blocks: no further commit takes that out of history.
func (r Report) Fixable() bool {
	return !slices.ContainsFunc(r.Blocking(), func(f Finding) bool { return f.Rule != "" })
}

// Fix gives a request the chain, the task and the start with which a worker mends all
// that was found and not dismissed. It is false if there is nothing to mend.
func (r Report) Fix(repo *gitops.Repo, request *plan.Request) (bool, error) {
	if !r.Fixable() {
		return false, nil
	}
	faults := struct{ Blocking, Others []Finding }{
		r.Blocking(), slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Blocking || f.Dismissed != "" }),
	}
	if r.FailedCommand != "" {
		failed := findings.Finding{Path: ".", Severity: "high", Title: "A check fails", Detail: r.FailedCommand}
		faults.Blocking = append(faults.Blocking, Finding{Finding: failed})
	}
	worker := &chains.Step{Agent: "worker", Task: "{task}\n\n" + prompt("diff.md", nil), Reads: &[]string{}}
	request.Chain = &chains.Chain{Name: "review-fix", Entries: []chains.Entry{{Step: worker}}}
	request.Task, request.From, request.Branch = prompt("fix.md", faults), "", ""
	request.Inputs = map[string]string{"diff": fixDiff(r.change, slices.Concat(faults.Blocking, faults.Others))}
	head, err := repo.Resolve("HEAD")
	if err == nil && !r.Range.Staged && head != r.Range.Tip.Hash {
		var branch gitops.Hash
		branch, err = repo.ReadRef(gitops.Branch(r.Name))
		if branch == r.Range.Tip.Hash {
			request.Branch = r.Name
		} else {
			request.From = r.Commit
		}
	}
	return len(faults.Blocking)+len(faults.Others) > 0, err
}

// fixDiff returns the change that the worker is shown. Of a large one, that is
// the start of the files with findings.
func fixDiff(c diff.Change, faults []Finding) string {
	const most = 48 << 10
	if parts := c.Parts(most); len(parts) == 1 {
		return parts[0]
	}
	c.Files = slices.DeleteFunc(slices.Clone(c.Files), func(file *gitdiff.File) bool {
		return !slices.ContainsFunc(faults, func(f Finding) bool { return f.Path == file.NewName || f.Path == file.OldName })
	})
	return c.Parts(most)[0] + "[The change is large, and the rest of it is left out.]"
}
