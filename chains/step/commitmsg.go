package step

import (
	"fmt"
	"strings"

	"gitbaton/chains/commitmsg"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// isAskedForMessage reports whether the step is one that is meant to change code
// and answers in prose. Any other that changes code gets a message without being asked.
func (t *attempt) isAskedForMessage() bool {
	agent := t.resolved.Agent
	// An agent that has only a shell, or writes a handoff, is there to find things out.
	writer := agent.Edits() && (agent.Has("edit") || agent.Has("write")) && agent.Output == "" && !strings.Contains(strings.ToLower(agent.Name), "review")
	return (writer || agent.Guarded()) && !agent.Private() && t.data() == nil && !t.runner.Options.Disposable
}

// commitAdvice returns what the agent is told about its commit message, if anything.
func (t *attempt) commitAdvice() string {
	if !t.isAskedForMessage() {
		return ""
	}
	style := commitmsg.StyleOf(t.run)
	if !t.spec.Advance { // it cannot speak for the steps beside it
		return style.Advice(nil)
	}
	earlier, err := commitmsg.Earlier(t.run, style)
	if err != nil {
		t.runner.Report.Warn("%s is not told of the commits before it: %v", t.id, err)
	}
	return style.Advice(earlier)
}

// takeCommitMessage returns an answer without its commit message, which is kept for the commit.
func (t *attempt) takeCommitMessage(answer string) string {
	if t.data() != nil || !t.resolved.Agent.Edits() {
		return answer
	}
	return t.said.Take(answer)
}

// describe gives the work of an agent that finished and changed code its message.
func (t *attempt) describe(work *trail.Work, tree gitops.Hash) error {
	if t.spec.Step.Sh != "" || t.spec.Conflict != nil || !work.Finished() {
		return nil
	}
	paths, err := commitmsg.CodeChanged(t.run.Repo, work.Before, tree)
	if err != nil {
		return fmt.Errorf("list its changes: %w", err)
	}
	if len(paths) == 0 {
		return nil
	}
	change := commitmsg.Change{
		Said:  commitmsg.Said{Commit: t.files.clean(t.said.Commit), Overall: t.files.clean(t.said.Overall)},
		Title: commitmsg.TitleOf(t.run, t.id, work.Title), Task: commitmsg.TaskOf(t.run), Paths: paths,
	}
	if t.isAskedForMessage() { // what others answer is not about their change
		change.Answer = work.Files[trail.OutputFile]
	}
	style := commitmsg.StyleOf(t.run)
	work.Description = style.Message(change).String()
	if t.spec.Advance {
		work.Files[commitmsg.OverallFile] = style.Overall(change).String()
	}
	return nil
}
