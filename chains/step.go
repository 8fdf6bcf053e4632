package chains

import (
	"cmp"
	"encoding/json"

	"gitbaton/agents"
	"gitbaton/agents/source"
)

// shName stands in an agent's place for a step that runs a command.
const shName = "sh"

// Step is one agent with its task, or one command. For an option held by a
// pointer, nil inherits from the agent and the empty value switches it off.
type Step struct {
	Agent string
	Task  string
	// Sh is the command of a step that has no agent.
	Sh string

	As, Label, Phase, Cwd string
	Model, Thinking       string
	Output                *string
	OutputMode            OutputMode
	Reads, Skills         *[]string
	Progress              *bool
	ToolBudget            *agents.ToolBudget
	OutputSchema          json.RawMessage
	// SchemaFile names the schema until Check moves it into OutputSchema.
	SchemaFile string
	Verify     []string
	Retries    *int
	// Approve pauses the run after the step, for the user to read its work.
	Approve bool
	// Repair is the agent that mends the work when this step finds it not ready.
	// MaxRepairs bounds how often, and is 0 unless the chain sets it.
	Repair     string
	MaxRepairs int
	// Count is the number of copies of a group's member; 0 is one.
	Count int
	Pos   source.Pos

	groupAs string // the name of its group's output, by which Data finds the conditions on it
	pick    Pick   // until parsing ends and its group takes it
}

// OutputMode says how later steps are given a step's output.
type OutputMode string

// Inline, the default, gives the text; FileOnly gives a pointer to the file.
const (
	Inline   OutputMode = ""
	FileOnly OutputMode = "file-only"
)

// Name returns the agent's name, or "sh".
func (s *Step) Name() string { return cmp.Or(s.Agent, shName) }

// Tries returns how often a failed verify command goes back to the agent.
func (s *Step) Tries() int { return *cmp.Or(s.Retries, new(2)) }

// Apply returns a copy of the agent with the step's options in place of its own.
func (s *Step) Apply(agent *agents.Agent) *agents.Agent {
	a := *agent
	a.Model = cmp.Or(s.Model, a.Model)
	a.Thinking = cmp.Or(s.Thinking, a.Thinking)
	if s.Output != nil {
		// A scout whose handoff is switched off is still there to report, not to edit.
		a.Output, a.CompletionGuard = *s.Output, a.CompletionGuard && agent.Output == ""
	}
	a.DefaultReads = *cmp.Or(s.Reads, &a.DefaultReads)
	a.Skills = *cmp.Or(s.Skills, &a.Skills)
	a.DefaultProgress = *cmp.Or(s.Progress, &a.DefaultProgress)
	if s.ToolBudget != nil {
		a.ToolBudget = s.ToolBudget
		if s.ToolBudget.Soft == 0 && s.ToolBudget.Hard == 0 {
			a.ToolBudget = nil
		}
	}
	a.GrantSkillReading()
	return &a
}

// commands returns the step's shell templates.
func (s *Step) commands() []string {
	if s.Sh == "" {
		return s.Verify
	}
	return append([]string{s.Sh}, s.Verify...)
}

// variables returns the names that the step's templates place.
func (s *Step) variables() []string {
	names := Variables(s.Task + "\n" + s.Label)
	for _, command := range s.commands() {
		for _, p := range shellPlaceholders(command) {
			names = append(names, p.name)
		}
	}
	return names
}

// setWork gives the step its agent and task, or its command.
func (s *Step) setWork(name, text string) {
	if name == shName {
		s.Sh = text
	} else {
		s.Agent, s.Task = name, text
	}
}
