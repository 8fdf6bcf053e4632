package step

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// message is what prompts/message.md makes the first user message of.
type message struct {
	Task                            string
	Files                           []loadedFile
	Previous, Conversation, Commits string
	Decisions, Scope, Schema        string
	Verify                          []string
	Progress, Output                string
	Resumed                         bool
	Data                            *chains.Data
}

// taskOf returns the step's task with its variables filled in.
func (r *Runner) taskOf(spec Spec, lookup chains.Lookup) string {
	if spec.Step.Sh != "" {
		return spec.Step.Sh
	}
	task := chains.Expand(spec.Step.Task, lookup)
	if chain := r.Run.Chain; spec.Outputs != nil && chain.Saved && !chain.Uses("task") && r.Run.Task != "" {
		task += "\n\nThe overall task: " + r.Run.Task
	}
	return r.Models.Mask(strings.TrimSpace(task))
}

// titleOf says in a few words what the step is about.
func (r *Runner) titleOf(step *chains.Step, lookup chains.Lookup) string {
	text := trail.Title(cmp.Or(step.Label, withoutEval(step.Sh), step.Task))
	// An earlier step's output would make a poor title.
	title := trail.Title(chains.Expand(text, func(name string) (string, bool) {
		if name == "previous" || name == "diff" || name == "changed_files" || strings.HasPrefix(name, "outputs.") {
			return "", true
		}
		return lookup(name)
	}))
	title = cmp.Or(strings.TrimRight(title, ":"), trail.Title(r.Run.Task), step.Name())
	if step.Phase != "" {
		title = "[" + step.Phase + "] " + title
	}
	return r.Models.Mask(title)
}

func (t *attempt) systemPrompt() (agents.Prompt, error) {
	input := agents.PromptInput{Cwd: t.spec.Step.Cwd}
	if file := t.resolved.Agent.MemoryFile(); file != "" {
		memory, err := t.run.Repo.ReadFile(t.files.start, file)
		if err != nil && !errors.Is(err, gitops.ErrNotFound) {
			return agents.Prompt{}, fmt.Errorf("read %s: %w", file, err)
		}
		input.ProjectMemory = source.Decode(memory)
	}
	system, err := t.runner.Agents.Prompt(t.resolved.Agent, input)
	for _, warning := range append(system.Warnings, t.resolved.Warnings...) {
		t.runner.Report.Warn("%s", warning)
	}
	return system, err
}

// firstMessage assembles all that the agent is told at the start, each text once.
func (t *attempt) firstMessage() (string, error) {
	agent, spec, id := t.resolved.Agent, t.spec, t.run.ID
	m := message{
		Task:    spec.shorten(t.task, plan.TaskLimit(t.resolved.Models[0].Model), id.StepFile(t.id, trail.TaskFile)),
		Resumed: t.prior.ID != "", Data: t.data(), Scope: t.runner.scope.String(),
	}
	for _, command := range spec.Step.Verify {
		m.Verify = append(m.Verify, t.workspace.display(command))
	}
	if err := t.loadReads(&m); err != nil {
		return "", err
	}
	if spec.Outputs != nil {
		m.Previous = spec.shorten(t.previousOutput(&m), readsLimit, spec.Outputs.Previous.File)
	}
	if agent.DefaultContext == agents.Fork {
		if err := t.fork(&m); err != nil {
			return "", fmt.Errorf("read the conversation to fork: %w", err)
		}
	}
	// A conversation that goes on is given its answer by the tool. One that
	// starts afresh, as in another clone, needs all the decisions.
	if m.Resumed && !t.hasTranscript() {
		decided, err := t.deliver()
		if err != nil {
			return "", fmt.Errorf("read its decisions: %w", err)
		}
		m.Decisions = decided.Text
	}
	if agent.DefaultProgress && agent.CanWrite() {
		m.Progress = spec.fromCwd(path.Join(id.Dir(), progressFile))
	}
	if t.files.handoff != "" {
		m.Output = spec.fromCwd(path.Join(id.Dir(), t.files.handoff))
	}
	if m.Data != nil && !embeddable(m.Data.Schema) {
		m.Schema = string(m.Data.Schema)
	}
	return t.runner.Models.Mask(cmp.Or(prompt("message.md", m), t.work.Title)), nil
}

func (t *attempt) hasTranscript() bool {
	_, err := os.Stat(t.run.Transcript(t.id))
	return err == nil
}

// laterMessages returns what gives the agent its resumeNotes, once, and what the user sends.
func (t *attempt) laterMessages() func() []string {
	notes, steered := t.resumeNotes(), t.runner.Steering(t.id)
	return func() (texts []string) {
		texts, notes = notes, nil
		return append(texts, steered()...)
	}
}

// resumeNotes tells an agent whose conversation goes on where its files differ
// from what it remembers. Otherwise it would vouch for edits that are no longer there.
func (t *attempt) resumeNotes() (notes []string) {
	if !t.hasTranscript() {
		return nil
	}
	used := usageSoFar(t.run, t.id)
	// Requests that no commit knows of were made in a worktree that nobody saved.
	lost := t.prior.ID == "" || slices.Contains(t.prior.LeftOut, wholeWorktree) || used.InputTotal() > t.prior.Usage.InputTotal()
	t.prior.Usage = used
	if lost && t.resolved.Agent.CanWrite() {
		t.runner.Report.Warn("the worktree of %s was lost, so its agent is asked to make its edits again", t.id)
		notes = append(notes, prompt("lost.md", nil))
	}
	if len(t.reverted) > 0 {
		notes = append(notes, prompt("reverted.md", list.Brief(t.reverted)))
	}
	if gone := t.files.stillLeftOut(t.prior.LeftOut, t.files.start); len(gone) > 0 {
		notes = append(notes, prompt("left-behind.md", list.Brief(gone)))
	}
	return notes
}

// shorten cuts the middle out of a long text, and says in which file the whole is.
func (s Spec) shorten(text string, limit int, file string) string {
	if len(text) <= limit {
		return text
	}
	head, tail := strings.ToValidUTF8(text[:limit*3/4], ""), strings.ToValidUTF8(text[len(text)-limit/4:], "")
	return fmt.Sprintf("%s\n[%d bytes are cut here; read the whole in %s]\n%s", head, len(text)-len(head)-len(tail), s.fromCwd(file), tail)
}
