// Package findings reads what a review found out of its run, and how that
// review ended. The gate and the reports both use it, so they always agree.
package findings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Finding is a fault that a review reported.
type Finding struct {
	Severity string `json:"severity"`
	Path     string `json:"path"`
	// Line is 0 if the finding is about the whole file.
	Line int `json:"line"`
	// EndLine is the last line, if the finding is about several.
	EndLine int `json:"endLine,omitempty"`
	// Quote is the code at fault. Once the finding is located, it is those lines whole.
	Quote string `json:"quote,omitempty"`
	// Removed means that the change removes that code: the lines are those of the base.
	Removed  bool   `json:"removed,omitempty"`
	Category string `json:"category,omitempty"`
	Title    string `json:"title"`
	Detail   string `json:"detail"`
	// Patch is code that could replace the quoted lines.
	Patch string `json:"patch,omitempty"`
	// Distinct is the reviewer's word that this is another fault than the one dismissed on the same code.
	Distinct bool `json:"distinct,omitempty"`
	// Proof is what came of trying to show the fault with Test.
	Proof Proof `json:"proof,omitempty"`
	Test  Test  `json:"test,omitzero"`
}

// Proof says whether a test has shown a fault. It is empty if none was asked for.
type Proof string

// The outcomes of trying to prove a finding.
const (
	Proved    Proof = "proved"
	Disproved Proof = "disproved"
	Undecided Proof = "undecided"
)

// longestTest bounds what a finding holds of its test.
const longestTest = 32 << 10

// Test is a file that was written to show a fault, and the command that runs it.
type Test struct {
	Path    string `json:"path"`
	Command string `json:"command"`
	Text    string `json:"text,omitempty"`
}

// Dropped is a finding that did not hold. It never blocks.
type Dropped struct {
	Finding
	Reason string `json:"reason"`
}

// SeverityRank orders severities, from low to critical. Any other word is below them.
func SeverityRank(severity string) int {
	return slices.Index([]string{"low", "medium", "high", "critical"}, strings.ToLower(severity))
}

// Place returns the finding's file and line, as far as it has them.
func (f Finding) Place() string {
	if f.Line > 0 && f.Path != "" {
		return f.Path + ":" + strconv.Itoa(f.Line)
	}
	return f.Path
}

// Read returns the findings of [ReadAnswer].
func Read(run *trail.Run) ([]Finding, error) {
	answer, err := ReadAnswer(run)
	return answer.Findings, err
}

// ReadAnswer returns, worst first, what a run's [AnsweringSteps] found, and what
// the commands of its chain's last entry printed. The findings are nil if none of
// them gave a list. If an answer cannot be read, the error comes with the others.
func ReadAnswer(run *trail.Run) (all Answer, unreadable error) {
	for _, step := range stepsToRead(run) {
		output, err := run.StepText(step, trail.OutputFile)
		if err != nil {
			return Answer{}, err
		}
		answer, err := readStep(run, step, output)
		switch {
		case err == nil:
			all.add(answer)
		case !step.IsCommand():
			unreadable = fmt.Errorf("%s: %w", step.ID, err)
		case strings.Contains(output, `"findings"`): // a command may print findings, and need not
			unreadable = fmt.Errorf("%s printed findings that cannot be read: %w", step.ID, err)
		}
	}
	slices.SortStableFunc(all.Findings, func(a, b Finding) int { return cmp.Compare(SeverityRank(b.Severity), SeverityRank(a.Severity)) })
	return all, unreadable
}

// add takes in another answer. An empty list of findings stays apart from none.
func (a *Answer) add(other Answer) {
	if a.Findings == nil {
		a.Findings = other.Findings
	} else {
		a.Findings = append(a.Findings, other.Findings...)
	}
	a.Dropped = append(a.Dropped, other.Dropped...)
}

// readStep returns a step's answer. Of one that stopped during a correction, that is what it had said.
func readStep(run *trail.Run, step trail.Step, output string) (Answer, error) {
	if step.Status != trail.Done {
		pending, err := Pending(run, step.ID)
		return Answer{Findings: pending}, err
	}
	answer, err := parse(run, step, output)
	if err != nil || !Checks(step.Agent) {
		return answer, err
	}
	given, err := reviewed(run)
	if err != nil {
		return answer, err
	}
	for i := range answer.Findings {
		if test := &answer.Findings[i].Test; test.Path != "" {
			text, err := run.Repo.ReadFile(step.Commit.Tree, CleanPath(test.Path))
			if err != nil && !errors.Is(err, gitops.ErrNotFound) {
				return answer, fmt.Errorf("read the test %s: %w", test.Path, err)
			}
			test.Text = strings.ToValidUTF8(string(text[:min(len(text), longestTest)]), "")
		}
	}
	return answer.check(given), nil
}

// reviewed returns all that the gate's own reviewers found, before any check.
func reviewed(run *trail.Run) (all []Finding, err error) {
	for _, step := range run.Steps() {
		if step.Agent != Reviewer || step.Status != trail.Done {
			continue
		}
		output, err := run.StepText(step, trail.OutputFile)
		if err != nil {
			return nil, err
		}
		answer, _ := parse(run, step, output) // a chain may have it answer in prose
		all = append(all, answer.Findings...)
	}
	return all, nil
}

func parse(run *trail.Run, step trail.Step, output string) (Answer, error) {
	// A review is held to the schema. Any other run may give findings in a looser form.
	var data chains.Data
	if run.Options.Review {
		data.Schema = SchemaFor(step.Agent)
	}
	value, err := data.Parse(output)
	if err != nil {
		return Answer{}, err
	}
	return Decode(step.Agent, string(value))
}

// AnsweringSteps returns the steps that give a chain's findings: the agents'
// steps of the last entry that has any. The path numbers that entry, after the
// loops that it is in.
func AnsweringSteps(entries []chains.Entry) (steps []*chains.Step, path []int) {
	for i, entry := range slices.Backward(entries) {
		if entry.Loop != nil {
			steps, path = AnsweringSteps(entry.Loop.Entries)
		} else {
			steps = slices.Collect((&chains.Chain{Entries: entries[i : i+1]}).Steps())
			steps = slices.DeleteFunc(steps, func(step *chains.Step) bool { return step.Sh != "" })
		}
		if len(steps) > 0 {
			return steps, slices.Insert(path, 0, i+1)
		}
	}
	return nil, nil
}

// stepsToRead returns the steps that hold the findings.
func stepsToRead(run *trail.Run) []trail.Step {
	_, answering := AnsweringSteps(run.Chain.Entries)
	var agents, unfinished, commands []trail.Step
	var round chains.Position
	for _, step := range run.Steps() {
		position := step.ID.Position()
		if step.Agent == "" || position.Has(chains.Child) || position.Has(chains.Merging) {
			continue
		}
		if step.IsCommand() {
			if step.Status == trail.Done && position.Parts()[0].Number == len(run.Chain.Entries) {
				commands = append(commands, step)
			}
			continue
		}
		for _, entry := range []chains.Position{position, position.Parent()} {
			if !slices.Equal(pathOf(entry), answering) {
				continue
			}
			if entry != round && step.Status == trail.Done { // a loop's later round replaces the one before
				round, agents = entry, nil
			}
			if step.Status == trail.Done {
				agents = append(agents, step)
			} else {
				unfinished = append(unfinished, step)
			}
			break
		}
	}
	return slices.Concat(agents, unfinished, commands)
}

// pathOf returns a position's numbers without those of its rounds.
func pathOf(position chains.Position) (path []int) {
	for _, part := range position.Parts() {
		if part.Kind != chains.Round {
			path = append(path, part.Number)
		}
	}
	return path
}
