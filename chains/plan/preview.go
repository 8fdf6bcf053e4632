package plan

import (
	"cmp"
	"strings"

	"gitbaton/chains"
	"gitbaton/chains/trail"
)

// Preview is a plan as --dry-run prints it.
type Preview struct {
	Name     string        `json:"name"`
	Task     string        `json:"task"`
	Base     string        `json:"base"`
	Branch   string        `json:"branch,omitempty"`
	Parent   *trail.Parent `json:"parent,omitempty"`
	Steps    []PreviewStep `json:"steps"`
	Warnings []string      `json:"warnings,omitempty"`
}

// PreviewStep is a step as declared: a loop's in its first round, and a
// fan-out's for its first item.
type PreviewStep struct {
	ID       chains.StepID `json:"id"`
	Agent    string        `json:"agent"`
	Model    string        `json:"model,omitempty"`
	Thinking string        `json:"thinking,omitempty"`
	Runtime  string        `json:"runtime,omitempty"`
	Tools    []string      `json:"tools,omitempty"`
	Reads    []string      `json:"reads,omitempty"`
	Output   string        `json:"output,omitempty"`
	Task     string        `json:"task"`
	Approve  bool          `json:"approve,omitempty"`
	// Items counts those of a fan-out whose list is known, and Paths lists them if they are paths.
	Items int      `json:"items,omitempty"`
	Paths []string `json:"paths,omitempty"`

	// Step is its place in the plan's chain, for changing it.
	Step *chains.Step `json:"-"`
}

// Preview says what the plan would do.
func (p *Plan) Preview() Preview {
	preview := Preview{Name: p.Name(), Task: p.Task, Base: p.Base.Hash.String(), Branch: p.Target, Warnings: p.Warnings}
	if p.Line != nil {
		preview.Parent = &p.Line.Parent
	}
	for _, slot := range p.Chain.Slots() {
		if p.inheritsStep(slot.ID) || p.keepsMember(slot) {
			continue
		}
		task := chains.Expand(cmp.Or(slot.Step.Sh, slot.Step.Task), func(name string) (string, bool) {
			if strings.HasPrefix(name, followUpInput) {
				return p.Inputs[name], true
			}
			return p.Task, name == "task"
		})
		if slot.Step.Sh == RunVerify {
			task = p.Inputs["verify"]
		}
		step := PreviewStep{ID: slot.ID, Agent: slot.Step.Name(), Task: task, Approve: slot.Step.Approve, Step: slot.Step}
		if resolved, ok := p.Resolved[slot.Step]; ok {
			step.Model, step.Thinking, step.Runtime = resolved.Models[0].String(), string(resolved.Models[0].Thinking), resolved.Runtime.Name()
			step.Tools, step.Reads, step.Output = resolved.Agent.Tools, resolved.Agent.DefaultReads, resolved.Agent.Output
		}
		for _, f := range p.Chain.FanOuts() {
			if &f.Step == slot.Step {
				step.Items, step.Paths = len(f.List), f.PathList()
			}
		}
		preview.Steps = append(preview.Steps, step)
	}
	return preview
}
