package review

import (
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/plan"
	"gitbaton/gitops"
)

// Fixable is false if a secret blocks: no further commit takes that out of history.
func (r Report) Fixable() bool {
	return !slices.ContainsFunc(r.Blocking(), func(f Finding) bool { return f.Rule != "" })
}

// Fix gives a request the chain, the task and the start with which a worker mends what
// blocks, or else all that was found. It is false if there is nothing to mend.
func (r Report) Fix(repo *gitops.Repo, request *plan.Request) (bool, error) {
	if !r.Fixable() {
		return false, nil
	}
	faults := r.Blocking()
	if r.FailedCommand != "" {
		faults = append(faults, Finding{Finding: findings.Finding{Path: ".", Severity: "high", Title: "A check fails", Detail: r.FailedCommand}})
	}
	if len(faults) == 0 {
		faults = slices.DeleteFunc(slices.Clone(r.Findings), func(f Finding) bool { return f.Dismissed != "" })
	}
	worker := &chains.Step{Agent: "worker", Task: "{task}", Reads: &[]string{}}
	request.Chain = &chains.Chain{Name: "review-fix", Entries: []chains.Entry{{Step: worker}}}
	request.Task, request.From, request.Branch = prompt("fix.md", faults), "", ""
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
	return len(faults) > 0, err
}
