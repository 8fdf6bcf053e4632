// Package findings reads what a review found out of its run, and how that
// review ended. The gate and the reports both use it, so they always agree.
package findings

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Schema is the form in which a review's steps give their findings.
//
//go:embed schema.json
var Schema string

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

// Read returns, worst first, what a run's finished [AnsweringSteps] found, and
// what the commands of its chain's last entry printed. It is nil if none of
// them gave a list. If an answer cannot be read, the error comes with the
// findings of the others.
func Read(run *trail.Run) (all []Finding, unreadable error) {
	// A review is held to the schema. Any other run may give findings in a looser form.
	var data chains.Data
	if run.Options.Review {
		data.Schema = []byte(Schema)
	}
	for _, step := range stepsToRead(run) {
		output, err := run.StepText(step, trail.OutputFile)
		if err != nil {
			return nil, err
		}
		found, err := parse(&data, output)
		switch {
		case err == nil && all == nil:
			all = found
		case err == nil:
			all = append(all, found...)
		case !step.IsCommand():
			unreadable = fmt.Errorf("%s: %w", step.ID, err)
		case strings.Contains(output, `"findings"`): // a command may print findings, and need not
			unreadable = fmt.Errorf("%s printed findings that cannot be read: %w", step.ID, err)
		}
	}
	slices.SortStableFunc(all, func(a, b Finding) int { return cmp.Compare(SeverityRank(b.Severity), SeverityRank(a.Severity)) })
	return all, unreadable
}

func parse(data *chains.Data, output string) ([]Finding, error) {
	value, err := data.Parse(output)
	if err != nil {
		return nil, err
	}
	// Unlike encoding/json, this cannot take "Findings" for the key that the schema checked.
	list := gjson.GetBytes(value, "findings")
	if !list.IsArray() {
		return nil, errors.New("the answer has no list of findings")
	}
	found := []Finding{}
	for _, f := range list.Array() {
		if !f.IsObject() {
			return nil, errors.New("a finding is not an object")
		}
		found = append(found, Finding{
			Severity: f.Get("severity").Str, Path: f.Get("path").Str, Line: int(f.Get("line").Int()),
			Title: f.Get("title").Str, Detail: f.Get("detail").Str,
		})
	}
	return found, nil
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

// stepsToRead returns the finished steps whose output holds the findings.
func stepsToRead(run *trail.Run) []trail.Step {
	_, answering := AnsweringSteps(run.Chain.Entries)
	var agents, commands []trail.Step
	var round chains.Position
	for _, step := range run.Steps() {
		position := step.ID.Position()
		if step.Status != trail.Done || step.Agent == "" || position.Has(chains.Child) || position.Has(chains.Merging) {
			continue
		}
		if step.IsCommand() {
			if position.Parts()[0].Number == len(run.Chain.Entries) {
				commands = append(commands, step)
			}
			continue
		}
		for _, entry := range []chains.Position{position, position.Parent()} {
			if !slices.Equal(pathOf(entry), answering) {
				continue
			}
			if entry != round { // a loop's later round replaces the one before
				round, agents = entry, nil
			}
			agents = append(agents, step)
			break
		}
	}
	return append(agents, commands...)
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

// VerdictLine returns the line of a commit's note that records a review's verdict.
func VerdictLine(verdict, chain, failOn string, run trail.ID, models []string) string {
	used := cmp.Or(strings.Join(models, " "), "none")
	return fmt.Sprintf("Review %s: chain %s, fail_on %s, run %s, models %s", verdict, chain, failOn, run, used)
}

// ReviewStatus says how a complete review ended. That depends on fail_on and
// the dismissals, which the run does not hold, so the gate's note decides.
func ReviewStatus(repo *gitops.Repo, run *trail.Run) (status trail.Status, reason string, err error) {
	note, err := repo.Note(trail.NotesRef, gitops.ParseHash(run.Base))
	if err != nil {
		return "", "", fmt.Errorf("read the verdict of run %s: %w", run.ID, err)
	}
	for _, line := range slices.Backward(strings.Split(note, "\n")) {
		if strings.HasPrefix(line, "Review ") && strings.Contains(line, ", run "+string(run.ID)+",") {
			if strings.HasPrefix(line, "Review "+string(trail.Blocked)) {
				return trail.Blocked, "", nil
			}
			return trail.Done, "", nil
		}
	}
	// With no note, as when the run was resumed by hand, the default fail_on serves.
	found, unreadable := Read(run)
	switch {
	case unreadable != nil:
		return trail.Failed, unreadable.Error(), nil //nolint:nilerr // it is the run that failed
	case len(found) > 0 && SeverityRank(found[0].Severity) >= SeverityRank("high"):
		return trail.Blocked, "", nil
	}
	return trail.Done, "", nil
}
