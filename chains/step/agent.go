package step

import (
	"cmp"
	"context"
	"path"

	"gitbaton/agents"
	"gitbaton/agents/runtime"
	"gitbaton/agents/tools"
	"gitbaton/agents/tools/mcpclient"
	"gitbaton/agents/tools/web"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/toolcall"
	"gitbaton/chains/trail"
)

// runAgent carries out an agent's step.
func (t *attempt) runAgent(ctx context.Context) error {
	r, agent := t.runner, t.budgetedAgent()
	// No plan has shown these for a child or a resolver.
	for _, warning := range r.Agents.For(agent.Scope).Warnings(t.spec.Step.Agent) {
		r.Report.Warn("%v", warning)
	}
	if err := r.admit(t.id, agent); err != nil {
		return err
	}
	system, err := t.systemPrompt()
	if err != nil {
		return err
	}
	opening, err := t.opening(ctx, system.Instructions)
	if err != nil {
		return err
	}
	if err := t.workspace.open(ctx, agent, system); err != nil {
		return err
	}
	check := &answerCheck{attempt: t, files: t.files, agent: agent, data: t.data(), steer: t.laterMessages(), memory: system.Memory, told: map[string]bool{}}
	job := runtime.Job{
		Agent: agent, System: system.System, Prompt: opening.message, Models: t.resolved.Models, Registry: r.Models,
		Workspace: t.files.tools, Runtime: t.resolved.Runtime, Transcript: t.run.Transcript(t.id),
		Dir: path.Join(t.files.lease.Dir(), t.spec.Step.Cwd), ProjectDir: r.Settings.Project, Ready: t.files.ready,
		Check: check.reply, Steer: check.steer, Limit: r.Limit, OnEvent: t.observe,
		DecisionTool: plan.SupervisorTool, Changed: t.workspace.changedSoFar,
	}
	if job.Tools, err = t.tools(ctx); err != nil {
		return err
	}
	t.sharePrefix(&job)
	t.extend(&job)
	if check.data != nil {
		job.Tools, job.AnswerTool = append(job.Tools, check.structuredOutput()), plan.StructuredTool
	}
	job.Tools = limitTools(agent, job.Tools)
	if err := t.carryOn(opening); err != nil {
		return err
	}
	result, err := runtime.Run(ctx, job)
	t.work.Model = cmp.Or(result.Model, t.work.Model)
	if err != nil {
		t.work.Files[trail.OutputFile] = t.files.clean(cmp.Or(result.Answer, check.answer))
		return err
	}
	t.setOutput(check.answer, check.output)
	return nil
}

// budgetedAgent returns the step's agent, with the budgets that the run's options add.
func (t *attempt) budgetedAgent() *agents.Agent {
	agent := *t.resolved.Agent
	if t.runner.Options.ShortBudgets {
		agent.TurnBudget = cmp.Or(agent.TurnBudget, &agents.TurnBudget{MaxTurns: 20, GraceTurns: 2})
		// Only a soft one: an agent whose calls are refused could pass code that it has not read.
		agent.ToolBudget = cmp.Or(agent.ToolBudget, &agents.ToolBudget{Soft: 60})
	}
	return &agent
}

// data returns what the chain needs of the step's answer, if it reads it as JSON.
func (t *attempt) data() *chains.Data {
	if t.spec.Outputs == nil {
		return nil
	}
	return t.run.Chain.Data(t.spec.Step)
}

// tools returns what the agent is offered for its work.
func (t *attempt) tools(ctx context.Context) ([]tools.Tool, error) {
	r, agent := t.runner, t.resolved.Agent
	offered := t.files.tools.Tools(agent.Tools)
	if refs := plan.MCPRefs(agent); len(refs) > 0 {
		servers, err := r.Planner.MCP()
		if err != nil {
			return nil, err
		}
		found, missing, err := mcpclient.Connect(ctx, t.files.tools, servers, refs)
		if err != nil {
			return nil, err
		}
		for _, name := range missing {
			r.Report.Warn("%s", plan.LackWarning(name))
		}
		offered = append(offered, found...)
	}
	if search := (web.Provider{SearXNG: r.Settings.Web.SearXNG}); agent.Has("web_search") && !agent.Unrestricted() && search.Name() == "" {
		r.Report.Warn("%s cannot search the web: set BRAVE_API_KEY, or searxng under [web] in your own baton.toml", agent.Name)
	}
	if agent.Has(plan.SupervisorTool) && !r.Options.Unattended {
		offered = append(offered, t.supervisorTool())
	}
	if agent.Has(toolcall.Name) && t.spec.Depth.Level < t.spec.Depth.Limit {
		offered = append(offered, toolcall.Restricted(t.startable(), t.delegate))
	}
	return offered, nil
}

// observe turns the runtime's events into the run's.
func (t *attempt) observe(event runtime.Event) {
	switch w := t.workspace; event.Kind {
	case runtime.Requesting:
		t.idle.Reset(idleAfter)
		w.activity.Model = event.Model
		w.doing("")
	case runtime.Streaming:
		w.showLatest(event.Text)
	case runtime.ToolStarted:
		t.files.captured = nil
		w.doing(t.files.clean(event.Text))
	case runtime.SpentUsage:
		t.idle.Stop()
		w.activity.Usage = w.activity.Usage.Plus(event.Usage)
		t.runner.Report.Changed(w.activity)
	case runtime.Notice:
		w.notice(event.Text)
	}
}
