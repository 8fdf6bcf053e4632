package engine

import (
	"gitbaton/chains/list"
	"gitbaton/chains/plan"

	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// readsLimit is how much of a step's reads is loaded into its first message.
const readsLimit = 32 << 10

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

// loadedFile is one of a step's reads: its Text, or Instead why not.
type loadedFile struct{ Name, Text, Instead string }

// ask returns the step's task with its variables filled in.
func (t *attempt) ask() string {
	if t.step.Sh != "" {
		return t.step.Sh
	}
	task := chains.Expand(t.step.Task, t.lookup)
	if chain := t.Trail.Chain; t.flow != nil && chain.Saved && !chain.Uses("task") && t.Trail.Task != "" {
		task += "\n\nThe overall task: " + t.Trail.Task
	}
	return t.Models.Mask(strings.TrimSpace(task))
}

// message assembles all that the agent is told at the start, each text once.
func (t *attempt) message() (string, error) {
	agent, limit := t.role.Agent, TaskLimit(t.role.Models[0].Model)
	scope, _ := plan.NewScope(t.options.Scope)
	m := message{
		Task:    t.bounded(t.task, limit, t.Trail.ID.StepFile(t.id(), trail.TaskFile)),
		Resumed: t.prior.ID != "", Data: t.data(), Scope: scope.String(),
	}
	for _, command := range t.step.Verify {
		m.Verify = append(m.Verify, t.inWords(command))
	}
	if err := t.loadReads(&m); err != nil {
		return "", err
	}
	if t.flow != nil {
		m.Previous = t.bounded(t.untold(&m), readsLimit, t.flow.previous.file)
	}
	if agent.DefaultContext == agents.Fork {
		if err := t.fork(&m); err != nil {
			return "", err
		}
	}
	decided, err := t.decidedSoFar()
	m.Decisions = decided
	if agent.DefaultProgress && agent.CanWrite() {
		m.Progress = t.fromCwd(path.Join(t.Trail.ID.Dir(), progressFile))
	}
	if name := t.handoffOf(t.step); name != "" {
		m.Output = t.fromCwd(path.Join(t.Trail.ID.Dir(), name))
	}
	if m.Data != nil && !embeddable(m.Data.Schema) {
		m.Schema = string(m.Data.Schema)
	}
	return t.Models.Mask(cmp.Or(prompt("message.md", m), t.activity.Title)), err
}

// bounded cuts the middle out of a long text, and says where the whole is.
func (t *attempt) bounded(text string, limit int, file string) string {
	if len(text) <= limit {
		return text
	}
	head, tail := strings.ToValidUTF8(text[:limit*3/4], ""), strings.ToValidUTF8(text[len(text)-limit/4:], "")
	return fmt.Sprintf("%s\n[%d bytes are cut here; read the whole in %s]\n%s", head, len(text)-len(head)-len(tail), t.fromCwd(file), tail)
}

// fromCwd returns a path of the repository as the step would name it.
func (t *attempt) fromCwd(name string) string {
	relative, err := filepath.Rel(path.Clean(t.step.Cwd), name)
	if err != nil {
		return name
	}
	return relative
}

// loadReads loads the step's reads: each a handoff, or else a file of the repository.
func (t *attempt) loadReads(m *message) error {
	room := readsLimit
	for _, name := range list.Distinct(slices.Clone(t.role.Agent.DefaultReads)) {
		name = path.Clean(name)
		place, entry, err := t.findRead(name)
		if err != nil {
			return err
		}
		if !entry.Exists() {
			if t.step.Reads != nil { // an agent's own defaults are often absent
				m.Files = append(m.Files, loadedFile{Name: name, Instead: "you were to read it, but it does not exist."})
				t.board.warn("%s reads %s, which does not exist", t.id(), name)
			}
			continue
		}
		if entry.IsFile() && strings.HasPrefix(place, t.Trail.ID.Dir()+"/") {
			t.work.Read = append(t.work.Read, trail.Handoff{Name: name, Blob: entry.Hash})
		}
		file := loadedFile{Name: t.fromCwd(place), Instead: "not loaded here; read it yourself."}
		if entry.IsFile() {
			if room, err = t.loadFile(&file, entry.Hash, m.Task, room); err != nil {
				return err
			}
		}
		m.Files = append(m.Files, file)
	}
	return nil
}

func (t *attempt) findRead(name string) (place string, entry gitops.Entry, err error) {
	for _, place = range []string{path.Join(t.Trail.ID.Dir(), name), path.Join(t.step.Cwd, name), name} {
		if entry, err = t.Repo.Lookup(t.given(), place); err != nil || entry.Exists() {
			break
		}
	}
	return place, entry, err
}

// loadFile gives file its text if that fits and the task does not hold it, and
// returns the room that is left.
func (t *attempt) loadFile(file *loadedFile, blob gitops.Hash, task string, room int) (int, error) {
	size, err := t.Repo.Size(blob)
	if err != nil || size > int64(max(room, len(task)+1)) {
		return room, err
	}
	content, err := t.Repo.ReadBlob(blob)
	switch text := strings.TrimSpace(source.Decode(content)); {
	case text == "":
		file.Instead = "it is empty."
	case repeats(task, text):
		file.Instead = "its text is given above."
	case len(content) <= room && !bytes.ContainsRune([]byte(text), 0):
		file.Text, room = text, room-len(content)
	}
	return room, err
}

// distinctive is the length from which a text is in no other by chance.
const distinctive = 20

// repeats reports whether whole holds text. A short text counts only as a line
// of its own.
func repeats(whole, text string) bool {
	if len(text) < distinctive {
		return strings.Contains("\n"+whole+"\n", "\n"+text+"\n")
	}
	return strings.Contains(whole, text)
}

// untold returns the previous output, less what the message already gives.
func (t *attempt) untold(m *message) string {
	previous := t.flow.previous
	for _, name := range chains.Variables(t.step.Task) {
		if name == "previous" || slices.Contains(previous.aliases, name) {
			return ""
		}
	}
	// An item is the part of the list that its step needs.
	if t.item != nil && slices.Contains(previous.aliases, "outputs."+t.source) {
		return ""
	}
	given := m.Task
	for _, file := range m.Files {
		given += "\n" + file.Text
	}
	if repeats(given, strings.TrimSpace(previous.text)) {
		return ""
	}
	var elisions []string
	all := true
	for _, value := range previous.values {
		value = strings.TrimSpace(value)
		// A handoff too long to load is the previous output all the same.
		pointedAt := slices.ContainsFunc(t.work.Read, func(h trail.Handoff) bool { return h.Blob == gitops.BlobHash([]byte(value+"\n")) })
		if !pointedAt && !repeats(given, value) {
			all = false
		} else if len(value) >= distinctive {
			elisions = append(elisions, " ===\n"+value, " ===\n(Given above.)")
		}
	}
	if all {
		return ""
	}
	return strings.NewReplacer(elisions...).Replace(t.textOf(previous))
}

// fork adds the parent's conversation or, with none, the branch's commits.
func (t *attempt) fork(m *message) (err error) {
	if t.parent != nil {
		m.Conversation, err = t.parent.conversation()
		return err
	}
	text, err := os.ReadFile(filepath.Join(t.Trail.Local(), forkFile))
	if m.Conversation = string(text); errors.Is(err, fs.ErrNotExist) {
		m.Commits, err = t.branchLog()
	}
	return err
}

// readBranchLog returns the messages of the branch's own commits, oldest first.
func (x *Execution) readBranchLog(ctx context.Context) (string, error) {
	const mostCommits, mostBytes = 50, 8 << 10
	if x.Trail.Since == "" || x.Trail.Since == x.Trail.Base {
		return "", nil
	}
	hashes, err := x.Repo.Between(ctx, gitops.ParseHash(x.Trail.Base), mostCommits, gitops.ParseHash(x.Trail.Since))
	log := ""
	for _, hash := range hashes {
		commit, err := x.Repo.ReadCommit(hash)
		if err != nil {
			return "", err
		}
		text := commit.Message
		if commit.Trailers().Get(trail.RunTrailer) != "" {
			text = commit.Subject()
		}
		if len(log)+len(text) > mostBytes {
			text = trail.Title(text)
		}
		log = strings.TrimSpace(text) + "\n\n" + log
	}
	return strings.TrimSpace(log), err
}
