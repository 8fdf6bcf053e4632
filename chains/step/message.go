package step

import (
	"cmp"
	"context"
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

// message is what prompts/message.md makes the first user message of. What steps
// share comes first there and the step's own task last, so that providers can cache the start.
type message struct {
	RunTask, Conversation, Commits string
	Files                          []loadedFile
	Previous, PreviousFrom         string
	Change                         *pendingChange
	Code                           []*quotedFile
	Names                          *occurrences
	// Instructions are those of the folders whose files are shown.
	Instructions string

	// Quoted names the steps whose outputs Task holds.
	Task, Quoted             string
	Decisions, Scope, Schema string
	Verify                   []string
	RunCheck                 string
	Progress, Commit, Output string
	Resumed, Parallel        bool
	Data                     *chains.Data
	Item                     *pathItem
	Failed                   *failedAttempt
	// Missing names the items that earlier groups set aside.
	Missing string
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
		if chains.IsOutputVariable(name) || name == "diff" || name == "changed_files" {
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
	facts, err := t.facts()
	if err != nil {
		return agents.Prompt{}, err
	}
	input := agents.PromptInput{Cwd: t.spec.Step.Cwd, Facts: facts, Tracked: t.tracks}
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
	system.System = t.runner.Models.Mask(system.System)
	return system, err
}

// tracks reports whether the step starts with a file or folder under version control.
func (t *attempt) tracks(name string) bool {
	entry, err := t.run.Repo.Lookup(t.files.start, name)
	return err == nil && entry.Exists()
}

// instructionsFor returns the folders' instructions that an agent has not had yet and that hold for a path.
func (r *Runner) instructionsFor(instructions *agents.Instructions, name string) string {
	if instructions == nil {
		return ""
	}
	text, problems := instructions.For(name)
	for _, problem := range problems {
		r.Report.Warn("%v", problem)
	}
	return r.Models.Mask(text)
}

// room is the most that one part of the message may take which the agent could do without.
func (t *attempt) room() int { return plan.TaskLimit(t.resolved.Models[0].Model) / 4 }

// firstMessage assembles all that the agent is told at the start, each text once.
func (t *attempt) firstMessage(ctx context.Context, instructions *agents.Instructions) (string, error) {
	agent, spec, id := t.resolved.Agent, t.spec, t.run.ID
	m := message{
		Task:    spec.shorten(t.task, plan.TaskLimit(t.resolved.Models[0].Model), id.StepFile(t.id, trail.TaskFile)),
		RunTask: t.runTask(), Resumed: t.prior.ID != "", Parallel: inGroup(spec.Position), Data: t.data(), Scope: t.runner.scope.String(),
		Commit: t.commitAdvice(), Failed: t.failed,
	}
	if err := t.addChecks(ctx, &m); err != nil {
		return "", fmt.Errorf("read the run's check: %w", err)
	}
	if err := t.loadReads(&m); err != nil {
		return "", err
	}
	t.addPrevious(&m)
	if err := t.addMissing(&m); err != nil {
		return "", err
	}
	if err := t.addCode(ctx, &m, instructions); err != nil {
		return "", err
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
	if agent.DefaultProgress && agent.Edits() {
		m.Progress = spec.fromCwd(path.Join(id.Dir(), progressFile))
	}
	if t.files.handoff != "" {
		m.Output = spec.fromCwd(path.Join(id.Dir(), t.files.handoff))
	}
	if m.Data != nil && !embeddable(m.Data.Schema) {
		m.Schema = string(m.Data.Schema)
	}
	text := cmp.Or(prompt("message.md", m), t.work.Title)
	if spec.isPathItem() {
		t.shared = t.runner.Models.Mask(sharedPart(m, text))
	}
	return t.runner.Models.Mask(text), nil
}

// addChecks adds the step's own checks, and the run's if the message lacks that.
func (t *attempt) addChecks(ctx context.Context, m *message) error {
	for _, command := range t.spec.Step.Verify {
		m.Verify = append(m.Verify, t.workspace.display(command))
	}
	check, _, err := t.runner.variable(ctx, t.spec, "verify")
	if !strings.Contains(m.Task, check) && !slices.Contains(m.Verify, check) {
		m.RunCheck = check
	}
	return err
}

// addPrevious adds the previous output, and says whose outputs the task holds.
func (t *attempt) addPrevious(m *message) {
	if t.spec.Outputs == nil {
		return
	}
	previous := t.spec.Outputs.Previous
	m.PreviousFrom = authors(previous)
	if t.spec.Step.Task == "{previous}" && m.Task != "" { // another step's answer is no task
		m.Previous, m.Task = m.Task, prompt("go-on.md", nil)
		return
	}
	m.Previous, m.Quoted = t.spec.shorten(t.previousOutput(m), readsLimit, previous.File), t.quotedAuthors()
}

// addCode adds the change so far and the cited code, with the instructions of the folders that it shows.
func (t *attempt) addCode(ctx context.Context, m *message, instructions *agents.Instructions) (err error) {
	if t.spec.isPathItem() {
		err = t.addItem(m)
	} else {
		err = t.addChangeAndCited(ctx, m)
	}
	if err != nil {
		return err
	}
	// A conversation that goes on is not sent this message, and must get them from its tools.
	if t.hasTranscript() {
		return nil
	}
	var shown []string
	if m.Change != nil {
		shown = slices.Clone(m.Change.paths)
	}
	for _, file := range m.Code {
		shown = append(shown, file.path)
	}
	for _, name := range shown {
		m.Instructions = strings.TrimSpace(m.Instructions + "\n\n" + t.runner.instructionsFor(instructions, name))
	}
	return nil
}

func (t *attempt) addChangeAndCited(ctx context.Context, m *message) (err error) {
	if m.Change, err = t.pendingChange(ctx); err != nil {
		return fmt.Errorf("describe the change so far: %w", err)
	}
	if err := t.quoteCited(m); err != nil {
		return fmt.Errorf("quote the cited code: %w", err)
	}
	if m.Names, err = t.findNames(ctx, m); err != nil {
		return fmt.Errorf("look for the names in its task: %w", err)
	}
	return nil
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
	if lost && t.resolved.Agent.Edits() {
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
