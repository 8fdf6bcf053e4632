// Package followup makes the ordinary runs that start from what reviews have found:
// a question about a finding, and learning rules from the dismissals.
package followup

import (
	"embed"
	"errors"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/hooks/review"
	"gitbaton/hooks/review/dismissal"
)

//go:embed prompts
var promptFiles embed.FS

var prompt = agents.Texts(promptFiles)

// rulesFile is the file in which a project tells reviewers its rules.
const rulesFile = "REVIEW.md"

func oneStep(name, agent string) *chains.Chain {
	step := &chains.Step{Agent: agent, Task: "{task}", Reads: &[]string{}}
	return &chains.Chain{Name: name, Entries: []chains.Entry{{Step: step}}}
}

// Learn gives a request the chain and the task with which an agent proposes rules from the dismissals.
func Learn(request *plan.Request, dismissals []dismissal.Dismissal) error {
	if len(dismissals) == 0 {
		return errors.New("there are no dismissals to learn from; `git baton review --dismiss ID --reason TEXT` makes one")
	}
	// The delegate may find that there is nothing to write, which a worker would be sent back for.
	request.Chain, request.Task = oneStep("review-learn", "delegate"), prompt("learn.md", dismissals)
	request.From, request.Branch, request.Options.Scope = "", "", []string{rulesFile}
	return nil
}

// Question gives a request the chain, the task and the start with which an agent answers a question about a finding.
func Question(request *plan.Request, about review.Located, question string) {
	request.Chain, request.From = oneStep("finding-question", "oracle"), about.In.Commit
	request.Options.Context = agents.Fresh
	request.Task = prompt("question.md", struct {
		review.Finding
		Question string
	}{about.Finding, question})
}
