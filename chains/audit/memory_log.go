package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gitbaton/agents"
	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// Source is the commit that made a change, and the run and step if it is theirs.
type Source struct {
	Commit  string        `json:"commit"`
	Subject string        `json:"subject"`
	Author  string        `json:"author"`
	When    time.Time     `json:"when"`
	Run     trail.ID      `json:"run,omitempty"`
	Step    chains.StepID `json:"step,omitempty"`
}

func sourceOf(commit gitops.Commit) Source {
	source := Source{Commit: commit.Hash.String(), Subject: commit.Subject(), Author: commit.Author.Name, When: commit.When}
	// What a run's first commit adds was in the user's checkout.
	if id := trail.RunOf(commit); id.Valid() && !trail.IsStart(commit) {
		source.Run, source.Step = id, trail.StepIn(commit)
	}
	return source
}

// MemoryEntry is one entry of an agent's memory.
type MemoryEntry struct {
	Text  string `json:"text"`
	Added Source `json:"added"`
	// Forgotten is set if the memory no longer has it.
	Forgotten bool    `json:"forgotten"`
	Removed   *Source `json:"removed,omitempty"`
}

// MemoryLog returns every entry that a memory file has had in the history of
// tip, oldest first. Merges, which only bring entries together, get no credit.
func MemoryLog(ctx context.Context, repo *gitops.Repo, tip gitops.Hash, file string) ([]MemoryEntry, error) {
	commits, err := repo.Log(ctx, gitops.LogQuery{Tips: []gitops.Hash{tip}, Path: file})
	if err != nil {
		return nil, err
	}
	memory := memoryReader{repo: repo, file: file, read: map[gitops.Hash]memoryState{}}
	log, at := []MemoryEntry{}, map[string]int{}
	for _, commit := range slices.Backward(commits) {
		now := memory.at(commit.Hash)
		var parents []memoryState
		for _, parent := range commit.Parents {
			parents = append(parents, memory.at(parent))
		}
		for _, text := range now.entries {
			if slices.ContainsFunc(parents, func(p memoryState) bool { return p.has[text] }) {
				continue
			}
			if i, known := at[text]; !known || log[i].Removed != nil {
				added, err := now.sourceOf(ctx, repo, commit, file, text)
				if err != nil {
					return nil, err
				}
				at[text], log = len(log), append(log, MemoryEntry{Text: text, Added: added})
			}
		}
		for _, parent := range parents {
			for _, text := range parent.entries {
				if i, known := at[text]; known && !now.has[text] {
					log[i].Removed = cmp.Or(log[i].Removed, new(sourceOf(commit)))
				}
			}
		}
	}
	final := memory.at(tip)
	for i, entry := range log {
		log[i].Forgotten = !final.has[entry.Text] || at[entry.Text] != i
		if !log[i].Forgotten {
			log[i].Removed = nil
		}
	}
	return log, memory.err
}

type memoryState struct {
	text    string
	entries []string
	has     map[string]bool
}

// sourceOf credits an entry to its step even where a squash hides the step's commit.
func (m memoryState) sourceOf(ctx context.Context, repo *gitops.Repo, commit gitops.Commit, file, entry string) (Source, error) {
	source := sourceOf(commit)
	squash, ok := trail.ReadSquash(commit)
	if !ok {
		return source, nil
	}
	before, _, found := strings.Cut("\n"+m.text+"\n", "\n"+entry+"\n")
	line := strings.Count(before, "\n") + 1
	if !squash.Short() {
		step, _ := squash.Writer(file, line)
		source.Step = step.ID
		return source, nil
	}
	if !found { // its lines differ from the entry in their spaces
		return source, nil
	}
	origin, _, err := behindSquash(ctx, trail.Open(repo), commit, squash, gitops.Blamed{Path: file, Line: line})
	source.Run, source.Step = cmp.Or(trail.RunOf(origin), source.Run), trail.StepIn(origin)
	return source, err
}

// memoryReader reads one file in many commits, and keeps its first error.
type memoryReader struct {
	repo *gitops.Repo
	file string
	read map[gitops.Hash]memoryState
	err  error
}

func (m *memoryReader) at(hash gitops.Hash) memoryState {
	state, known := m.read[hash]
	if known {
		return state
	}
	var text []byte
	commit, err := m.repo.ReadCommit(hash)
	if err == nil {
		text, err = m.repo.ReadFile(commit.Tree, m.file)
	}
	if !errors.Is(err, gitops.ErrNotFound) {
		m.err = cmp.Or(m.err, err)
	}
	state = memoryState{text: strings.ReplaceAll(string(text), "\r\n", "\n"), entries: agents.MemoryEntries(string(text)), has: map[string]bool{}}
	for _, entry := range state.entries {
		state.has[entry] = true
	}
	m.read[hash] = state
	return state
}
