package review

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/hooks/review/diff"
)

//go:embed chain_checks.sh
var checksScript string

const checksOutput = "baton-checks"

// addChecks puts a step first that runs so many commands, and gives their output to the
// agents that read the diff. It is evidence only: a command that fails blocks nothing.
func addChecks(chain *chains.Chain, count int) {
	evidence := "\n\n" + prompt("checks.md", "{outputs."+checksOutput+"}")
	for step := range chain.Steps() {
		switch {
		case !readsDiff(step):
		case strings.Contains(step.Task, "{task}"):
			step.Task = strings.Replace(step.Task, "{task}", "{task}"+evidence, 1)
		default:
			step.Task += evidence
		}
	}
	script := checksScript
	for n := range count {
		script += "check {" + checkVariable(n) + "}\n"
	}
	chain.Entries = slices.Insert(chain.Entries, 0, chains.Entry{Step: &chains.Step{Sh: script, Label: "Run the checks", As: checksOutput}})
}

func checkVariable(n int) string { return fmt.Sprintf("check_%d", n+1) }

// addCheckInputs gives a run what the step of addChecks reads.
func addCheckInputs(inputs map[string]string, commands []string, c diff.Change) {
	for n, command := range commands {
		inputs[checkVariable(n)], inputs["paths"] = command, strings.Join(c.Paths, "\n")
	}
}

// notRun matches what the script prints of a command that the shell could not start.
var notRun = source.Pattern(`(?m)^Exit status 12[67] of: (.*)$`)

// warnOfChecks tells the user of checks that gave the reviewers nothing.
func (g *Gate) warnOfChecks(run *trail.Run) error {
	steps := run.Steps()
	first := slices.IndexFunc(steps, func(step trail.Step) bool { return step.IsCommand() && step.Status == trail.Done })
	if len(g.policy.Checks) == 0 || first < 0 {
		return nil
	}
	output, err := run.StepText(steps[first], trail.OutputFile)
	for _, match := range notRun().FindAllStringSubmatch(output, -1) {
		g.host.Warn(fmt.Sprintf("the check `%s` could not be started in the sandbox; install it, or take it out of `checks`", match[1]))
	}
	return err
}
