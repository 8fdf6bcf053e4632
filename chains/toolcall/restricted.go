package toolcall

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents/tools"
	"gitbaton/chains"
)

//go:embed restricted.md
var restrictedDescription string

// mostChildren bounds one call, whose members all start at once.
const mostChildren = 20

// Restricted returns the tool for an agent inside a run: the shapes agent and
// tasks of the whole one. It can create, edit and manage nothing. delegate runs
// the children, and returns their output.
func Restricted(agents []string, delegate func(context.Context, []chains.Step) (string, error)) tools.Tool {
	subset := gjson.Get(Schema, "{type,\"properties\":properties.{agent,task,tasks}}|@ugly").Raw
	tool := tools.New(Name, strings.TrimSpace(restrictedDescription)+" "+strings.Join(agents, ", "), subset,
		func(ctx context.Context, a Arguments) (string, error) {
			steps, err := a.children()
			if err != nil {
				return "", err
			}
			return delegate(ctx, steps)
		})
	tool.Repeatable = true
	return tool
}

// children returns the steps that a nested agent asks for. It chooses who does
// what; models, budgets and commands stay as the user defined them.
func (a *Arguments) children() (steps []chains.Step, err error) {
	refusal := fmt.Errorf("here the tool only runs existing agents, at most %d at once, and waits for them: give {agent, task} or {tasks}", mostChildren)
	if shape, _ := a.shape(); shape != "agent" && shape != "tasks" || a.Action != "" || a.Clarifying() {
		return nil, refusal
	}
	chain, err := a.inline()
	if err != nil {
		return nil, err
	}
	if entry := chain.Entries[0]; entry.Group != nil {
		steps = entry.Group.Members()
	} else {
		steps = []chains.Step{*entry.Step}
	}
	for i, step := range steps {
		if step.Task == "" || step.Task == "{task}" {
			step.Task = a.Task
		}
		switch {
		case step.Agent == "" || i == mostChildren:
			return nil, refusal
		case strings.TrimSpace(step.Task) == "":
			return nil, errors.New("each task needs both agent and task")
		}
		steps[i] = chains.Step{Agent: step.Agent, Task: step.Task}
	}
	return steps, a.onlyWork()
}

// onlyWork refuses any argument but who does what, since it would have no effect.
func (a *Arguments) onlyWork() error {
	const advice = "here the tool takes only agent, task and tasks, each task with agent and task"
	for _, key := range a.Given {
		if !slices.Contains(append(ignored(), "agent", "task", "tasks", "clarify"), key) {
			return fmt.Errorf("there is no argument %q; %s", key, advice)
		}
	}
	for _, task := range a.Tasks {
		for key, value := range gjson.ParseBytes(task).ForEach {
			if !slices.Contains([]string{"agent", "task", "count"}, key.Str) && !isBlank(json.RawMessage(value.Raw)) {
				return fmt.Errorf("there is no argument %q; %s", key.Str, advice)
			}
		}
	}
	return nil
}
