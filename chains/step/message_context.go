package step

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gitbaton/agents/session"
	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/chains/list"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// readsLimit is how much of a step's reads is loaded into its first message.
const readsLimit = 32 << 10

// loadedFile is one of a step's reads: its Text, or Instead why not.
type loadedFile struct {
	Name, Text, Instead string
	// From is the step that wrote it, if it is one step's handoff.
	From    trail.Step
	handoff bool
}

// loadReads loads the step's reads: each a handoff, or else a file of the repository.
func (t *attempt) loadReads(m *message) error {
	room := readsLimit
	for _, name := range list.Distinct(slices.Clone(t.resolved.Agent.DefaultReads)) {
		name = path.Clean(name)
		place, entry, err := t.findRead(name)
		if err != nil {
			return fmt.Errorf("look for %s: %w", name, err)
		}
		if !entry.Exists() {
			if t.spec.Step.Reads != nil { // an agent's own defaults are often absent
				m.Files = append(m.Files, loadedFile{Name: name, Instead: "you were to read it, but it does not exist."})
				t.runner.Report.Warn("%s reads %s, which does not exist", t.id, name)
			}
			continue
		}
		file := loadedFile{Name: t.spec.fromCwd(place), Instead: "not loaded here; read it yourself."}
		if entry.IsFile() {
			if strings.HasPrefix(place, t.run.ID.Dir()+"/") {
				handoff := trail.Handoff{Name: name, Blob: entry.Hash}
				t.work.Read = append(t.work.Read, handoff)
				file.handoff, file.From = true, t.writerOf(handoff)
			}
			if room, err = file.load(t.run.Repo, entry.Hash, m.Task, room); err != nil {
				return fmt.Errorf("read %s: %w", name, err)
			}
		}
		m.Files = append(m.Files, file)
	}
	return nil
}

func (t *attempt) findRead(name string) (place string, entry gitops.Entry, err error) {
	for _, place = range []string{path.Join(t.run.ID.Dir(), name), path.Join(t.spec.Step.Cwd, name), name} {
		if entry, err = t.run.Repo.Lookup(t.spec.given(), place); err != nil || entry.Exists() {
			break
		}
	}
	return place, entry, err
}

// load gives the file its text if that fits and the task does not hold it, and
// returns the room that is left.
func (f *loadedFile) load(repo *gitops.Repo, blob gitops.Hash, task string, room int) (int, error) {
	size, err := repo.Size(blob)
	if err != nil || size > int64(max(room, len(task)+1)) {
		return room, err
	}
	content, err := repo.ReadBlob(blob)
	switch text := strings.TrimSpace(source.Decode(content)); {
	case text == "":
		f.Instead = "it is empty."
	case repeats(task, text):
		f.Instead = "its text is given below."
	case len(content) <= room && !strings.ContainsRune(text, 0):
		f.Text, room = text, room-len(content)
	}
	return room, err
}

// distinctive is the length from which a text is in no other by chance.
const distinctive = 20

// repeats reports whether whole holds text. A short text counts only as a line of its own.
func repeats(whole, text string) bool {
	if len(text) < distinctive {
		return strings.Contains("\n"+whole+"\n", "\n"+text+"\n")
	}
	return strings.Contains(whole, text)
}

// previousOutput returns the previous output, less what the message already gives.
func (t *attempt) previousOutput(m *message) string {
	previous := t.spec.Outputs.Previous
	for _, variable := range chains.Variables(t.spec.Step.Task) {
		if name, named := strings.CutPrefix(variable, "outputs."); variable == "previous" || named && slices.Contains(previous.Names, name) {
			return ""
		}
	}
	// An item is the part of the list that its step needs.
	if t.spec.Item != nil && slices.Contains(previous.Names, t.spec.FanOut.From.Output) {
		return ""
	}
	given := m.Task
	for _, file := range m.Files {
		given += "\n" + file.Text
	}
	if repeats(given, strings.TrimSpace(previous.Text)) {
		return ""
	}
	var elisions []string
	all := true
	for _, value := range previous.Values {
		value = strings.TrimSpace(value)
		// A handoff that was too long to load counts as given, since the message names it.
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
	return strings.NewReplacer(elisions...).Replace(t.spec.textOf(t.run.ID, previous))
}

// fork adds the parent's conversation or, with none, the branch's commits.
func (t *attempt) fork(m *message) error {
	if t.spec.IsChild() {
		messages, err := session.Read(t.run.Transcript(t.spec.parent.id))
		m.Conversation = session.Quote(messages)
		return err
	}
	text, err := os.ReadFile(filepath.Join(t.run.Local(), forkFile))
	m.Conversation = string(text)
	if errors.Is(err, fs.ErrNotExist) {
		m.Commits, err = t.runner.branchLog()
	}
	return err
}

// readBranchLog returns the messages of the branch's own commits, oldest first.
func readBranchLog(ctx context.Context, run *trail.Run) (string, error) {
	const mostCommits, mostBytes = 50, 8 << 10
	if run.Since == "" || run.Since == run.Base {
		return "", nil
	}
	hashes, err := run.Repo.Between(ctx, gitops.ParseHash(run.Base), mostCommits, gitops.ParseHash(run.Since))
	log := ""
	for _, hash := range hashes {
		commit, err := run.Repo.ReadCommit(hash)
		if err != nil {
			return "", err
		}
		if trail.IsOfRun(commit) && trail.StepOf(commit).Description() == "" {
			continue // it tells of an earlier run's course, and of no change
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
