package hooks

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/chains"
	"gitbaton/chains/engine"
	"gitbaton/chains/trail"
)

// checker is the builtin that tests findings. It needs no more of a diff than they name.
const checker = "baton.review-checker"

const diffVariable = "{diff}"

// panel is the policy's chain, made to read a diff and to answer with findings.
type panel struct {
	chain *chains.Chain
	// models are all that its steps may use.
	models []models.Model
	// identity changes with whatever could change a verdict.
	identity string
	// taskLimit is the longest task that all of its models are sent whole.
	taskLimit int
	// hasAgents is false for a chain of commands.
	hasAgents bool
}

func (g *Gate) options() trail.Options {
	return trail.Options{
		Model: g.Amendment.Model, Thinking: g.Amendment.Thinking, MaxCost: g.Amendment.MaxCost,
		Keep: g.Keep, Context: g.Context, Review: true,
	}
}

func (g *Gate) convene() (*panel, error) {
	e := g.Engine
	chain, err := e.Chains().Get(g.Policy.Chain)
	if err != nil {
		return nil, err
	}
	answering, _ := trail.AnsweringSteps(chain.Entries)
	for _, step := range answering {
		step.OutputSchema = []byte(trail.FindingsSchema)
	}
	p := &panel{chain: chain, taskLimit: math.MaxInt32, hasAgents: len(answering) > 0}
	given := slices.ContainsFunc(slices.Collect(chain.Steps()), readsDiff)
	wording, err := promptFiles.ReadFile("prompts/task.md")
	if err != nil {
		return nil, err
	}
	facts := []string{string(wording), e.Settings.Worktree.Setup}
	for step := range chain.Steps() {
		if step.Sh != "" {
			continue
		}
		if !given {
			step.Task = prompt("diff.md", nil) + "\n\n" + step.Task
		}
		agent, err := e.Agents.Get(step.Agent)
		if err != nil {
			return nil, err
		}
		role, err := e.Cast(step, agent, g.options())
		if err != nil {
			return nil, err
		}
		system, err := e.Agents.Prompt(role.Agent, agents.PromptInput{Cwd: step.Cwd})
		if err != nil {
			return nil, err
		}
		// The project's folder differs between worktrees, and with each --policy-from.
		facts = append(facts, role.Agent.Hash(), strings.ReplaceAll(system.System, e.Settings.Project, ""))
		for _, choice := range role.Models {
			facts = append(facts, choice.String(), fmt.Sprint(choice.Thinking))
			p.models = append(p.models, choice.Model)
			p.taskLimit = min(p.taskLimit, engine.TaskLimit(choice.Model))
		}
	}
	p.identity = digest(append(facts, string(chain.JSON()))...)
	return p, nil
}

func readsDiff(step *chains.Step) bool { return strings.Contains(step.Task, diffVariable) }

// room returns how much of a diff fits in one step beside the task. A third of
// the limit is left for the outputs of earlier steps.
func (p *panel) room(task string) int {
	// Reviewers read a part of this size more closely than one that fills their context.
	const comfortable = 120 << 10
	room := comfortable
	for step := range p.chain.Steps() {
		if readsDiff(step) {
			room = min(room, (p.taskLimit*2/3-len(task)-len(step.Task))/strings.Count(step.Task, diffVariable))
		}
	}
	return room
}

// divided returns the chain with a copy, for each part, of each agent's step that reads the diff.
func (p *panel) divided(parts int) (*chains.Chain, error) {
	chain := p.chain.Clone()
	copies := map[string]string{}
	if err := multiply(chain.Entries, parts, copies); err != nil {
		return nil, err
	}
	for step := range chain.Steps() {
		for name, all := range copies {
			step.Task, step.Sh = strings.ReplaceAll(step.Task, name, all), strings.ReplaceAll(step.Sh, name, all)
		}
	}
	return chain, nil
}

// multiply notes in copies what stands for the output of each member that it
// repeats. That member's own name goes, so the engine's check refuses a
// condition that would otherwise test one part alone.
func multiply(entries []chains.Entry, parts int, copies map[string]string) error {
	for i := range entries {
		entry := &entries[i]
		switch step := entry.Step; {
		case entry.Loop != nil:
			if err := multiply(entry.Loop.Entries, parts, copies); err != nil {
				return err
			}
		case entry.FanOut != nil && readsDiff(&entry.FanOut.Step):
			return fmt.Errorf("the diff is too long for one request, and the fan-out at %s cannot be given it in parts; %s", entry.Pos, tooLargeRemedy)
		case step != nil && step.Agent == checker:
			step.Task = strings.ReplaceAll(step.Task, diffVariable, prompt("parts.md", "{chain_dir}/inputs/diff"))
		case step != nil && readsDiff(step):
			entry.Step, entry.Group = nil, &chains.Group{GroupOptions: chains.GroupOptions{As: step.As}}
			step.As = ""
			entry.Group.Steps = []chains.Step{*step}
		}
		if entry.Group == nil {
			continue
		}
		var members []chains.Step
		for n := 1; n <= parts; n++ {
			for _, member := range entry.Group.Steps {
				if readsDiff(&member) {
					members = append(members, forPart(member, n, parts, copies))
				} else if n == 1 {
					members = append(members, member)
				}
			}
		}
		entry.Group.Steps = members
	}
	return nil
}

func forPart(step chains.Step, n, of int, copies map[string]string) chains.Step {
	step.Task = strings.ReplaceAll(step.Task, diffVariable, prompt("part.md", struct{ N, Of int }{n, of})+"\n{"+partVariable(n)+"}")
	step.Label = strings.TrimSpace(fmt.Sprintf("%s (part %d of %d)", step.Label, n, of))
	if name := step.As; name != "" {
		step.As = fmt.Sprintf("%s-part-%d", name, n)
		copies["{outputs."+name+"}"] += "{outputs." + step.As + "}"
	}
	return step
}
