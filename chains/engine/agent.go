package engine

import (
	"gitbaton/chains/plan"
	"gitbaton/chains/toolcall"

	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/runtime"
	"gitbaton/agents/source"
	"gitbaton/agents/tools"
	"gitbaton/agents/tools/mcpclient"
	"gitbaton/agents/tools/web"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// converse carries out an agent's step.
func (t *attempt) converse(ctx context.Context) error {
	if err := t.admitStep(); err != nil {
		return err
	}
	agent := t.budgeted()
	t.depth = t.depth.tightened(agent.MaxSubagentDepth)
	prompt, err := t.systemPrompt()
	if err != nil {
		return err
	}
	message, err := t.message()
	if err != nil {
		return err
	}
	if err := t.open(ctx, prompt); err != nil {
		return err
	}
	judge := &judge{attempt: t, data: t.data(), steer: t.hearing(), memory: prompt.Memory}
	offered, err := t.tools(ctx, judge)
	if err != nil {
		return err
	}
	answerTool := ""
	if judge.data != nil {
		answerTool = plan.StructuredTool
	}
	result, err := runtime.Run(ctx, runtime.Job{
		Agent: agent, System: prompt.System, Prompt: message, Models: t.role.Models, Registry: t.Models,
		Workspace: t.workspace, Tools: offered, Runtime: t.role.Runtime,
		Dir: path.Join(t.lease.Dir(), t.step.Cwd), ProjectDir: t.Settings.Project, Ready: t.ready,
		Transcript: t.Trail.Transcript(t.id()),
		Check:      judge.checkReply, AnswerTool: answerTool, Steer: judge.steer, Limit: t.limit, OnEvent: t.observe,
	})
	if result.Model != "" {
		t.work.Model = result.Model
	}
	if err != nil {
		t.work.Files[trail.OutputFile] = t.clean(cmp.Or(result.Answer, judge.answer))
		return err
	}
	t.finish(judge.answer, judge.output)
	return nil
}

// budgeted returns the step's agent. In a review, which someone is waiting for,
// it gets a short budget of each kind that it lacks.
func (t *attempt) budgeted() *agents.Agent {
	agent := *t.role.Agent
	if t.options.Review && agent.TurnBudget == nil {
		agent.TurnBudget = &agents.TurnBudget{MaxTurns: 20, GraceTurns: 2}
	}
	if t.options.Review && agent.ToolBudget == nil {
		agent.ToolBudget = &agents.ToolBudget{Soft: 60} // with calls refused, it could pass what it has not read
	}
	return &agent
}

// OverBudget reports whether a step failed because its agent ran out of turns
// or time, or repeated itself.
func OverBudget(step trail.Step) bool {
	return step.Status == trail.Failed && strings.HasPrefix(step.Error, runtime.ErrBudget.Error()+": ")
}

func (t *attempt) systemPrompt() (agents.Prompt, error) {
	input := agents.PromptInput{Cwd: t.step.Cwd}
	if file := t.role.Agent.MemoryFile(); file != "" {
		memory, err := t.Repo.ReadFile(t.files.start, file)
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return agents.Prompt{}, err
		}
		input.ProjectMemory = source.Decode(memory)
	}
	prompt, err := t.Engine.Agents.Prompt(t.role.Agent, input)
	for _, warning := range append(prompt.Warnings, t.role.Warnings...) {
		t.board.warn("%s", warning)
	}
	return prompt, err
}

// data returns what the chain needs of the step's answer, if it reads it as JSON.
func (t *attempt) data() *chains.Data {
	if t.flow == nil {
		return nil
	}
	return t.Trail.Chain.Data(t.step)
}

// tools returns what the agent is offered.
func (t *attempt) tools(ctx context.Context, judge *judge) ([]tools.Tool, error) {
	agent := t.role.Agent
	offered := t.workspace.Tools(agent.Tools)
	if refs := plan.MCPRefs(agent); len(refs) > 0 {
		servers, err := t.Planner.MCP()
		if err != nil {
			return nil, err
		}
		found, missing, err := mcpclient.Connect(ctx, t.workspace, servers, refs)
		if err != nil {
			return nil, err
		}
		for _, name := range missing {
			t.board.warn("nothing provides the tool %q; agents go without it", name)
		}
		offered = append(offered, found...)
	}
	if search := (web.Provider{SearXNG: t.Settings.Web.SearXNG}); agent.Has("web_search") && !agent.Unrestricted() && search.Name() == "" {
		t.board.warn("%s cannot search the web: set BRAVE_API_KEY, or searxng under [web] in your own baton.toml", agent.Name)
	}
	if agent.Has(plan.SupervisorTool) && !t.options.Review {
		offered = append(offered, t.supervisor())
	}
	if agent.Has(toolcall.Name) && t.depth.level < t.depth.limit {
		offered = append(offered, toolcall.Restricted(t.startable(), t.delegateAllowed))
	}
	if judge.data != nil {
		offered = append(offered, judge.structuredOutput())
	}
	return limitTools(agent, offered), nil
}

// observe turns the runtime's events into the run's.
func (t *attempt) observe(event runtime.Event) {
	switch event.Kind {
	case runtime.Requesting:
		t.activity.Model = event.Model
		t.doing("")
	case runtime.ToolStarted:
		t.files.captured = nil
		t.doing(t.clean(event.Text))
	case runtime.SpentUsage:
		t.activity.Usage = t.activity.Usage.Plus(event.Usage)
		t.board.post(Event{Kind: StepChanged, Step: t.activity})
	case runtime.Notice:
		t.notice(event.Text)
	}
}

func (t *attempt) doing(what string) {
	t.activity.Doing = what
	t.board.post(Event{Kind: StepChanged, Step: t.activity})
}

func (t *attempt) notice(text string) {
	t.board.post(Event{Kind: Notice, Step: t.activity, Text: t.clean(text)})
}
