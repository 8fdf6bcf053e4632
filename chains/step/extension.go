package step

import (
	"context"
	"time"

	"gitbaton/agents"
	"gitbaton/agents/runtime"
	"gitbaton/agents/tools"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// An Extension adds to the agents' steps of a run what only the run's caller knows of.
type Extension interface {
	// Tools returns what the agent is offered besides its own.
	Tools(View) []tools.Tool
	// SharedPrefix returns the start of a first message that other steps are sent too, or "".
	SharedPrefix(message string) string
	// Check is given an output that is well formed. It returns the output
	// to keep, or else feedback that goes back to the agent.
	Check(ctx context.Context, at View, output string) (kept, feedback string, err error)
}

// View is what an [Extension] sees of a step that is under way.
type View struct {
	Run   *trail.Run
	ID    chains.StepID
	Step  *chains.Step
	Agent *agents.Agent
	// Workspace is that of its tools.
	Workspace *tools.Workspace
	// Beside is what else the agent gave with the output that is being checked.
	Beside []string
	// SendBack returns the feedback on an output that cannot be used, or an error after too many. Only Check has it.
	SendBack func(error) (string, error)

	attempt *attempt
}

func (t *attempt) view() View {
	return View{Run: t.run, ID: t.id, Step: t.spec.Step, Agent: t.resolved.Agent, Workspace: t.files.tools, attempt: t}
}

// Mask hides the secrets in a text.
func (v View) Mask(text string) string { return v.attempt.files.clean(text) }

// Changes returns what the step has changed so far.
func (v View) Changes(ctx context.Context) ([]gitops.Change, error) {
	captured, err := v.attempt.files.capture(ctx)
	if err != nil {
		return nil, err
	}
	return v.Run.Repo.Changes(v.attempt.files.given, captured.Tree)
}

// Shell runs a command in the step's sandbox.
func (v View) Shell(ctx context.Context, command string, timeout time.Duration) (tools.Outcome, error) {
	v.attempt.workspace.doing("$ " + trail.Title(v.Mask(command)))
	v.attempt.files.captured = nil
	return v.Workspace.Shell(ctx, command, timeout)
}

// extend gives a job the tools and the shared prefix of the run's Extension, if it has one.
func (t *attempt) extend(job *runtime.Job) {
	if extension := t.runner.Extension; extension != nil {
		job.Tools, job.SharedPrefix = append(job.Tools, extension.Tools(t.view())...), extension.SharedPrefix(job.Prompt)
	}
}

// extended has the run's Extension check the output.
func (c *answerCheck) extended(ctx context.Context) (string, error) {
	extension := c.attempt.runner.Extension
	if extension == nil {
		return "", nil
	}
	at := c.attempt.view()
	at.Beside, at.SendBack = c.beside, c.sendBack
	kept, feedback, err := extension.Check(ctx, at, c.output)
	if feedback == "" && err == nil {
		c.output = kept
	}
	return feedback, err
}
