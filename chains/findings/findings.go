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
	Line   int    `json:"line"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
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
