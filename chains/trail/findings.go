package trail

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/chains"
)

// FindingsSchema is the form in which a review's steps give their findings.
//
//go:embed findings.schema.json
var FindingsSchema string

// Finding is a fault that a review reported.
type Finding struct {
	Severity string `json:"severity"`
	Path     string `json:"path"`
	// Line is 0 if the finding is about the whole file.
	Line   int    `json:"line"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

// Gravity orders severities, from low to critical. Any other word is below them.
func Gravity(severity string) int {
	return slices.Index([]string{"low", "medium", "high", "critical"}, strings.ToLower(severity))
}

// Place returns the finding's file and line, as far as it has them.
func (f Finding) Place() string {
	if f.Line > 0 && f.Path != "" {
		return f.Path + ":" + strconv.Itoa(f.Line)
	}
	return f.Path
}

// IsCommand reports whether the step is an sh step.
func (s Step) IsCommand() bool { return s.Agent == "sh" }

// AnsweringSteps returns the agents' steps of the last entry that has any, which
// give a chain's findings, and a regular expression for that entry's position.
func AnsweringSteps(entries []chains.Entry) (steps []*chains.Step, position string) {
	for i, entry := range slices.Backward(entries) {
		position = strconv.Itoa(i + 1)
		if entry.Loop != nil {
			if inLoop, inner := AnsweringSteps(entry.Loop.Entries); len(inLoop) > 0 {
				return inLoop, position + `\.r\d+\.` + inner
			}
			continue
		}
		for step := range (&chains.Chain{Entries: entries[i : i+1]}).Steps() {
			if step.Sh == "" {
				steps = append(steps, step)
			}
		}
		if len(steps) > 0 {
			return steps, position
		}
	}
	return nil, ""
}

// Findings returns, worst first, what the answering steps that have finished
// found, and what the commands of the chain's last entry printed. It is nil if
// none of them gave a list. If an answer cannot be read, the error comes with
// the findings of the others.
func (r *Run) Findings() (findings []Finding, unreadable error) {
	for _, step := range r.findingSteps() {
		output, err := r.StepText(step, OutputFile)
		if err != nil {
			return nil, err
		}
		found, err := r.parseFindings(output)
		switch {
		case err == nil && findings == nil:
			findings = found
		case err == nil:
			findings = append(findings, found...)
		case !step.IsCommand():
			unreadable = fmt.Errorf("%s: %w", step.ID, err)
		case strings.Contains(output, `"findings"`): // a command may print findings, and need not
			unreadable = fmt.Errorf("%s printed findings that cannot be read: %w", step.ID, err)
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return cmp.Compare(Gravity(b.Severity), Gravity(a.Severity)) })
	return findings, unreadable
}

// findingSteps returns the finished steps whose output holds the findings.
func (r *Run) findingSteps() []Step {
	_, position := AnsweringSteps(r.Chain.Entries)
	answering := regexp.MustCompile(`^(` + position + `)(\.\d+)?$`)
	var agents, commands []Step
	round, lastEntry := "", len(r.Chain.Entries)
	for _, step := range r.Steps() {
		if step.Status != Done || step.Agent == "" || step.auxiliary() {
			continue
		}
		entry := step.ID.Position().Parts()[0].Number
		match := answering.FindStringSubmatch(string(step.ID.Position()))
		switch {
		case step.IsCommand():
			if entry == lastEntry {
				commands = append(commands, step)
			}
		case match != nil && match[1] == round:
			agents = append(agents, step)
		case match != nil: // a loop's later round replaces the one before
			round, agents = match[1], []Step{step}
		}
	}
	return append(agents, commands...)
}

// parseFindings holds a review to the schema. Any other run may give findings in a looser form.
func (r *Run) parseFindings(output string) ([]Finding, error) {
	var data chains.Data
	if r.Options.Review {
		data.Schema = []byte(FindingsSchema)
	}
	value, err := data.Parse(output)
	if err != nil {
		return nil, err
	}
	// Unlike encoding/json, this cannot take "Findings" for the key that the schema checked.
	list := gjson.GetBytes(value, "findings")
	if !list.IsArray() {
		return nil, errors.New("the answer has no list of findings")
	}
	findings := []Finding{}
	for _, f := range list.Array() {
		if !f.IsObject() {
			return nil, errors.New("a finding is not an object")
		}
		findings = append(findings, Finding{
			Severity: f.Get("severity").Str, Path: f.Get("path").Str, Line: int(f.Get("line").Int()),
			Title: f.Get("title").Str, Detail: f.Get("detail").Str,
		})
	}
	return findings, nil
}
