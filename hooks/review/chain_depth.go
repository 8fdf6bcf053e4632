package review

import (
	"slices"

	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/findings"
	"gitbaton/chains/plan"
	"gitbaton/gitops/ignore"
	"gitbaton/hooks/review/diff"
)

// largeChange is how many lines of code a change edits before it gets a second reader.
const largeChange = 1000

// The labels of the builtin chain's reviewers that not every change needs.
const (
	securityLabel = "Security"
	callersLabel  = "Callers and tests"
)

var (
	// notCode matches the paths of tests and prose.
	notCode = source.Pattern(`(?i)(?:^|[/_.-])(?:tests?|spec|testdata|fixtures?|docs?|examples?)[/_.-]|\.(?:md|rst|txt|adoc)$`)
	// sensitive matches paths whose words tell of access, secrets or money.
	sensitive = source.Pattern(`(?i)(?:^|[/_.-])(?:o?auth[nz]?|authenticat\w*|authoriz\w*|login|passwords?|credentials?|secrets?|crypto\w*|jwt|` +
		`permissions?|acl|rbac|security|sandbox|payments?|billing)[/_.-]`)
)

// needless returns the labels of the builtin reviewers that a change can do without.
func needless(policy settings.Hook, c diff.Change) ([]string, error) {
	all := []string{securityLabel, callersLabel}
	switch policy.Depth {
	case "quick":
		return all, nil
	case "deep":
		return nil, nil
	}
	risky, err := ignore.Compile(policy.Risky)
	if err != nil || slices.ContainsFunc(c.Paths, func(name string) bool { return risky.Match(name, false) }) {
		return nil, err
	}
	needed, lines := map[string]bool{}, int64(0)
	for _, file := range c.Shown() {
		if name := diff.Name(file); !notCode().MatchString(name) {
			added, removed := diff.Size(file)
			lines += max(added, removed)
			needed[securityLabel] = needed[securityLabel] || sensitive().MatchString(name)
		}
	}
	needed[callersLabel] = lines > largeChange
	return slices.DeleteFunc(all, func(label string) bool { return needed[label] }), nil
}

// dropReviewers takes the members with those labels out of a chain's groups.
// A member that is left alone needs no group.
func dropReviewers(chain *chains.Chain, labels []string) {
	for i := range chain.Entries {
		entry := &chain.Entries[i]
		group := entry.Group
		if group == nil {
			continue
		}
		group.Steps = slices.DeleteFunc(group.Steps, func(step chains.Step) bool { return slices.Contains(labels, step.Label) })
		if len(group.Steps) == 1 {
			only := group.Steps[0]
			entry.Group, entry.Step = nil, &chains.Step{Agent: only.Agent, Task: only.Task, Label: only.Label, OutputSchema: only.OutputSchema, Pos: only.Pos, As: group.As}
		}
	}
}

// remindFirstReviewer has one reviewer look at the open findings again. If all did, each would report them.
func remindFirstReviewer(request *plan.Request, reminder string) {
	for step := range request.Chain.Steps() {
		if reminder != "" && step.Agent == findings.Reviewer {
			step.Task, request.Inputs["open"] = step.Task+"{open}", reminder
			return
		}
	}
}
