package chains

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"strings"

	"gitbaton/agents/source"
)

// eachTask is what an item's agent is asked. The user's own task is not placed
// in it, so that it stands first in the message, where all items share it.
//
//go:embed prompts/each.md
var eachTask string

// Each is a task to be done for each of some paths, as `git baton each` and the subagent tool take it.
type Each struct {
	Globs []string `json:"paths"`
	// By is a Unit, and OnFailure "skip" or "stop". Each is by default the first.
	By        string `json:"by"`
	OnFailure string `json:"onFailure"`
	// Agent, by default the worker, may have options in brackets.
	Agent       string `json:"agent"`
	Sample      int    `json:"sample"`
	Concurrency int    `json:"concurrency"`
}

// Expression returns the chain, whose one entry is a fan-out, with its task.
func (e Each) Expression(task string) (*Expression, error) {
	by, policy := Unit(cmp.Or(e.By, string(ByFile))), cmp.Or(e.OnFailure, string(SkipMember))
	switch {
	case len(e.Globs) == 0:
		return nil, errors.New("give the paths as a glob, such as '*.go'")
	case by != ByFile && by != ByFolder:
		return nil, fmt.Errorf("by must be file or folder, not %q%s", by, source.Hint(e.By, []string{string(ByFile), string(ByFolder)}))
	case policy != string(SkipMember) && policy != StopWord:
		return nil, fmt.Errorf("on a failure, each can skip the item or stop the run; %q is neither skip nor stop", policy)
	case e.Sample < 0 || e.Sample > MaxItems:
		return nil, fmt.Errorf("the sample must have from 1 to %d items", MaxItems)
	case e.Concurrency < 0 || e.Concurrency > MaxConcurrency:
		return nil, fmt.Errorf("concurrency must be from 1 to %d", MaxConcurrency)
	}
	x, err := ParseExpression(FormRun, cmp.Or(e.Agent, "worker"))
	if err != nil {
		return nil, err
	}
	step := x.Chain.Entries[0].Step
	if step == nil || step.Agent == "" || x.Task != "" {
		return nil, fmt.Errorf("%q is not one agent, such as worker or 'worker[thinking=low]'", e.Agent)
	}
	step.Task, step.Label, step.Pos = strings.TrimSpace(eachTask), cmp.Or(step.Label, "{"+PathVariable+"}"), source.Pos{}
	step.Progress = cmp.Or(step.Progress, new(false))
	f := &FanOut{Paths: &Paths{Globs: e.Globs, By: by}, Item: PathVariable, Sample: e.Sample, Step: *step}
	f.Concurrency = e.Concurrency
	if policy == string(SkipMember) {
		f.OnFailure = SkipMember
	}
	x.Chain, x.Task = &Chain{Name: "each", Entries: []Entry{{FanOut: f}}}, strings.TrimSpace(task)
	return x, nil
}
