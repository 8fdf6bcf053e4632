package app

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"gitbaton/agents"
	"gitbaton/agents/source"
)

// MemoryListing is a memory that exists or that an agent declares.
type MemoryListing struct {
	agents.Memory
	File   string   `json:"file"`
	Agents []string `json:"agents"`
	Lines  int      `json:"lines"`
	Text   string   `json:"text,omitempty"`
	// Err says why the file could not be read.
	Err error `json:"-"`
}

// Memories lists those of the checkout and the user's own. Warn is told of folders that cannot be searched.
func (a *App) Memories(warn func(string)) ([]MemoryListing, error) {
	s, err := a.Settings()
	if err != nil {
		return nil, err
	}
	existing, unsearched := agents.Memories(s.Places)
	for _, folder := range unsearched {
		warn(folder.Error())
	}
	owners := map[agents.Memory][]string{}
	for _, m := range existing {
		owners[m] = []string{}
	}
	for _, agent := range agents.Load(s).All() {
		if agent.Memory != nil && agent.Problems.Err() == nil && (agent.Memory.Scope == agents.User || s.Project != "") {
			owners[*agent.Memory] = append(owners[*agent.Memory], agent.Name)
		}
	}
	all := []MemoryListing{}
	for m, names := range owners {
		file := m.File(s.Places)
		text, err := file.Read()
		if errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		all = append(all, MemoryListing{Memory: m, File: file.String(), Agents: names, Lines: len(slices.Collect(strings.Lines(text))), Text: text, Err: err})
	}
	slices.SortFunc(all, func(a, b MemoryListing) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Path, b.Path))
	})
	return all, nil
}

// Memory returns the memory of the agent with that name, or else the one at that path.
func (a *App) Memory(name string, onlyUser bool, warn func(string)) (MemoryListing, error) {
	all, err := a.Memories(warn)
	if err != nil {
		return MemoryListing{}, err
	}
	all = slices.DeleteFunc(all, func(m MemoryListing) bool { return onlyUser && m.Scope != agents.User })
	var known []string
	for _, m := range all {
		if slices.Contains(m.Agents, name) {
			return m, m.Err
		}
		known = append(append(known, m.Agents...), m.Path)
	}
	if i := slices.IndexFunc(all, func(m MemoryListing) bool { return m.Path == name }); i >= 0 {
		return all[i], all[i].Err
	}
	return MemoryListing{}, fmt.Errorf("no memory belongs to %q%s", name, cmp.Or(source.Hint(name, known), "; see: git baton memory list"))
}
